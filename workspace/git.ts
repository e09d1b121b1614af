/**
 * What git would ignore and what it tracks, read from its settings and its index. Git is not run
 * for this, since that needs a permission, and a repository's settings can make it start a program.
 */
import { attempt, Failure, messageOf, warn } from "./errors.ts";
import { globSource, IgnoreRules, verdictOf } from "./ignore.ts";
import {
  configFolder,
  dirname,
  env,
  granted,
  homeFolder,
  realPathOf,
  resolve,
  unlessAbsent,
} from "./system.ts";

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

const MAX_FILE_BYTES = 1_000_000;
const MAX_INCLUDE_DEPTH = 10;
/** A section's heading, an entry, or both. */
const LINE = /^\s*(?:\[([\w.-]+)(?:\s+"(.*?)")?\]\s*)?(?:([\w-]+)\s*(?:=(.*))?)?/;

/** The last value of each key, such as `core.excludesfile`. `own` is a worktree's git folder. */
function gitConfig(own: string, common: string): Map<string, string> {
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

function isTrue(value = ""): boolean {
  return /^(true|yes|on|1)$/i.test(value);
}

function withHome(path: string): string {
  return path.replace(/^~(?=\/)/, () => homeFolder() ?? "~");
}

/** Empty where there is no such file. To pass over one that exists would show what it hides. */
function readGitFile(path: string): string {
  const info = granted({ name: "read", path }) ? unlessAbsent(path, Deno.statSync) : undefined;
  if (!info?.isFile) return "";
  if (info.size > MAX_FILE_BYTES) {
    throw new Failure(`${path} is over 1 MB, so ibid cannot tell what git ignores. Shorten it.`);
  }
  return new TextDecoder().decode(unlessAbsent(path, Deno.readFileSync));
}

/** An entry starts with times, a mode and the like. Its hash, flags and path follow. */
const STAT_BYTES = 40;
const HAS_MORE_FLAGS = 0x4000;
/** Two bytes can count this far, so version 4 needs no more for a length. */
const MAX_PATH_BYTES = 16_384;

/** The tracked paths that start with `prefix`, and their folders. */
function trackedPaths(bytes: Uint8Array, hashBytes: number, prefix: string): Set<string> {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const decoder = new TextDecoder();
  const wordAt = (at: number): string => decoder.decode(bytes.subarray(at, at + 4));
  const version = wordAt(0) === "DIRC" ? view.getUint32(4) : 0;
  if (version < 2 || version > 4) throw new Failure("it is damaged, or of a newer git");

  const paths = new Set<string>();
  const name = new Uint8Array(MAX_PATH_BYTES);
  let length = 0;
  let entry = 12;
  for (let left = view.getUint32(8); left > 0; left--) {
    let at = entry + STAT_BYTES + hashBytes;
    at += view.getUint16(at) & HAS_MORE_FLAGS ? 4 : 2;
    // Version 4 says how many bytes to drop from the path before, and then what to add.
    let dropped = version === 4 ? bytes[at++] : length;
    if (version === 4 && dropped > 127) dropped = (dropped - 127) * 128 + bytes[at++];
    const end = bytes.indexOf(0, at);
    if (end < 0) throw new Failure("it is cut short");
    name.set(bytes.subarray(at, end), length - dropped);
    length += end - at - dropped;
    entry = version === 4 ? end + 1 : entry + ((end - entry + 8) & ~7);

    let path = decoder.decode(name.subarray(0, length));
    // The entries are sorted, so those with the prefix lie together.
    if (!path.startsWith(prefix) && paths.size > 0) return paths;
    while (path.startsWith(prefix) && path !== "" && !paths.has(path)) {
      paths.add(path);
      path = path.slice(0, Math.max(0, path.lastIndexOf("/")));
    }
  }
  if (wordAt(entry) === "link") throw new Failure("it is split, by core.splitIndex");
  return paths;
}
