/** The shape of a git repository, as its files tell it. Git is not run, since that needs a permission. */
import { attempt } from "../system/errors.ts";
import { dirname, realPathOf, repositoryAround, resolve } from "../system/paths.ts";
import { entriesOf, gitConfig, isTrue, readGitFile } from "./git_config.ts";

export class Repository {
  /** The git folder of this work tree. */
  readonly own: string;
  /** The git folder that all worktrees of the repository share. */
  readonly common: string;

  constructor(readonly top: string) {
    // In a worktree or a submodule, .git is a file that says where the real folder is.
    this.own = resolve(top, readGitFile(`${top}/.git`).match(/^gitdir: (.+)/)?.[1] ?? ".git");
    this.common = resolve(this.own, readGitFile(`${this.own}/commondir`).trim());
  }

  /** The innermost repository that holds an absolute path. */
  static around(path: string): Repository | undefined {
    const top = repositoryAround(path);
    return top ? new Repository(top) : undefined;
  }

  config(): Map<string, string> {
    return gitConfig(this.own, this.common);
  }

  /** Whether the clone lacks the older commits. */
  isShallow(): boolean {
    return attempt(() => Deno.statSync(`${this.common}/shallow`).isFile) ?? false;
  }

  /** Whether an absolute path is where a submodule belongs, checked out or not. */
  hasSubmodule(folder: string): boolean {
    return entriesOf(`${this.top}/.gitmodules`).some(([key, path]) =>
      /^submodule\..*\.path$/.test(key) && resolve(this.top, path) === folder
    );
  }

  /** Whether this is a second checkout of the repository that it lies in. */
  isInnerWorktree(): boolean {
    const outer = Repository.around(dirname(this.top));
    const common = realPathOf(this.common);
    if (!outer || !common || common !== realPathOf(outer.common)) return false;
    // A bare repository has no files but those of its worktrees.
    return outer.own !== outer.common || !isTrue(outer.config().get("core.bare"));
  }
}
