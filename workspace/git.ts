/**
 * Finds the ignore files that git would obey. Git itself is never run, because a repository's
 * settings can make it start any program.
 */
import { attempt } from "./errors.ts";
import { IgnoreRules, isIgnored } from "./ignore.ts";
import { dirname, resolve } from "./paths.ts";
import { configFolder, granted, homeFolder } from "./permissions.ts";

const MAX_RULE_FILE_BYTES = 1_000_000;

/** The rules that hold throughout the repository whose top folder is `top`, strongest first. */
export function repositoryRules(top: string): IgnoreRules[] {
  // In a worktree or a submodule, .git is a file that says where the real folder is.
  const own = resolve(top, read(`${top}/.git`).match(/^gitdir: (.+)/)?.[1] ?? ".git");
  const common = resolve(own, read(`${own}/commondir`).trim());
  const [home, configs] = [homeFolder(), configFolder()];
  const config = [configs && `${configs}/git/config`, home && `${home}/.gitconfig`]
    .concat(`${common}/config`).map(read).join("\n");
  const named = coreSetting(config, "excludesfile")?.replace(/^~/, () => home ?? "~");
  const excludes = named ? resolve(top, named) : configs && `${configs}/git/ignore`;
  const ignoreCase = /^(true|yes|on|1)$/i.test(coreSetting(config, "ignorecase") ?? "");
  return [`${common}/info/exclude`, excludes]
    .map((file) => new IgnoreRules(read(file), top, ignoreCase));
}

/** Puts the .gitignore of `folder` ahead of the `outer` rules. Git follows no link to one. */
export function withGitignore(folder: string, outer: IgnoreRules[]): IgnoreRules[] {
  const file = `${folder}/.gitignore`;
  const text = read(file);
  if (!text || Deno.lstatSync(file).isSymlink) return outer;
  return [new IgnoreRules(text, folder, outer[0]?.ignoreCase), ...outer];
}

/** The rules that reach `folder` from above, when it lies inside a repository. */
export function inheritedRules(folder: string): IgnoreRules[] | undefined {
  const parent: string = dirname(folder);
  if (parent === folder || !granted({ name: "read", path: parent })) return undefined;
  const isTop = attempt(() => Deno.lstatSync(`${parent}/.git`));
  const outer = isTop ? repositoryRules(parent) : inheritedRules(parent);
  const rules = outer && withGitignore(parent, outer);
  // Someone who starts in an ignored folder wants to see it.
  return rules && !isIgnored(rules, folder, true) ? rules : undefined;
}

function coreSetting(config: string, key: string): string | undefined {
  const core = config.split(/^[ \t]*\[/m).filter((section) => /^core\]/i.test(section)).join("\n");
  const settings = core.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*"?([^"#;\\n]*)`, "gim"));
  return [...settings].at(-1)?.[1].trim();
}

function read(path: string | undefined): string {
  if (!path || !granted({ name: "read", path })) return "";
  const info = attempt(() => Deno.statSync(path));
  if (!info?.isFile || info.size > MAX_RULE_FILE_BYTES) return "";
  return new TextDecoder().decode(attempt(() => Deno.readFileSync(path)));
}
