/** Splits a diff by file, and leaves out whatever the workspace hides. */
import { DOCUMENT_PATH, TEST_PATH } from "../rag/kinds.ts";
import { attempt } from "../system/errors.ts";
import { dirname, repositoryAround, resolve } from "../system/paths.ts";
import { count, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { Secret } from "../workspace/boundary.ts";
import { type GitView, repositoryView, withGitignore } from "../workspace/git_view.ts";
import { verdictOf } from "../workspace/ignore.ts";
import { hasControlCharacter } from "../workspace/names.ts";
import { holdsPrivateKey, isSecretPath } from "../workspace/secrets.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Git } from "./git.ts";

/** A file's part of a diff, or some text between files, which has no path. */
export interface Change {
  path: string;
  /** Each path that the file had, as the diff gives it. */
  names: string[];
  /** The rows before the first hunk. */
  head: string[];
  /** Each starts with its `@@` row. */
  hunks: string[][];
}

/** Tests come after source, and documents last. */
const LATER = [TEST_PATH, DOCUMENT_PATH];
const SIDE_ROW = /^(?:---|\+\+\+|\*\*\*) ([^\t]+)/;
const MOVE_ROW = /^(?:rename|copy) (?:from|to) (.+)/s;
/** The last name in a file's first row. It may have spaces, so its prefix marks its start. */
const LAST_NAME = /^diff (?:--git .* (?="?[abciow12]\/)|.* )(.+)/s;
/** Under `diff.noprefix`, the two names in the first row are the same. */
const WITHOUT_PREFIXES = /^diff --git (.{1,4096}) \1$/s;
/** `a/` and `b/`, or those of `diff.mnemonicPrefix`. */
const PREFIX = /^[abciow12]\//;
const ESCAPES: Record<string, string> = {
  a: "\x07",
  b: "\b",
  t: "\t",
  n: "\n",
  v: "\v",
  f: "\f",
  r: "\r",
};
const SUBMODULE_ROW = /^\+Subproject commit [\da-f]{40}/;

export function parseDiff(diff: string): Change[] {
  const start = /(^|\n)diff /.test(diff)
    ? /\n(?=diff |commit [\da-f]{7})/
    : /\n(?=--- .*\n\+\+\+ )/;
  return diff.replaceAll("\r\n", "\n").split(start).filter(Boolean).map((section) => {
    const [head, ...hunks] = section.split(/\n(?=@@)/).map(splitLines);
    const names = namesIn(head);
    return { path: names.at(-1) ?? "", names, head, hunks };
  });
}

function namesIn(head: string[]): string[] {
  const namedBy = (pattern: RegExp, rows = head): string[] =>
    rows.flatMap((row) => row.match(pattern)?.[1] ?? []).map(unquoted);
  const exact = [...namedBy(MOVE_ROW), ...namedBy(WITHOUT_PREFIXES)];
  if (exact.length > 0) return exact;
  const sides = namedBy(SIDE_ROW);
  // A binary or empty file, or one whose mode alone changed, is named only in the first row.
  const written = sides.length > 0 ? sides : namedBy(LAST_NAME, head.slice(0, 1));
  const names = written.filter((name) => name !== "/dev/null");
  return names[0] === names[1] ? names : names.map((name) => name.replace(PREFIX, ""));
}

/** Git quotes an unusual name as C does, with octal bytes for other characters than ASCII. */
function unquoted(name: string): string {
  if (!/^".*"$/s.test(name)) return name;
  return name.slice(1, -1).replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, run?: string, char = "") => {
    if (!run) return ESCAPES[char] ?? char;
    const bytes = run.split("\\").slice(1).map((byte) => parseInt(byte, 8));
    return new TextDecoder().decode(Uint8Array.from(bytes));
  });
}

export function rowsOf({ head, hunks }: Change): string[] {
  return [...head, ...hunks.flat()];
}

/** Returns the text after the change from some rows of a hunk, or with `+`, the text before it. */
export function sideOf(rows: string[], without = "-"): string[] {
  return rows.filter((row) => !`${without}\\@`.includes(row[0] ?? " ")).map((row) => row.slice(1));
}

function showsKey(change: Change): boolean {
  const sides = ["-", "+"].map((without) => sideOf(change.hunks.flat(), without));
  return [...sides, rowsOf(change)].some((rows) => holdsPrivateKey(rows.join("\n")));
}

/** What may be shown of a revision or a range, or else of the changes since the last commit. */
export async function changesOf(git: Git, revision?: string, staged = false): Promise<Change[]> {
  const sides = revision && await git.sidesOf(revision);
  const scope = staged ? ["--cached", "--"] : ["--"];
  const diff = async (context: string): Promise<Change[]> =>
    parseDiff(await (sides ? git.between(sides, context) : git.uncommitted(context, ...scope)));
  // A hunk can hold the middle of a key without its first line, so whole files are searched.
  const keys = new Set((await diff("-U9999999")).filter(showsKey).map(({ path }) => path));
  return new Screen(git.workspace, git.top).pass(await diff("-U3"), keys);
}

/** Decides what may be shown of diffs. It applies the ignore rules to paths, since many of the files no longer exist. */
export class Screen {
  readonly #listed: Set<string>;
  readonly #views = new Map<string, GitView>();
  readonly #top: string;
  /** Whether the diffs are those of a submodule that the workspace leaves out. */
  readonly #hidesAll: boolean;

  /** Without git's `top`, the diff is a piped one, whose paths may start there or at the root. */
  constructor(readonly workspace: Workspace, readonly top?: string) {
    const { root } = workspace;
    this.#listed = new Set(workspace.list().map(({ path }) => `${root}/${path}`.normalize()));
    this.#top = top ?? repositoryAround(root) ?? root;
    this.#hidesAll = workspace.omissionOf(this.#top.slice(root.length + 1)) !== undefined;
  }

  /** Source comes first, and each path becomes the workspace's. `keys` are paths to hide too. */
  pass(changes: Change[], keys = new Set<string>()): Change[] {
    const { root } = this.workspace;
    const inside = changes.filter(({ names }) =>
      !this.top || names.every((name) => this.#isInside(`${this.#top}/${name}`))
    );
    const open = inside.filter((change) =>
      !keys.has(change.path) && !showsKey(change) && !change.names.some((name) => this.hides(name))
    );
    const leaveOut = (amount: number, reason: string): void => {
      if (amount > 0) warn(`Left out as ${reason}: changes to ${count(amount, "file")}.`);
    };
    leaveOut(changes.length - inside.length, "outside this folder, or moved across its edge");
    leaveOut(inside.length - open.length, "secret or ignored");
    const shown = open.map((change) => {
      const absolute = `${this.#top}/${change.path}`;
      const path = this.#isInside(absolute) ? absolute.slice(root.length + 1) : change.path;
      return { ...change, path };
    });
    for (const { path, hunks } of shown) {
      if (!hunks[0]?.some((row) => SUBMODULE_ROW.test(row))) continue;
      const advice = `To see its code, run ibid -C ${path} review OLD..NEW.`;
      warn(`Only the commit that the submodule ${path} points to is shown. ${advice}`);
    }
    return inReviewOrder(shown);
  }

  /** Whether a path, as a diff gives it, is secret or ignored. */
  hides(name: string): boolean {
    const folders = this.top ? [this.top] : [this.#top, this.workspace.root];
    return this.#hidesAll || isSecretPath(name) || hasControlCharacter(name) ||
      folders.some((folder) => {
        const path = resolve(folder, name);
        if (this.#listed.has(path.normalize())) return this.#holdsKey(path);
        const isUnlisted = this.#isInside(path) && attempt(() => Deno.lstatSync(path).isFile);
        return isUnlisted || this.#isIgnored(path, false);
      });
  }

  #holdsKey(path: string): boolean {
    try {
      this.workspace.readText(path);
      return false;
    } catch (error) {
      return error instanceof Secret;
    }
  }

  #isInside(path: string): boolean {
    return path.startsWith(`${this.workspace.root}/`);
  }

  #isIgnored(path: string, isFolder: boolean): boolean {
    if (!path.startsWith(`${this.#top}/`) || path === this.workspace.root) return false;
    const rules = [
      ...this.#isInside(path) ? this.workspace.ignoreRules : [],
      ...this.#view(dirname(path)).rules,
    ];
    return verdictOf(rules, path, isFolder) || this.#isIgnored(dirname(path), true);
  }

  #view(folder: string): GitView {
    const view = this.#views.get(folder) ?? withGitignore(
      folder,
      folder === this.#top ? repositoryView(folder, folder) : this.#view(dirname(folder)),
    );
    this.#views.set(folder, view);
    return view;
  }
}

export function inReviewOrder(changes: Change[]): Change[] {
  const rank = ({ path }: Change): number => LATER.findLastIndex((kind) => kind.test(path));
  return changes.toSorted((a, b) => rank(a) - rank(b));
}
