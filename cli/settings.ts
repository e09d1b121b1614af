/** Gathers the settings from their sources. Later ones win, and a repository's are not trusted. */
import { applyLayer, DEFAULTS, type Settings } from "../config.ts";
import { messageOf, UsageError } from "../workspace/errors.ts";
import { configFolder, env, granted } from "../workspace/permissions.ts";
import { Store } from "../workspace/store.ts";
import type { Flags } from "./arguments.ts";
import { checkSettings, parseSettings, parseYaml } from "./schema.ts";
import { warn } from "./terminal.ts";

type Layer = Partial<Settings>;

/** Nothing here can choose a host, a key, a prompt or a program. */
const REPOSITORY_MAY_SET: (keyof Settings)[] = [
  "ignore",
  "input_limit",
  "max_steps",
  "context_tokens",
  "max_files",
  "max_file_bytes",
  "max_index_bytes",
];
const MAX_REPOSITORY_CONFIG_BYTES = 100_000;

export function userFolder(): string | undefined {
  const folder = configFolder();
  return folder && `${folder}/ibid`;
}

export function loadSettings(root: string, flags: Flags): Settings {
  const { provider, model, check, "base-url": base_url, protocol, "max-steps": max_steps } = flags;
  const fromEnvironment = {
    provider: env("IBID_PROVIDER"),
    model: env("IBID_MODEL"),
    base_url: env("IBID_BASE_URL"),
  };
  const settings = [
    userLayer(),
    repositoryLayer(new Store(root)),
    flags.config ? fileLayer(flags.config) : {},
    checkSettings(fromEnvironment, "the environment"),
    checkSettings({ provider, model, base_url, protocol, max_steps, check }, "the flags"),
  ].reduce(applyLayer, DEFAULTS);
  return { ...settings, api_key: env("IBID_API_KEY") ?? settings.api_key };
}

function userLayer(): Layer {
  const path = `${userFolder()}/config.yaml`;
  const saved = userFolder() && granted({ name: "read", path }) ? fileLayer(path, {}) : {};
  // So that naming a provider later does not send its key to this URL.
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

function repositoryLayer(store: Store): Layer {
  const bytes = store.read("config.yaml", MAX_REPOSITORY_CONFIG_BYTES);
  const file = ".ibid/config.yaml";
  const values = bytes && parseYaml(bytes, file);
  if (values?.constructor !== Object) return checkSettings(values, file);
  const { allowed = [], refused = [] } = Object.groupBy(Object.entries(values), ([key]) => {
    return REPOSITORY_MAY_SET.includes(key.toLowerCase() as keyof Settings) ? "allowed" : "refused";
  });
  if (refused.length > 0) {
    const keys = refused.map(([key]) => key).join(", ");
    warn(
      `Ignoring ${keys} in ${file}: a repository may set only ${REPOSITORY_MAY_SET.join(", ")}.`,
    );
  }
  return checkSettings(Object.fromEntries(allowed), file);
}
