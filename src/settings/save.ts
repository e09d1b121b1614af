/** Changes the user's config.yaml, and keeps the comments and layout of what does not change. */
import { deepMerge } from "@std/collections/deep-merge";
import { parse } from "@std/yaml/parse";
import { stringify } from "@std/yaml/stringify";
import { attempt, UsageError } from "../system/errors.ts";
import { dirname, realPathOf, unlessAbsent } from "../system/paths.ts";
import { granted } from "../system/permissions.ts";
import { writeAtomically } from "../system/store.ts";
import { warn } from "../system/warnings.ts";
import { userFolder } from "./load.ts";
import { checkSettings, parseSettings, parseYaml } from "./parse.ts";
import { DEFAULTS, type Settings, withoutStaleChoices } from "./shape.ts";

/** Returns the path of the user's settings. Throws if Deno may not write there. */
export function userFile(): string {
  const folder = userFolder();
  if (!folder) throw new UsageError("Cannot find your home folder. Run Deno with --allow-env.");
  if (!granted({ name: "write", path: folder })) {
    throw new UsageError(`Cannot save settings. Run Deno with --allow-write=${folder}.`);
  }
  return `${folder}/config.yaml`;
}

/** `key` may have dots, as in `embedding.model`. The value is read as YAML if the setting does not take text. */
export function settingFrom(key: string, typed: string): Partial<Settings> {
  // Fields under `body` and `assistant` are sent unchanged, so they keep their letter case and type.
  const [, ours = key, theirs = ""] = key.match(/^(providers\..+?\.(?:body|assistant))(\..+)/i) ??
    [];
  const names = (ours.toLowerCase() + theirs).split(".");
  const nest = (value: unknown): object =>
    names.reduceRight((inner, name) => ({ [name]: inner }), value) as object;
  const checked = (value: unknown): object => checkSettings(nest(value), "the command");
  const value = attempt(() => parse(typed));
  if (value === null && /^(null)?$/.test(typed)) return { ...checked(null), ...nest(null) };
  return !theirs && attempt(() => checked(typed)) || checked(value ?? typed);
}

/** A null removes its key. */
export function saveSettings(file: string, changes: Partial<Settings>): void {
  const saved = unlessAbsent(file, Deno.readFileSync);
  const values = saved && parseYaml(saved, file);
  if (values?.constructor !== Object) checkSettings(values, file, saved);
  // Keep an invalid entry for now, because `changes` may correct it.
  const old: Partial<Settings> = {};
  const wrong: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(values ?? {})) {
    const entry = attempt(() => checkSettings({ [key]: value }, file));
    if (entry) Object.assign(old, entry);
    else wrong[key.toLowerCase()] = value;
  }
  // Drop the saved key if the server changes. The key stays if this is the first URL that it has had.
  const ownUrl = DEFAULTS.providers[old.provider ?? ""]?.base_url;
  const { api_key, base_url, model } = withoutStaleChoices({ ...DEFAULTS, ...old }, {
    provider: changes.provider,
    base_url: (old.base_url ?? ownUrl) && changes.base_url,
  });
  if (old.api_key && !api_key && !changes.api_key) {
    warn(`The saved key for ${old.base_url ?? old.provider} is removed.`);
  }
  const { headers } = withoutStaleChoices({ ...DEFAULTS, ...old }, changes);
  if (old.headers && !headers) warn("The saved headers were for another server, and are removed.");
  const kept = { ...old, api_key, headers, base_url, model, ...wrong };
  const wanted: Record<string, unknown> = checkSettings(
    deepMerge(kept, changes, { arrays: "replace" }),
    file,
    saved,
  );
  let text = new TextDecoder().decode(saved);
  for (const key of Object.keys({ ...old, ...wrong, ...wanted })) {
    const before = wrong[key] ?? old[key as keyof Settings];
    if (JSON.stringify(before) === JSON.stringify(wanted[key])) continue;
    text = withEntry(text, key, key in wanted ? stringify({ [key]: wanted[key] }) : "");
  }
  // If editing the lines gave a wrong result, as it does in a JSON file, write the whole file again.
  const bytes = new TextEncoder().encode(text);
  const isRight = isSame(attempt(() => parseSettings(bytes, file)), wanted);
  Deno.mkdirSync(dirname(file), { recursive: true });
  writeAtomically(
    realPathOf(file) ?? file,
    isRight ? bytes : new TextEncoder().encode(stringify(wanted)),
  );
}

/** An entry is its key's line, and the indented lines and list items under it. */
function withEntry(text: string, key: string, entry: string): string {
  const old = new RegExp(`^${key} *:.*\\r?\\n(?:[\\r\\n]*[ -].*\\r?\\n)*`, "im");
  const lines = text.replace(/[^\n]$/, "$&\n");
  return old.test(lines) ? lines.replace(old, () => entry) : lines + entry;
}

function isSame(a: object | undefined, b: object): boolean {
  return a !== undefined && stringify(a, { sortKeys: true }) === stringify(b, { sortKeys: true });
}
