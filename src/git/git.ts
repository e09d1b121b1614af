/** Runs git so that it only reads, and starts no program that a repository's settings name. */
import { keysIn } from "../settings/keys.ts";
import { Failure, messageOf, UsageError } from "../system/errors.ts";
import { dirname, realPathOf, repositoryAround, resolve } from "../system/paths.ts";
import { granted, mayRun } from "../system/permissions.ts";
import { outputOf } from "../system/programs.ts";
import { formatBytes } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { maskedDiff } from "./masked_diff.ts";
import shallowAdvice from "./shallow.txt" with { type: "text" };

const SECONDS = 60;
const MAX_OUTPUT_LENGTH = 100_000_000;
const OPTIONS = ["--no-pager", "--no-optional-locks", "--literal-pathspecs"];
const SETTINGS = ["core.fsmonitor=", "core.hooksPath=/dev/null", "log.showSignature=false"];
/** Stops git from fetching missing objects. An older git knows only the second variable, which forbids all protocols. */
const NO_FETCH = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" };

/** To see whether a submodule is dirty, git would run in it, under the submodule's settings. */
export const DIFF_OPTIONS = [
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--ignore-submodules=dirty",
  "--submodule=short",
  "--find-renames",
];

/** The advice is a text file, so that a search of the code for `fetch` finds only what sends. */
export const SHALLOW: string = shallowAdvice.trim();

/** Thrown when a commit exists, but the commits to compare it with do not. */
export class CutOff extends UsageError {}

/** `diff` and `status` are not among these, since they rewrite the index. */
type Subcommand =
  | "cat-file"
  | "config"
  | "diff-index"
  | "diff-tree"
  | "hash-object"
  | "log"
  | "ls-files"
  | "ls-tree"
  | "merge-base"
  | "rev-parse";

/** Whether git may run, and the workspace lies in a work tree. */
export async function hasHistory(workspace: Workspace, signal?: AbortSignal): Promise<boolean> {
  // Starting git takes time, so it is not asked where there is plainly no repository.
  const hasNone = granted({ name: "read" }) && !repositoryAround(workspace.root);
  if (hasNone || !mayRun("git")) return false;
  return await Git.open(workspace, signal).then(() => true, () => false);
}

export class Git {
  /** The repository's top folder, to which the paths in a diff are relative. */
  top = "";
  isShallow = false;
  readonly #settings = [...SETTINGS];
  #filtersOff?: Promise<void>;

  /** Git runs in `folder`, which is the workspace's root, or the top of a repository inside it. */
  private constructor(
    readonly workspace: Workspace,
    readonly signal: AbortSignal | undefined,
    readonly folder: string,
  ) {}

  /** Fails unless git may run, and the folder lies in a work tree. */
  static async open(
    workspace: Workspace,
    signal?: AbortSignal,
    folder = workspace.root,
  ): Promise<Git> {
    const git = new Git(workspace, signal, folder);
    // Git can answer these even where Deno may not read the folders above.
    const questions = ["--is-inside-work-tree", "--is-shallow-repository", "--show-cdup"];
    const [isInside, isShallow, up] = (await git.run("rev-parse", ...questions)).split("\n");
    if (isInside !== "true") throw new Failure(`${folder} is not in a git work tree.`);
    git.top = resolve(folder, up);
    git.isShallow = isShallow === "true";
    return git;
  }

  /** Opens the repository that holds a real path of the workspace, which may be a submodule. */
  static holding(workspace: Workspace, path: string, signal?: AbortSignal): Promise<Git> {
    const { root } = workspace;
    const top = repositoryAround(dirname(resolve(root, path)));
    return Git.open(workspace, signal, top?.startsWith(`${root}/`) ? top : root);
  }

  /** This repository, and each submodule under the folder that is checked out, at any depth. */
  async withSubmodules(): Promise<Git[]> {
    const all: Git[] = [this];
    const entries = (await this.run("ls-files", "--stage", "-z")).split("\0");
    // A conflict gives a submodule several entries.
    const paths = new Set(entries.flatMap((entry) => entry.match(/^160000 .*?\t(.*)/s)?.[1] ?? []));
    for (const path of paths) {
      const folder = `${this.folder}/${path}`;
      if (realPathOf(folder) !== folder || repositoryAround(folder) !== folder) continue;
      try {
        const inner = await Git.open(this.workspace, this.signal, folder);
        all.push(...await inner.withSubmodules());
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        warn(`The submodule ${path} is left out: ${error.message}`);
      }
    }
    return all;
  }

  /** A real path of the workspace, as an argument for this git. */
  argumentFor(path: string): string {
    return `${this.workspace.root}/${path}`.slice(this.folder.length + 1) || ".";
  }

  async run(subcommand: Subcommand, ...args: string[]): Promise<string> {
    const { workspace: { settings }, signal } = this;
    const overrides = this.#settings.flatMap((setting) => ["-c", setting]);
    const words = ["git", ...OPTIONS, ...overrides, subcommand, ...args];
    const { code, stdout, stderr } = await outputOf(words, {
      cwd: this.folder,
      seconds: SECONDS,
      env: NO_FETCH,
      keys: keysIn(settings),
      signal,
      limit: MAX_OUTPUT_LENGTH,
      tooMuch: `git printed over ${formatBytes(MAX_OUTPUT_LENGTH)}. Ask for less.`,
    });
    if (code === undefined) throw new Failure(`git ${subcommand} took over ${SECONDS} seconds.`);
    if (code !== 0) throw new Failure(`git ${subcommand} failed. ${stderr}`.trim());
    return /^(?:diff|log)/.test(subcommand) ? maskedDiff(stdout, this.workspace, this.top) : stdout;
  }

  /** The hash of a commit. Only such hashes go on to other subcommands, so none is an option. */
  async commitOf(revision: string): Promise<string | undefined> {
    if (/^[-^]|\0/.test(revision)) return undefined;
    const found = await this.run("rev-parse", "--verify", `${revision}^{commit}`).catch((error) => {
      // Only git's own refusal means that there is no such commit. A timeout or an interrupt does not.
      if (!messageOf(error).startsWith("git rev-parse failed.")) throw error;
      return "";
    });
    return found.match(/^[\da-f]+(?=\n$)/)?.[0];
  }

  async requireCommit(revision: string): Promise<string> {
    const commit = await this.commitOf(revision);
    if (commit) return commit;
    throw new UsageError(`There is no commit ${revision}.${this.isShallow ? ` ${SHALLOW}` : ""}`);
  }

  /** The two sides of a commit, or of a range, which starts where its ends parted. */
  async sidesOf(revision: string): Promise<[string, string]> {
    const [, from, to = revision] = revision.match(/^(.*?)\.{2,3}(.*)$/) ?? [];
    const last = await this.requireCommit(to || "HEAD");
    if (from === undefined) return [await this.#parentOf(last), last];
    const first = await this.requireCommit(from || "HEAD");
    const base = await this.run("merge-base", first, last).catch((error) => {
      // Git fails with no message if there is no merge base.
      if (error.message !== "git merge-base failed.") throw error;
      const cause = this.isShallow ? SHALLOW : "Their histories are unrelated.";
      throw new CutOff(`The ends of ${revision} have no commit in common. ${cause}`);
    });
    return [base.trim(), last];
  }

  /** A shallow clone presents its oldest commits as first ones, but their text names the parents. */
  async #parentOf(commit: string): Promise<string> {
    const isCutOff = this.isShallow && !await this.commitOf(`${commit}^`) &&
      /^tree .*\nparent /.test(await this.run("cat-file", "commit", commit));
    if (isCutOff) throw new CutOff(`The parent of ${commit.slice(0, 7)} is missing. ${SHALLOW}`);
    return await this.#orEmptyTree(`${commit}^`);
  }

  /** The changes since the last commit. `options` are ours, never the user's or the model's. */
  async uncommitted(...options: string[]): Promise<string> {
    await this.#turnFiltersOff();
    const head = await this.#orEmptyTree("HEAD");
    return await this.run("diff-index", "--patch", ...DIFF_OPTIONS, head, ...options);
  }

  between(sides: string[], ...options: string[]): Promise<string> {
    return this.run("diff-tree", "--patch", ...DIFF_OPTIONS, ...options, ...sides, "--");
  }

  /** How a commit differs from a later one, or else from the work tree. */
  async diff(
    from: string,
    to: string | undefined,
    options: string[],
    paths: string[] = [],
  ): Promise<string> {
    const args = [...DIFF_OPTIONS, ...options, from];
    if (to) return await this.run("diff-tree", "-r", ...args, to, "--", ...paths);
    await (this.#filtersOff ??= this.#turnFiltersOff());
    return await this.run("diff-index", ...args, "--", ...paths);
  }

  async #orEmptyTree(revision: string): Promise<string> {
    return await this.commitOf(revision) ??
      (await this.run("hash-object", "-t", "tree", "--stdin")).trim();
  }

  /** Turns off each configured filter by name. Git runs filters on work tree files, and has no switch for all of them. */
  async #turnFiltersOff(): Promise<void> {
    const keys = (await this.run("config", "--list", "--name-only", "-z")).split("\0");
    for (const filter of new Set(keys.flatMap((key) => key.match(/^filter\..*\./s) ?? []))) {
      if (/[=\ufffd]/.test(filter)) {
        throw new Failure(`Git's setting ${filter}* names a program that cannot be turned off.`);
      }
      const blanks = ["clean=", "smudge=", "process=", "required=false"];
      this.#settings.push(...blanks.map((blank) => filter + blank));
    }
  }
}
