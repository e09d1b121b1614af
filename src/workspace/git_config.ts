/** Reads git's settings, with their includes, as git would. */
import { Failure } from "../system/errors.ts";
import { dirname, realPathOf, resolve, unlessAbsent } from "../system/paths.ts";
import { configFolder, env, granted, homeFolder } from "../system/permissions.ts";
import { globSource } from "./ignore.ts";

const MAX_INCLUDE_DEPTH = 10;
const MAX_GIT_FILE_BYTES = 1_000_000;
/** A backslash continues a value on the next line, and quotes protect `#` and `;`. */
const VALUE = String.raw`(?:\\[^]|"(?:\\[^]|[^"\\])*"|[^#;\n])*`;
const HEADING = String.raw`\[([\w.-]+)(?:\s+"(.*?)")?\]`;
const COMMENT_HEADING_OR_ENTRY = new RegExp(
  `[#;].*|${HEADING}|([\\w-]+)[ \t]*(?:=(${VALUE}))?`,
  "g",
);
/** In a reftable: the type, which is `#` for a branch, the name, a counter, and the target's length. */
const HEAD_RECORD = /\0([!#])HEAD[\x80-\xff]*[^][^]/;

type Entry = [key: string, value: string];

/** The last value of each key, such as `core.excludesfile`. `own` is a worktree's git folder. */
export function gitConfig(own: string, common: string): Map<string, string> {
  const values = new Map<string, string>();
  function load(file: string, depth: number, entries = entriesOf(file)): void {
    if (depth > MAX_INCLUDE_DEPTH) throw new Failure(`${file} includes itself. Correct it.`);
    for (const [key, value] of entries) {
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
  load(`${common}/config`, 0, entriesInEnvironment());
  return values;
}

export function entriesOf(file: string): Entry[] {
  const entries: Entry[] = [];
  let section = "";
  const text = readGitFile(file).replaceAll("\r\n", "\n");
  for (const match of text.matchAll(COMMENT_HEADING_OR_ENTRY)) {
    const [, name, subsection, key, written = "true"] = match;
    if (name) section = name.toLowerCase() + (subsection ? `.${subsection}` : "");
    const value = written.trim().replace(/\\\n|\\(.)|"/g, "$1");
    if (key) entries.push([`${section}.${key.toLowerCase()}`, value]);
  }
  return entries;
}

function entriesInEnvironment(): Entry[] {
  const entries: Entry[] = [];
  for (let at = 0; at < Number(env("GIT_CONFIG_COUNT")); at++) {
    const key = env(`GIT_CONFIG_KEY_${at}`);
    if (!key) break;
    // The middle of a key, such as the condition of an include, keeps its case.
    const lowered = key.replace(/^[^.]*|[^.]*$/g, (part) => part.toLowerCase());
    entries.push([lowered, env(`GIT_CONFIG_VALUE_${at}`) ?? ""]);
  }
  return entries;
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
    subjects = [branchOf(own)];
  } else if (kind === "hasconfig:remote.*.url") {
    const urls = entriesOf(`${common}/config`).filter(([key]) => /^remote\..*\.url$/.test(key));
    subjects = urls.map(([, url]) => url.replace(/^\//, ""));
  }
  const source = globSource(pattern.replace(/^\//, ""));
  const expression = new RegExp(`^${source}$`, kind === "gitdir/i" ? "i" : "");
  return subjects.some((subject) => expression.test(`${subject}/`));
}

/** The branch that is checked out, or an empty string. */
function branchOf(own: string): string {
  for (const table of readGitFile(`${own}/reftable/tables.list`).match(/.+/g)?.reverse() ?? []) {
    const bytes = unlessAbsent(`${own}/reftable/${table}`, Deno.readFileSync) ?? new Uint8Array();
    // Records are sorted by name, so that of HEAD is among the first.
    const start = String.fromCharCode(...bytes.subarray(0, 4096));
    const record = start.match(HEAD_RECORD);
    if (!record) continue;
    const at = record.index! + record[0].length;
    const target = new TextDecoder().decode(bytes.subarray(at, at + bytes[at - 1]));
    return record[1] === "#" ? target.replace("refs/heads/", "") : "";
  }
  return readGitFile(`${own}/HEAD`).trim().replace("ref: refs/heads/", "");
}

export function isTrue(value = ""): boolean {
  return /^(true|yes|on|1)$/i.test(value);
}

export function withHome(path: string): string {
  return path.replace(/^~(?=\/)/, () => homeFolder() ?? "~");
}

/** Returns "" if there is no such file. An unreadable one is an error, since skipping it would show the files that it hides. */
export function readGitFile(path: string): string {
  const info = granted({ name: "read", path }) ? unlessAbsent(path, Deno.statSync) : undefined;
  if (!info?.isFile) return "";
  if (info.size > MAX_GIT_FILE_BYTES) {
    throw new Failure(`${path} is over 1 MB, so ibid cannot tell what git ignores. Shorten it.`);
  }
  return new TextDecoder().decode(unlessAbsent(path, Deno.readFileSync));
}
