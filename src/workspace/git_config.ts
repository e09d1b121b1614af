/** Reads git's settings, with their includes, as git would. */
import { Failure } from "../system/errors.ts";
import { dirname, realPathOf, resolve, unlessAbsent } from "../system/paths.ts";
import { configFolder, env, granted, homeFolder } from "../system/permissions.ts";
import { globSource } from "./ignore.ts";

const MAX_INCLUDE_DEPTH = 10;
const MAX_GIT_FILE_BYTES = 1_000_000;
/** A section's heading, an entry, or both. */
const LINE = /^\s*(?:\[([\w.-]+)(?:\s+"(.*?)")?\]\s*)?(?:([\w-]+)\s*(?:=(.*))?)?/;

/** The last value of each key, such as `core.excludesfile`. `own` is a worktree's git folder. */
export function gitConfig(own: string, common: string): Map<string, string> {
  const values = new Map<string, string>();
  function load(file: string, depth: number): void {
    if (depth > MAX_INCLUDE_DEPTH) throw new Failure(`${file} includes itself. Correct it.`);
    for (const [key, value] of entriesOf(file)) {
      values.set(key, value);
      const condition = key.match(/^includeif\.(.*)\.path$/)?.[1];
      if (key === "include.path" || (condition && holds(condition, file, own, common))) {
        load(resolve(dirname(file), withHome(value)), depth + 1);
      }
    }
  }
  const system = env("GIT_CONFIG_SYSTEM") ?? "/etc/gitconfig";
  if (!isTrue(env("GIT_CONFIG_NOSYSTEM"))) load(system, 0);
  const global = env("GIT_CONFIG_GLOBAL");
  if (global) load(global, 0);
  if (!global && configFolder()) load(`${configFolder()}/git/config`, 0);
  if (!global && homeFolder()) load(`${homeFolder()}/.gitconfig`, 0);
  load(`${common}/config`, 0);
  if (isTrue(values.get("extensions.worktreeconfig"))) load(`${own}/config.worktree`, 0);
  return values;
}

function* entriesOf(file: string): Generator<[string, string]> {
  let section = "";
  for (const line of readGitFile(file).replace(/\\\r?\n/g, "").split(/\r?\n/)) {
    const [, name, subsection, key, written = "true"] = line.match(LINE) ?? [];
    if (name) section = name.toLowerCase() + (subsection ? `.${subsection}` : "");
    const [value = ""] = written.match(/^(?:\\.|"(?:\\.|[^"\\])*"|[^#;])*/) ?? [];
    if (key) yield [`${section}.${key.toLowerCase()}`, value.trim().replace(/\\(.)|"/g, "$1")];
  }
}

/** Whether the condition of an `[includeIf]` in `file` is met. */
function holds(condition: string, file: string, own: string, common: string): boolean {
  const [, kind, written = ""] = condition.match(/^(hasconfig:remote\.\*\.url|[^:]*):(.*)/) ?? [];
  let pattern = written.replace(/\/$/, "/**");
  let subjects: string[] = [];
  if (kind === "gitdir" || kind === "gitdir/i") {
    pattern = withHome(pattern).replace(/^\.(?=\/)/, () => dirname(file));
    if (!/^(\w:)?\//.test(pattern)) pattern = `**/${pattern}`;
    subjects = [own, realPathOf(own) ?? own].map((folder) => folder.replace(/^\//, ""));
  } else if (kind === "onbranch") {
    subjects = [readGitFile(`${own}/HEAD`).trim().replace("ref: refs/heads/", "")];
  } else if (kind === "hasconfig:remote.*.url") {
    const urls = entriesOf(`${common}/config`).filter(([key]) => /^remote\..*\.url$/.test(key));
    subjects = [...urls].map(([, url]) => url.replace(/^\//, ""));
  }
  const source = globSource(pattern.replace(/^\//, ""));
  const expression = new RegExp(`^${source}$`, kind === "gitdir/i" ? "i" : "");
  return subjects.some((subject) => expression.test(`${subject}/`));
}

export function isTrue(value = ""): boolean {
  return /^(true|yes|on|1)$/i.test(value);
}

export function withHome(path: string): string {
  return path.replace(/^~(?=\/)/, () => homeFolder() ?? "~");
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
