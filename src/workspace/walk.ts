/** Lists the files of a tree that are neither ignored nor secret. Links are not followed. */
import type { Settings } from "../settings/shape.ts";
import { attempt, Failure } from "../system/errors.ts";
import { warnOfCutWrite } from "./cut_writes.ts";
import { someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { type GitView, inheritedView, repositoryView, withGitignore } from "./git_view.ts";
import { IgnoreRules, verdictOf } from "./ignore.ts";
import { escapeControlCharacters, hasControlCharacter } from "./names.ts";
import { Repository } from "./repository.ts";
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
  /** Relative to the root, with no `/` at its end, and with control characters escaped. */
  path: string;
  reason:
    | "skipped"
    | "ignored"
    | "unreadable"
    | "link"
    | "worktree"
    | typeof NOT_CHECKED_OUT
    | typeof BAD_NAME;
}

export const NOT_CHECKED_OUT = "submodule not checked out";
const BAD_NAME = "control character in the name";

/** Which files a tree has, by their absolute paths. */
interface Layout {
  paths: string[];
  skipped: Omission[];
  aliases: SecretAliases;
}

export interface Listing extends Omit<Layout, "paths"> {
  files: FileEntry[];
}

/** File times have this resolution, so a second change within it may leave the same time. */
const CLOCK_TICK_MS = 10;
/** Rules from outside the tree, such as git's global excludes, take at most this long to count. */
const LAYOUT_LIFE_MS = 10_000;
export const HOW_TO_NARROW = "Start in a project's folder, name one with -C DIR, " +
  "or list folders under `ignore` in .ibid/config.yaml.";

interface Tree {
  root: string;
  settings: Settings;
  ignoreRules: IgnoreRules[];
}

/** Lists a tree again and again. It walks it only if a folder or a .gitignore has changed. */
export class Lister {
  #layout?: Layout;
  #walkedAt = 0;
  /** Of each folder and .gitignore. The first walk takes none, since most runs end after it. */
  #fingerprints?: Map<string, number | undefined>;

  constructor(readonly tree: Tree, readonly outer: Tree = tree) {}

  list(): Listing {
    const isCurrent = Date.now() - this.#walkedAt < LAYOUT_LIFE_MS &&
      this.#fingerprints?.entries().every(([path, old]) => fingerprintAt(path) === old);
    if (!this.#layout || !isCurrent) {
      const taken = this.#layout && new Map<string, number | undefined>();
      this.#layout = walk(this.tree, this.outer, (path) => taken?.set(path, fingerprintAt(path)));
      this.#fingerprints = taken;
      this.#walkedAt = Date.now();
    }
    const badNames = this.#layout.skipped.filter(({ reason }) => reason === BAD_NAME);
    if (badNames.length > 0) {
      warn(`Left out: ${someOf(badNames.map(({ path }) => path))} (${BAD_NAME}).`);
    }
    return listingOf(this.tree.root, this.#layout);
  }
}

/** The files of a layout, as they are now. */
function listingOf(root: string, layout: Layout): Listing {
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
function walk(tree: Tree, outer: Tree, onRead: (path: string) => void): Layout {
  const { root, settings } = tree;
  const rulesOf = (lines: string[]): IgnoreRules => new IgnoreRules(lines.join("\n"), root);
  const skip = rulesOf(settings.skip);
  const keepTracked = rulesOf(settings.keep_tracked);
  const paths: string[] = [];
  const skipped: Omission[] = [];
  const aliases = new SecretAliases(outer.root);
  aliases.addAbove(root);

  function omit(path: string, reason: Omission["reason"]): void {
    skipped.push({ path: escapeControlCharacters(path.slice(root.length + 1)) || ".", reason });
  }

  /** In a folder that is `hidden` for some reason, only what git tracks is listed. */
  function visit(folder: string, git: GitView, hidden?: Omission["reason"]): void {
    onRead(folder);
    const entries = attempt(() => [...Deno.readDirSync(folder)]);
    if (!entries) return omit(folder, "unreadable");
    const has = (name: string): boolean => entries.some((entry) => entry.name === name);
    if (entries.length === 0) {
      // A downloaded archive has no .git, but it has .gitmodules and these empty folders.
      const repository = Repository.around(folder) ?? new Repository(root);
      if (repository.hasSubmodule(folder)) omit(folder, NOT_CHECKED_OUT);
    }
    if (has(".git")) {
      if (folder !== root && new Repository(folder).isInnerWorktree()) {
        aliases.add(folder, { isDirectory: true, isSymlink: false });
        return omit(folder, "worktree");
      }
      git = repositoryView(folder, folder);
    }
    if (has(".ibid") && folder !== root) warnOfCutWrite(folder);
    if (has(".gitignore")) {
      onRead(`${folder}/.gitignore`);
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
      const byUser = verdictOf(tree.ignoreRules, path, isDirectory);
      const isIgnored = byUser ?? verdictOf(git.rules, path, isDirectory);
      const isSkipped = isIgnored !== false && skip.verdict(path, isDirectory);
      const reason = isSkipped && !byUser && hidden !== "ignored"
        ? "skipped"
        : isIgnored
        ? "ignored"
        : hidden;
      const hidesTracked = byUser || (isSkipped && !keepTracked.verdict(path, isDirectory));
      const isLeftOut = reason && (hidesTracked || !git.tracks(path));
      if (isLeftOut || hasControlCharacter(name)) {
        omit(path, isLeftOut ? reason : BAD_NAME);
        if (isDirectory) aliases.add(path, entry);
      } else if (isDirectory) visit(path, git, reason);
      else if (isSymlink) omit(path, "link");
      else if (isFile && paths.push(path) > settings.max_files) {
        throw new Failure(`${root} holds more than ${settings.max_files} files. ${HOW_TO_NARROW}`);
      }
    }
  }
  visit(root, inheritedView(root));
  skipped.sort((a, b) => a.path < b.path ? -1 : 1);
  return { paths: paths.sort(), skipped, aliases };
}

/** Changes with the file, and is random if that was just now. A shipped index cannot forge ctime. */
function fingerprint({ size, mtime, ctime, ino }: Deno.FileInfo, now: number): number {
  const modified = Number(mtime);
  const changed = Number(ctime ?? mtime);
  // Deno gives the change time in whole seconds; the modification time usually says when in it.
  const latest = modified >= changed && modified < changed + 1000 ? modified : changed + 1000;
  const mayChangeUnseen = now < latest + CLOCK_TICK_MS && now > latest - 1000;
  if (mayChangeUnseen) return -Math.random();
  return changed * 1021 + modified + size * 7919 + (ino ?? 0) % 1e9 * 31;
}

export function fingerprintAt(path: string): number | undefined {
  return attempt(() => fingerprint(Deno.lstatSync(path), Date.now()));
}
