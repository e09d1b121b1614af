/** Runs and caches the git commands of `verify`. All paths are relative to the workspace. */
import { relative } from "@std/path/posix/relative";
import { parseDiff, Screen } from "../git/diff.ts";
import type { Git } from "../git/git.ts";
import { attempt } from "../system/errors.ts";
import { resolve } from "../system/paths.ts";
import { splitLines } from "../system/text.ts";

/** How the files of a commit differ from those of a later one, or from the work tree. */
export interface Comparison {
  from: string;
  to?: string;
  /** The files of `from`. */
  files: Set<string>;
  changed: Set<string>;
  /** The new path of each renamed file by its old path, and the reverse. */
  renames: Map<string, string>;
  oldNames: Map<string, string>;
  diffs: Map<string, FileDiff | undefined>;
}

export interface FileDiff {
  before: string[];
  after: string[];
  /** For each old line, its index in `after`. A removed line has the index of what replaced it. */
  places: { at: number; isKept: boolean }[];
  added: Set<number>;
}

export class History {
  readonly listed: string[];
  readonly #screen: Screen;
  readonly #commits = new Map<string, Promise<string | undefined>>();
  readonly #comparisons = new Map<string, Promise<Comparison>>();
  readonly #lines = new Map<string, string[]>();

  constructor(readonly git: Git) {
    this.#screen = new Screen(git.workspace, git.top);
    this.listed = git.workspace.lastListed().map(({ path }) => path);
  }

  argumentFor(path: string): string {
    return `./${relative(this.git.folder, resolve(this.git.workspace.root, path))}`;
  }

  /** Whether a file is secret or ignored, even if it is gone. */
  hides(path: string): boolean {
    return this.#screen.hides(relative(this.git.top, resolve(this.git.workspace.root, path)));
  }

  commitOf(revision: string): Promise<string | undefined> {
    return this.#commits.getOrInsertComputed(revision, () => this.git.commitOf(revision));
  }

  /** A file's text in a commit. It is empty in the commit that deleted the file. */
  async textAt(commit: string, path: string): Promise<string> {
    const entry = await this.git.run("ls-tree", commit, "--", this.argumentFor(path));
    const blob = entry.match(/^\d+ blob (\w+)/)?.[1];
    return blob ? this.git.workspace.mask(await this.git.run("cat-file", "blob", blob)) : "";
  }

  /** A file's lines in the work tree. A file that is not text has none. */
  linesNow(path: string): string[] {
    return this.#lines.getOrInsertComputed(path, () => {
      return splitLines(attempt(() => this.git.workspace.readText(path)) ?? "");
    });
  }

  compare(from: string, to?: string): Promise<Comparison> {
    return this.#comparisons.getOrInsertComputed(`${from}..${to}`, async () => {
      const { git, git: { top, workspace: { root } } } = this;
      const pathOf = (name: string): string =>
        top === root ? name : relative(root, `${top}/${name}`);
      const tree = await git.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", from);
      const files = new Set(tree.split("\0").filter(Boolean).map(pathOf));
      const changed = new Set<string>();
      const renames = new Map<string, string>();
      const statuses = await git.diff(from, to, ["--name-status", "-z"]);
      for (const [, old, name] of statuses.matchAll(/(?:R\d+\0([^\0]+)|[A-Z])\0([^\0]+)\0/g)) {
        changed.add(pathOf(name));
        if (old) renames.set(pathOf(old), pathOf(name));
      }
      const oldNames = new Map(renames.entries().map(([old, name]) => [name, old]));
      return { from, to, files, changed, renames, oldNames, diffs: new Map() };
    });
  }

  /** Undefined if the file's lines are as they were, under the same name. */
  async diffOf(comparison: Comparison, path: string): Promise<FileDiff | undefined> {
    const { from, to, changed, renames, diffs } = comparison;
    if (diffs.has(path) || !(changed.has(path) || renames.has(path))) return diffs.get(path);
    const paths = [path, renames.get(path) ?? path].map((one) => this.argumentFor(one));
    const options = ["--patch", "--text", "-U9999999", "--ignore-cr-at-eol"];
    const [change] = parseDiff(await this.git.diff(from, to, options, paths));
    let rows = change?.hunks[0]?.slice(1);
    if (!rows && renames.has(path)) {
      rows = splitLines(await this.textAt(from, path)).map((line) => ` ${line}`);
    }
    const diff = rows && fileDiffOf(rows);
    // Git reports a file as deleted when it is only untracked, as after `git rm --cached`.
    const isUntracked = !to && diff?.after.length === 0 && this.linesNow(path).length > 0;
    diffs.set(path, diff && !isUntracked ? diff : undefined);
    return diffs.get(path);
  }
}

function fileDiffOf(rows: string[]): FileDiff {
  const diff: FileDiff = { before: [], after: [], places: [], added: new Set() };
  for (const row of rows) {
    // Under `diff.suppressBlankEmpty`, a blank line has no sign.
    const [sign = " "] = row;
    const line = row.slice(1).replace(/^\ufeff/, "");
    if (sign === "+") diff.added.add(diff.after.length);
    if (sign === "-" || sign === " ") {
      diff.before.push(line);
      diff.places.push({ at: diff.after.length, isKept: sign === " " });
    }
    if (sign === "+" || sign === " ") diff.after.push(line);
  }
  return diff;
}
