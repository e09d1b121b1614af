/** Lists the files of a tree that are neither ignored nor secret. Links are not followed. */
import type { Settings } from "../settings/shape.ts";
import { attempt, Failure } from "../system/errors.ts";
import { dirname, granted, unlessAbsent } from "../system/system.ts";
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

/** Which files a tree has, by their absolute paths. */
export interface Layout {
  paths: string[];
  skipped: Omission[];
  aliases: SecretAliases;
}

export interface Listing extends Omit<Layout, "paths"> {
  files: FileEntry[];
}

/** What git makes of one folder. */
export interface GitView {
  /** The strongest come first. */
  rules: IgnoreRules[];
  /** Whether an absolute path is a tracked file, or a folder that holds one. */
  tracks(path: string): boolean;
}

/** Gives the view from the `top` folder of a repository, for questions about what lies in `within`. */
export type RepositoryReader = (top: string, within: string) => GitView;

const MAX_GIT_FILE_BYTES = 1_000_000;
const NO_REPOSITORY: GitView = { rules: [], tracks: () => false };
/** File times advance in ticks, so a second change within this long may leave the same time. */
const CLOCK_TICK_MS = 10;
export const HOW_TO_NARROW = "Start in a project's folder, name one with -C DIR, " +
  "or list folders under `ignore` in .ibid/config.yaml.";

interface Tree {
  root: string;
  settings: Settings;
  readRepository: RepositoryReader;
}

/** The files of a layout, as they are now. */
export function listingOf(root: string, layout: Layout): Listing {
  const now = Date.now();
  const files: FileEntry[] = [];
  const skipped = [...layout.skipped];
  for (const absolute of layout.paths) {
    const path = absolute.slice(root.length + 1);
    const info = attempt(() => Deno.lstatSync(absolute));
    if (!info) skipped.push({ path, reason: "unreadable" });
    if (!info?.isFile || layout.aliases.has(info)) continue;
    files.push({ path, size: info.size, fingerprint: fingerprint(info, now) });
  }
  return { files, skipped, aliases: layout.aliases };
}

/** What an `outer` tree around this one hides stays hidden. `onRead` gets each folder and .gitignore. */
export function walk(tree: Tree, outer = tree, onRead?: (path: string) => void): Layout {
  const { root, settings, readRepository } = tree;
  const rulesOf = (lines: string[], top = root): IgnoreRules =>
    new IgnoreRules(lines.join("\n"), top);
  const chosen = [rulesOf(settings.ignore), rulesOf(outer.settings.ignore, outer.root)];
  const skip = rulesOf(settings.skip);
  const keepTracked = rulesOf(settings.keep_tracked);
  const paths: string[] = [];
  const skipped: Omission[] = [];
  const aliases = new SecretAliases(outer.root);
  aliases.addAbove(root);

  function omit(path: string, reason: Omission["reason"]): void {
    skipped.push({ path: path.slice(root.length + 1) || ".", reason });
  }

  /** In a folder that is `hidden` for some reason, only what git tracks is listed. */
  function visit(folder: string, git: GitView, hidden?: Omission["reason"]): void {
    onRead?.(folder);
    const entries = attempt(() => [...Deno.readDirSync(folder)]);
    if (!entries) return omit(folder, "unreadable");
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    if (has(".git")) git = readRepository(folder, folder);
    if (has(".gitignore")) {
      onRead?.(`${folder}/.gitignore`);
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
      // The user's rules beat git's, which beat `skip`.
      const byUser = verdictOf(chosen, path, isDirectory);
      const isIgnored = byUser ?? verdictOf(git.rules, path, isDirectory);
      const isSkipped = isIgnored !== false && skip.verdict(path, isDirectory);
      const reason = isIgnored ? "ignored" : isSkipped ? "skipped" : hidden;
      const hidesTracked = byUser || (isSkipped && !keepTracked.verdict(path, isDirectory));
      if (reason && (hidesTracked || !git.tracks(path))) {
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
  return { paths: paths.sort(), skipped, aliases };
}

/** Changes with the file, and is random if that was just now. A shipped index cannot forge ctime. */
export function fingerprint({ size, mtime, ctime, ino }: Deno.FileInfo, now: number): number {
  const modified = Number(mtime);
  const changed = Number(ctime ?? mtime);
  // Deno gives the change time in whole seconds; the modification time usually says when in it.
  const latest = modified >= changed && modified < changed + 1000 ? modified : changed + 1000;
  const mayChangeUnseen = now < latest + CLOCK_TICK_MS && now > latest - 1000;
  if (mayChangeUnseen) return -Math.random();
  return changed * 1021 + modified + size * 7919 + (ino ?? 0) % 1e9 * 31;
}

/** A repository's own excludes. An extra may read git's settings and its index too. */
export function plainView(top: string, _within: string): GitView {
  const file = `${top}/.git/info/exclude`;
  return { ...NO_REPOSITORY, rules: [new IgnoreRules(readGitFile(file), top, false, file)] };
}

/** Puts the .gitignore of `folder` ahead of the `outer` rules. Git follows no link to one. */
export function withGitignore(folder: string, outer: GitView): GitView {
  const file = `${folder}/.gitignore`;
  if (!unlessAbsent(file, Deno.lstatSync)?.isFile) return outer;
  const own = new IgnoreRules(readGitFile(file), folder, outer.rules[0]?.ignoreCase, file);
  return { ...outer, rules: [own, ...outer.rules] };
}

/** The view that reaches `root` from above, when it lies inside a repository. */
function inheritedView(root: string, read: RepositoryReader, folder = root): GitView {
  const parent = dirname(folder);
  if (folder === root && attempt(() => Deno.lstatSync(`${root}/.git`))) return NO_REPOSITORY;
  if (parent === folder || !granted({ name: "read", path: parent })) return NO_REPOSITORY;
  const isTop = attempt(() => Deno.lstatSync(`${parent}/.git`));
  const outer = isTop ? read(parent, root) : inheritedView(root, read, parent);
  if (outer.rules.length === 0) return outer;
  const view = withGitignore(parent, outer);
  // Someone who starts in an ignored folder wants to see it.
  return verdictOf(view.rules, folder, true) ? { ...view, rules: [] } : view;
}

/** Empty where there is no such file. To pass over one that exists would show what it hides. */
export function readGitFile(path: string): string {
  const info = granted({ name: "read", path }) ? unlessAbsent(path, Deno.statSync) : undefined;
  if (!info?.isFile) return "";
  if (info.size > MAX_GIT_FILE_BYTES) {
    throw new Failure(`${path} is over 1 MB, so ibid cannot tell what git ignores. Shorten it.`);
  }
  return new TextDecoder().decode(unlessAbsent(path, Deno.readFileSync));
}
