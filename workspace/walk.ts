/** Lists the files of a tree that are neither ignored nor secret. Links are not followed. */
import type { Settings } from "../config.ts";
import { attempt, Failure } from "./errors.ts";
import { type GitView, inheritedView, type RepositoryReader, withGitignore } from "./git.ts";
import { IgnoreRules, verdictOf } from "./ignore.ts";
import { isSecretName, isSecretPath, SecretAliases } from "./secrets.ts";

export interface FileEntry {
  /** Relative to the root, with `/`. */
  path: string;
  size: number;
  /** Differs after any change to the file. */
  fingerprint: number;
}

/** A file or a folder that is not listed. Secrets are never named. */
export interface Omission {
  /** Relative to the root, with no `/` at its end. */
  path: string;
  reason: "skipped" | "ignored" | "unreadable" | "link";
}

export interface Listing {
  files: FileEntry[];
  skipped: Omission[];
  layout: Layout;
}

/** Which files a tree has. A long-lived process need not work that out for every search. */
interface Layout {
  paths: string[];
  skipped: Omission[];
  aliases: SecretAliases;
  /** The fingerprint of each folder and .gitignore that it rests on. A first walk does not take them. */
  fingerprints?: Map<string, number | undefined>;
  madeAt: number;
}

/** File times advance in ticks, so a second change within this long may leave the same time. */
const CLOCK_TICK_MS = 10;

/** Rules from outside the tree, such as git's global excludes, take at most this long to count. */
const LAYOUT_LIFE_MS = 10_000;

export const HOW_TO_NARROW = "Start in a project's folder, name one with -C DIR, " +
  "or list folders under `ignore` in .ibid/config.yaml.";

interface Tree {
  root: string;
  settings: Settings;
  readRepository: RepositoryReader;
}

/** What an `outer` tree around this one ignores or keeps secret stays so. */
export function walk(tree: Tree, outer: Tree = tree, last?: Layout): Listing {
  const now = Date.now();
  const isCurrent = last?.fingerprints && now - last.madeAt < LAYOUT_LIFE_MS &&
    last.fingerprints.entries().every(([path, old]) => fingerprintAt(path) === old);
  const layout = isCurrent ? last : layoutOf(tree, outer, last && new Map());
  const files: FileEntry[] = [];
  const skipped = [...layout.skipped];
  for (const absolute of layout.paths) {
    const path = absolute.slice(tree.root.length + 1);
    const info = attempt(() => Deno.lstatSync(absolute));
    if (!info) skipped.push({ path, reason: "unreadable" });
    if (!info?.isFile || layout.aliases.has(info)) continue;
    files.push({ path, size: info.size, fingerprint: fingerprint(info, now) });
  }
  return { files, skipped, layout };
}

function layoutOf(tree: Tree, outer: Tree, fingerprints: Layout["fingerprints"]): Layout {
  const { root, settings, readRepository } = tree;
  const chosen = [tree, outer].map((one) =>
    new IgnoreRules(one.settings.ignore.join("\n"), one.root)
  );
  const skip = new IgnoreRules(settings.skip.join("\n"), root);
  const keepTracked = new IgnoreRules(settings.keep_tracked.join("\n"), root);
  const paths: string[] = [];
  const skipped: Omission[] = [];
  const aliases = new SecretAliases(outer.root);
  aliases.addAbove(root);

  function omit(path: string, reason: Omission["reason"]): void {
    skipped.push({ path: path.slice(root.length + 1) || ".", reason });
  }

  /** In a folder that is `hidden` for some reason, only what git tracks is listed. */
  function visit(folder: string, git: GitView, hidden?: Omission["reason"]): void {
    fingerprints?.set(folder, fingerprintAt(folder));
    const entries = attempt(() => [...Deno.readDirSync(folder)]);
    if (!entries) return omit(folder, "unreadable");
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    if (has(".git")) git = readRepository(folder, folder);
    if (has(".gitignore")) {
      fingerprints?.set(`${folder}/.gitignore`, fingerprintAt(`${folder}/.gitignore`));
      git = withGitignore(folder, git);
    }
    for (const entry of entries) {
      const { name, isFile, isDirectory, isSymlink } = entry;
      const path = `${folder}/${name}`;
      const isSecret = isSecretName(name, isDirectory) ||
        (name.startsWith("config.") && isSecretPath(path.slice(outer.root.length)));
      if (isSecret) {
        aliases.add(path, entry);
        continue;
      }
      const byUser = verdictOf(chosen, path, isDirectory);
      const isIgnored = byUser ?? verdictOf(git.rules, path, isDirectory);
      const isSkipped = isIgnored !== false && skip.verdict(path, isDirectory);
      const reason = isIgnored ? "ignored" : isSkipped ? "skipped" : hidden;
      const isFinal = byUser || (isSkipped && !keepTracked.verdict(path, isDirectory));
      if (reason && (isFinal || !git.tracks(path))) {
        omit(path, reason);
        if (isDirectory) aliases.add(path, entry);
      } else if (isDirectory) visit(path, git, reason);
      else if (isSymlink) omit(path, "link");
      else if (isFile && paths.push(path) > settings.max_files) {
        throw new Failure(`${root} holds more than ${settings.max_files} files. ${HOW_TO_NARROW}`);
      }
    }
  }
  visit(root, inheritedView(root, readRepository));
  skipped.sort((a, b) => a.path < b.path ? -1 : 1);
  return { paths: paths.sort(), skipped, aliases, fingerprints, madeAt: Date.now() };
}

export function fingerprintAt(path: string): number | undefined {
  return attempt(() => fingerprint(Deno.lstatSync(path), Date.now()));
}

/** No program can set a file's change time, so an index from elsewhere never passes as fresh. */
function fingerprint({ size, mtime, ctime, ino }: Deno.FileInfo, now: number): number {
  const modified = Number(mtime);
  const changed = Number(ctime ?? mtime);
  // Deno gives the change time in whole seconds; the modification time usually says when in it.
  const latest = modified >= changed && modified < changed + 1000 ? modified : changed + 1000;
  const mayChangeUnseen = now < latest + CLOCK_TICK_MS && now > latest - 1000;
  if (mayChangeUnseen) return -Math.random();
  return changed * 1021 + modified + size * 7919 + (ino ?? 0) % 1e9 * 31;
}
