/**
 * Sees what git sees: the user's global excludes, and tracked files that a rule would hide. Git is not
 * run for this, since that needs a permission, and a repository's settings can make it start a program.
 */
import { attempt, Failure, messageOf } from "../system/errors.ts";
import { dirname, resolve, unlessAbsent } from "../system/paths.ts";
import { configFolder, granted } from "../system/permissions.ts";
import { warn } from "../system/warnings.ts";
import { gitConfig, isTrue, readGitFile, withHome } from "./git_config.ts";
import { trackedPaths } from "./git_index.ts";
import { IgnoreRules, verdictOf } from "./ignore.ts";

/** What git makes of one folder. */
export interface GitView {
  /** The strongest come first. */
  rules: IgnoreRules[];
  /** Whether an absolute path is a tracked file, or a folder that holds one. */
  tracks(path: string): boolean;
}

const NO_REPOSITORY: GitView = { rules: [], tracks: () => false };

/** The view from the `top` folder of a repository, for questions about what lies in `within`. */
export function repositoryView(top: string, within: string): GitView {
  // In a worktree or a submodule, .git is a file that says where the real folder is.
  const own = resolve(top, readGitFile(`${top}/.git`).match(/^gitdir: (.+)/)?.[1] ?? ".git");
  const common = resolve(own, readGitFile(`${own}/commondir`).trim());
  const config = gitConfig(own, common);
  const files = [`${common}/info/exclude`];
  const named = config.get("core.excludesfile");
  if (named) {
    const path = resolve(top, withHome(named));
    if (!granted({ name: "read", path })) {
      throw new Failure(`Cannot read git's excludes. Run Deno with --allow-read=${path} too.`);
    }
    files.push(path);
  } else if (configFolder()) files.push(`${configFolder()}/git/ignore`);
  const ignoreCase = isTrue(config.get("core.ignorecase"));

  function readIndex(): Set<string> {
    const path = `${own}/index`;
    const hashBytes = config.get("extensions.objectformat") === "sha256" ? 32 : 20;
    try {
      if (!granted({ name: "read", path })) throw new Failure("--allow-read does not cover it");
      if (!unlessAbsent(path, Deno.statSync)?.isFile) return new Set();
      return trackedPaths(Deno.readFileSync(path), hashBytes, `${within}/`.slice(top.length + 1));
    } catch (error) {
      warn(`Tracked files may be left out, since ${path} was not read: ${messageOf(error)}.`);
      return new Set();
    }
  }
  let tracked: Set<string> | undefined;
  return {
    rules: files.map((file) => new IgnoreRules(readGitFile(file), top, ignoreCase, file)),
    tracks: (path) => (tracked ??= readIndex()).has(path.slice(top.length + 1)),
  };
}

/** Puts the .gitignore of `folder` ahead of the `outer` rules. Git follows no link to one. */
export function withGitignore(folder: string, outer: GitView): GitView {
  const file = `${folder}/.gitignore`;
  if (!unlessAbsent(file, Deno.lstatSync)?.isFile) return outer;
  const own = new IgnoreRules(readGitFile(file), folder, outer.rules[0]?.ignoreCase, file);
  return { ...outer, rules: [own, ...outer.rules] };
}

/** The view that reaches `root` from above, when it lies inside a repository. */
export function inheritedView(root: string, folder = root): GitView {
  const parent = dirname(folder);
  if (folder === root && attempt(() => Deno.lstatSync(`${root}/.git`))) return NO_REPOSITORY;
  if (parent === folder || !granted({ name: "read", path: parent })) return NO_REPOSITORY;
  const isTop = attempt(() => Deno.lstatSync(`${parent}/.git`));
  const outer = isTop ? repositoryView(parent, root) : inheritedView(root, parent);
  if (outer.rules.length === 0) return outer;
  const view = withGitignore(parent, outer);
  // Someone who starts in an ignored folder wants to see it.
  return verdictOf(view.rules, folder, true) ? { ...view, rules: [] } : view;
}
