/** Which ignore rules hold in a folder of a git repository. Git is not run to find out. */
import { attempt, Failure } from "./errors.ts";
import { IgnoreRules, verdictOf } from "./ignore.ts";
import { dirname, granted, unlessAbsent } from "./system.ts";

/** What git makes of one folder. */
export interface GitView {
  /** The strongest come first. */
  rules: IgnoreRules[];
  /** Whether an absolute path is a tracked file, or a folder that holds one. */
  tracks(path: string): boolean;
}

/** Gives the view from the `top` folder of a repository, for questions about what lies in `within`. */
export type RepositoryReader = (top: string, within: string) => GitView;

const MAX_FILE_BYTES = 1_000_000;
const NO_REPOSITORY: GitView = { rules: [], tracks: () => false };

/** A repository's own excludes. An extra may read git's settings and its index too. */
export function plainView(top: string): GitView {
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
export function inheritedView(root: string, read: RepositoryReader, folder = root): GitView {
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
  if (info.size > MAX_FILE_BYTES) {
    throw new Failure(`${path} is over 1 MB, so ibid cannot tell what git ignores. Shorten it.`);
  }
  return new TextDecoder().decode(unlessAbsent(path, Deno.readFileSync));
}
