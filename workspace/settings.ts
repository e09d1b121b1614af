/** Gathers the settings from their sources. Later ones win, and a repository's are not trusted. */
import {
  applyLayer,
  checkSettings,
  DEFAULTS,
  parseSettings,
  parseYaml,
  type Settings,
} from "../config.ts";
import { attempt, messageOf, UsageError, warn } from "./errors.ts";
import { Store } from "./store.ts";
import { configFolder, env, granted } from "./system.ts";

type Layer = Partial<Settings>;

const LIMITS = [
  "input_limit",
  "max_steps",
  "context_tokens",
  "max_files",
  "max_file_bytes",
  "max_index_bytes",
] as const;
/** Nothing here can choose a host, a key, a prompt or a program. */
const REPOSITORY_MAY_SET: string[] = ["ignore", ...LIMITS];
const REPOSITORY_FILE = ".ibid/config.yaml";
const MAX_REPOSITORY_CONFIG_BYTES = 100_000;

export function userFolder(): string | undefined {
  const folder = configFolder();
  return folder && `${folder}/ibid`;
}

/** The settings that the CLI would use in `root`. `chosen` outranks all, and `file` all but the environment. */
export function loadSettings(root: string, chosen: Layer = {}, file?: string): Settings {
  const fromEnvironment = {
    provider: env("IBID_PROVIDER"),
    model: env("IBID_MODEL"),
    base_url: env("IBID_BASE_URL"),
  };
  const user = userLayer();
  const settings = [
    user,
    withinBounds(repositoryLayer(new Store(root)), user),
    file ? fileLayer(file) : {},
    checkSettings(fromEnvironment, "the environment"),
    checkSettings(chosen, "the flags"),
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
  const file = REPOSITORY_FILE;
  if (!bytes && attempt(() => Deno.lstatSync(`${store.root}/${file}`))) {
    warn(`Ignoring ${file}: it is not a regular file, or is reached through a link.`);
  }
  const values = bytes && parseYaml(bytes, file);
  if (values?.constructor !== Object) return checkSettings(values, file, bytes);
  const { allowed = [], refused = [] } = Object.groupBy(Object.entries(values), ([key]) => {
    return REPOSITORY_MAY_SET.includes(key.toLowerCase()) ? "allowed" : "refused";
  });
  if (refused.length > 0) {
    const keys = refused.map(([key]) => key).join(", ");
    warn(
      `Ignoring ${keys} in ${file}: a repository may set only ${REPOSITORY_MAY_SET.join(", ")}.`,
    );
  }
  return checkSettings(Object.fromEntries(allowed), file, bytes);
}

/** Drops what would show a hidden file, or pass a limit that the `user` set. */
function withinBounds(repository: Layer, user: Layer): Layer {
  const patterns = repository.ignore?.flatMap((entry) => entry.split("\n")) ?? [];
  const layer = { ...repository, ignore: patterns.filter((line) => !line.startsWith("!")) };
  if (layer.ignore.length < patterns.length) {
    warn(`Ignoring the ! patterns in ${REPOSITORY_FILE}: a repository may only hide more.`);
  }
  const { context_tokens } = user.providers?.[user.provider ?? ""] ?? {};
  const bounds = { context_tokens, ...user };
  for (const key of LIMITS) {
    // Zero means no limit.
    if (layer[key] === undefined || (layer[key] || Infinity) <= (bounds[key] || Infinity)) continue;
    warn(`Ignoring ${key} in ${REPOSITORY_FILE}: it is above your own ${bounds[key]}.`);
    delete layer[key];
  }
  return layer;
}
