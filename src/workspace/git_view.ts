/**
 * Sees what git sees: the user's global excludes, and tracked files that a rule would hide. Git is not
 * run for this, since that needs a permission, and a repository's settings can make it start a program.
 */
import { attempt, Failure, messageOf } from "../system/errors.ts";
import { dirname, resolve, unlessAbsent } from "../system/paths.ts";
import { configFolder, granted } from "../system/permissions.ts";
import { warn } from "../system/warnings.ts";
import { isTrue, readGitFile, withHome } from "./git_config.ts";
import { trackedPaths } from "./git_index.ts";
import { IgnoreRules, isIgnoredWithin, verdictOf } from "./ignore.ts";
import { Repository } from "./repository.ts";

/** The ignore rules and the tracked files that hold in one folder. */
export interface GitView {
  /** The strongest come first. */
  rules: IgnoreRules[];
  /** Whether an absolute path is a tracked file, or a folder that holds one. */
  tracks(path: string): boolean;
}

const NO_REPOSITORY: GitView = { rules: [], tracks: () => false };
/** No rule spells this name, so a rule that matches it matches every name, as `vendor/*` does. */
const ANY_NAME = "\x01".repeat(20);

/** The view from the `top` folder of a repository, for questions about what lies in `within`. */
export function repositoryView(top: string, within: string): GitView {
  const repository = new Repository(top);
  const { own, common } = repository;
  const config = repository.config();
  const files = [`${common}/info/exclude`, ...excludesFile(top, config.get("core.excludesfile"))];
  const ignoreCase = isTrue(config.get("core.ignorecase"));

  const inIndex = (path: string): string => path.slice(top.length + 1).normalize();
  function readIndex(): Set<string> {
    const path = `${own}/index`;
    const hashBytes = config.get("extensions.objectformat") === "sha256" ? 32 : 20;
    try {
      if (!granted({ name: "read", path })) throw new Failure("--allow-read does not cover it");
      if (!unlessAbsent(path, Deno.statSync)?.isFile) return new Set();
      return trackedPaths(Deno.readFileSync(path), hashBytes, inIndex(`${within}/`));
    } catch (error) {
      warn(`Tracked files may be left out, since ${path} was not read: ${messageOf(error)}.`);
      return new Set();
    }
  }
  let tracked: Set<string> | undefined;
  return {
    rules: files.map((file) => new IgnoreRules(readGitFile(file), top, ignoreCase, file)),
    tracks: (path) => (tracked ??= readIndex()).has(inIndex(path)),
  };
}

/** The user's own excludes: the file that the setting names, or else the default one, if any. */
function excludesFile(top: string, setting?: string): string[] {
  if (!setting) return configFolder() ? [`${configFolder()}/git/ignore`] : [];
  const named = setting.replace(/^:\(optional\)/, "");
  const path = resolve(top, withHome(named));
  if (!granted({ name: "read", path })) {
    throw new Failure(`Cannot read git's excludes. Run Deno with --allow-read=${path} too.`);
  }
  const isOptional = named !== setting;
  return isOptional && !unlessAbsent(path, Deno.statSync) ? excludesFile(top) : [path];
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

/**
 * Whether git ignores a file in a folder that is not walked. All three paths are absolute. If git
 * ignores that whole folder, only a rule for the file itself counts: a project's `lib/` is not meant
 * for `node_modules/pad/lib/`, but its `local_settings.py` is meant for every copy.
 */
export function isIgnoredInSkipped(root: string, skipped: string, file: string): boolean {
  const folder = dirname(file);
  const { rules, tracks } = viewIn(root, folder);
  const isIgnored = isIgnoredWithin(rules, `${skipped}/${ANY_NAME}`, true)
    ? verdictOf(rules.map((set) => set.without(`${folder}/${ANY_NAME}`)), file, false)
    : isIgnoredWithin(rules, file, false);
  return Boolean(isIgnored) && !tracks(file);
}

/** The view that a walk from `root` would have in `folder`. */
function viewIn(root: string, folder: string): GitView {
  const isTop = attempt(() => Deno.lstatSync(`${folder}/.git`));
  if (isTop) return withGitignore(folder, repositoryView(folder, folder));
  const outer = folder === root ? inheritedView(root) : viewIn(root, dirname(folder));
  return withGitignore(folder, outer);
}
