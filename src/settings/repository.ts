/**
 * A repository's own `.ibid/config.yaml`. It is not trusted, so it may only hide more files, and set
 * limits within the user's.
 */
import { attempt } from "../system/errors.ts";
import { dirname, realFolder, repositoryAround } from "../system/paths.ts";
import { granted } from "../system/permissions.ts";
import { Store } from "../system/store.ts";
import { warn } from "../system/warnings.ts";
import { checkSettings, type Layer, parseYaml } from "./parse.ts";

const LIMITS = [
  "input_limit",
  "max_steps",
  "context_tokens",
  "max_files",
  "max_file_bytes",
  "max_index_bytes",
] as const;
/** Nothing here can choose a host, a key, a prompt or a program. */
const REPOSITORY_MAY_SET: string[] = ["ignore", "verify_ignore", ...LIMITS];
const FILE = ".ibid/config.yaml";
const MAX_BYTES = 100_000;

/** The settings of `folder`, after those of the folders above it in the same repository. */
export function repositoryLayers(folder: string, user: Layer): Layer[] {
  const root = realFolder(folder);
  const above = foldersAbove(root).map((folder) => {
    const { ignore = [], ...limits } = withinBounds(readLayer(new Store(folder)), user);
    return { folder, ignore, limits };
  });
  // Patterns are relative to their own folder, so they cannot join this one's.
  const ignore_above = above.filter(({ ignore }) => ignore.length > 0);
  const own = withinBounds(readLayer(new Store(root)), user);
  return [...above.map(({ limits }) => limits), { ignore_above }, own];
}

/** Returns the parent folders within the repository, the top one first. A submodule is part of the repository around it. */
function foldersAbove(folder: string): string[] {
  const parent = dirname(folder);
  const git = attempt(() => Deno.lstatSync(`${folder}/.git`));
  const isTop = git && (git.isDirectory || !repositoryAround(parent));
  if (isTop || parent === folder || !granted({ name: "read", path: parent })) return [];
  return [...foldersAbove(parent), parent];
}

function readLayer(store: Store): Layer {
  const bytes = store.read("config.yaml", MAX_BYTES);
  if (!bytes && attempt(() => Deno.lstatSync(`${store.root}/${FILE}`))) {
    warn(`Ignoring ${FILE}: it is not a regular file, or is reached through a link.`);
  }
  const values = bytes && parseYaml(bytes, FILE);
  if (values?.constructor !== Object) return checkSettings(values, FILE, bytes);
  const { allowed = [], refused = [] } = Object.groupBy(Object.entries(values), ([key]) => {
    return REPOSITORY_MAY_SET.includes(key.toLowerCase()) ? "allowed" : "refused";
  });
  if (refused.length > 0) {
    const keys = refused.map(([key]) => key).join(", ");
    warn(
      `Ignoring ${keys} in ${FILE}: a repository may set only ${REPOSITORY_MAY_SET.join(", ")}.`,
    );
  }
  return checkSettings(Object.fromEntries(allowed), FILE, bytes);
}

/** Drops each entry that would show a hidden file, or exceed a limit that the `user` set. */
function withinBounds(repository: Layer, user: Layer): Layer {
  const patterns = repository.ignore?.flatMap((entry) => entry.split("\n")) ?? [];
  const layer = { ...repository, ignore: patterns.filter((line) => !line.startsWith("!")) };
  if (layer.ignore.length < patterns.length) {
    warn(`Ignoring the ! patterns in ${FILE}: a repository may only hide more.`);
  }
  const { context_tokens } = user.providers?.[user.provider ?? ""] ?? {};
  const bounds = { context_tokens, ...user };
  for (const key of LIMITS) {
    // Zero means no limit.
    if (layer[key] === undefined || (layer[key] || Infinity) <= (bounds[key] || Infinity)) continue;
    warn(`Ignoring ${key} in ${FILE}: it is above your own ${bounds[key]}.`);
    delete layer[key];
  }
  // `max_steps` sets the steps of an edit too, and the user may have limited those alone.
  const steps = layer.max_steps && Math.min(layer.max_steps, user.max_edit_steps ?? Infinity);
  return steps ? { ...layer, max_edit_steps: steps } : layer;
}
