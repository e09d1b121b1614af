/** Gathers the settings from their sources. Later ones win. The core reads none from a repository. */
import { parse } from "@std/yaml/parse";
import { messageOf, UsageError } from "../system/errors.ts";
import { configFolder, env, granted } from "../system/system.ts";
import { applyLayer, checkValues, DEFAULTS, type Settings, WrongSetting } from "./shape.ts";

export type Layer = Partial<Settings>;

export function userFolder(): string | undefined {
  const folder = configFolder();
  return folder && `${folder}/ibid`;
}

/** The defaults, then the `files`, the environment, and what was `chosen` by flags. */
export function settingsFrom(files: Layer[], chosen: Layer): Settings {
  const fromEnvironment = {
    provider: env("IBID_PROVIDER"),
    model: env("IBID_MODEL"),
    base_url: env("IBID_BASE_URL"),
  };
  const settings = [
    ...files,
    checkSettings(fromEnvironment, "the environment"),
    checkSettings(chosen, "the flags"),
  ].reduce(applyLayer, DEFAULTS);
  return { ...settings, api_key: env("IBID_API_KEY") ?? settings.api_key };
}

export function userLayer(): Layer {
  const path = `${userFolder()}/config.yaml`;
  const saved = userFolder() && granted({ name: "read", path }) ? fileLayer(path, {}) : {};
  // A bare URL is marked `custom`, so that naming a provider drops it, and sends no key there.
  return saved.base_url ? { provider: "custom", ...saved } : saved;
}

export function fileLayer(path: string, ifAbsent?: Layer): Layer {
  if (!granted({ name: "read", path })) {
    throw new UsageError(`Cannot read ${path}. Run Deno with --allow-read.`);
  }
  let bytes: Uint8Array;
  try {
    bytes = Deno.readFileSync(path);
  } catch (error) {
    if (ifAbsent && error instanceof Deno.errors.NotFound) return ifAbsent;
    throw new UsageError(`Cannot read the settings in ${path}: ${messageOf(error)}`);
  }
  return parseSettings(bytes, path);
}

/** `source` names where the values came from, and `bytes` is that file, for the message. */
export function checkSettings(values: unknown, source: string, bytes?: Uint8Array): Layer {
  try {
    return checkValues(values);
  } catch (error) {
    if (!(error instanceof WrongSetting)) throw error;
    const advice = bytes ? ` Correct line ${lineOf(error.key, bytes)}.` : "";
    throw new UsageError(`In ${source}, ${error.message}${advice}`);
  }
}

/** Where a key such as `embedding.model` is written, or else the last part of it that is found. */
function lineOf(key: string, bytes: Uint8Array): number {
  const lines = new TextDecoder().decode(bytes).toLowerCase().split("\n");
  let found = 0;
  for (const [depth, name] of key.split(".").entries()) {
    const names = lines.map((line) => (depth ? line.trim() : line).replace(/["']|\s?:.*/gs, ""));
    found = Math.max(found, names.indexOf(name, found));
  }
  return found + 1;
}

export function parseSettings(bytes: Uint8Array, file: string): Layer {
  return checkSettings(parseYaml(bytes, file), file, bytes);
}

/** Debris from pasting, which the YAML parser reports badly. */
const PASTED = [[/^```/m, "a Markdown fence"], [/:\u00a0|^ *\u00a0/m, "a no-break space"]] as const;

export function parseYaml(bytes: Uint8Array, file: string): unknown {
  if (bytes.includes(0)) throw new UsageError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  const text = new TextDecoder().decode(bytes);
  try {
    return parse(text);
  } catch (error) {
    const pasted = PASTED.find(([pattern]) => pattern.test(text))?.[1];
    // The lines after the first quote the file, which may hold a key.
    const cause = messageOf(error).split("\n")[0].replace(/:$/, "");
    const advice = pasted ? `it has ${pasted}. Remove that.` : `${cause}. Correct that line.`;
    throw new UsageError(`${file} is not valid YAML: ${advice}`);
  }
}
