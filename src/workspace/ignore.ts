/** The rules of .gitignore files, and git's wildcards as expressions that no pattern can make slow. */
import { Failure, UsageError } from "../system/errors.ts";
import { dirname } from "../system/paths.ts";
import namedClasses from "./named_classes.json" with { type: "json" };

/** A longer pattern would overflow the expression compiler. */
const MAX_PATTERN_LENGTH = 1000;
const MAX_RUN_LENGTH = 100;
/** Ends the path of a folder, so that one expression can hold rules for files and for folders. */
const FOLDER_MARK = "\0";

/** Neighbouring rules that give the same verdict, tested at once for speed. */
interface Run {
  ignores: boolean;
  byName: RegExp;
  byPath: RegExp;
}

/** Whether a path is ignored, or undefined if no rule matches it. */
type Verdict = boolean | undefined;

export class IgnoreRules {
  readonly #runs: Run[] = [];
  /** Many sets are empty or name only folders, and most paths are files. */
  #namesFiles = false;

  /** `folder` is the absolute path that the patterns in `text` are relative to. */
  constructor(
    readonly text: string,
    readonly folder: string,
    readonly ignoreCase = false,
    file?: string,
  ) {
    const runs: { ignores: boolean; byName: string[]; byPath: string[] }[] = [];
    for (const line of text.split(/\r?\n|\r$/).map(trimUnescapedSpaces)) {
      if (!line || line.startsWith("#")) continue;
      if (line.length > MAX_PATTERN_LENGTH) {
        const excess = `is over ${MAX_PATTERN_LENGTH} characters`;
        throw new Failure(`A pattern in ${file ?? "the settings"} ${excess}. Shorten it.`);
      }
      const ignores = !line.startsWith("!");
      const pattern = asBytes(line).slice(ignores ? 0 : 1).replace(/\/$/, "");
      let run = runs.at(-1);
      if (run?.ignores !== ignores || run.byName.length + run.byPath.length >= MAX_RUN_LENGTH) {
        runs.push(run = { ignores, byName: [], byPath: [] });
      }
      this.#namesFiles ||= !line.endsWith("/");
      const kind = line.endsWith("/") ? FOLDER_MARK : `${FOLDER_MARK}?`;
      const expression = globSource(pattern.replace(/^\//, "")) + kind;
      (pattern.includes("/") ? run.byPath : run.byName).push(expression);
    }
    const compile = (sources: string[]): RegExp =>
      new RegExp(`^(?:${sources.join("|")})$`, ignoreCase ? "i" : "");
    for (const { ignores, byName, byPath } of runs.reverse()) {
      this.#runs.push({ ignores, byName: compile(byName), byPath: compile(byPath) });
    }
  }

  /** The last rule that matches the absolute `path` decides. */
  verdict(path: string, isFolder: boolean): Verdict {
    if (!isFolder && !this.#namesFiles) return undefined;
    const relative = asBytes(path.slice(this.folder.length + 1));
    const subject = `${relative}/${isFolder ? FOLDER_MARK : ""}`;
    const name = subject.slice(relative.lastIndexOf("/") + 1);
    return this.#runs.find((run) => run.byName.test(name) || run.byPath.test(subject))?.ignores;
  }

  /** These rules, less those that ignore the file at the absolute `path`. */
  without(path: string): IgnoreRules {
    const rulesOf = (text: string): IgnoreRules =>
      new IgnoreRules(text, this.folder, this.ignoreCase);
    const kept = this.text.split("\n").filter((line) => !rulesOf(line).verdict(path, false));
    return rulesOf(kept.join("\n"));
  }
}

/** Asks each set of rules in turn, the strongest first. */
export function verdictOf(rules: IgnoreRules[], path: string, isFolder: boolean): Verdict {
  for (const set of rules) {
    const verdict = set.verdict(path, isFolder);
    if (verdict !== undefined) return verdict;
  }
}

/** Whether the rules ignore an absolute path, or a folder that it lies in. */
export function isIgnoredWithin(rules: IgnoreRules[], path: string, isFolder: boolean): boolean {
  const above = rules.filter(({ folder }) => path.startsWith(`${folder}/`));
  if (above.length === 0) return false;
  return verdictOf(above, path, isFolder) || isIgnoredWithin(above, dirname(path), true);
}

function trimUnescapedSpaces(line: string): string {
  return line.replace(/(\\.)| +/gs, (found, escaped, at) => {
    return !escaped && at + found.length === line.length ? "" : found;
  });
}

/**
 * Git matches bytes, so `?` does not match `é`. A Mac may store that letter as `e` and an accent, and
 * git composes the two there. Doing so everywhere keeps a folder hidden when it is copied from a Mac.
 */
function asBytes(text: string): string {
  if (!/[\u0080-\uffff]/.test(text)) return text;
  return String.fromCharCode(...new TextEncoder().encode(text.normalize()));
}

const NOTHING = "[]";
/** A whole name of two or more stars, which stands for any number of folders. */
const GLOBSTAR = /(?<=^|\/)\*{2,}\//;
const MAX_CHOICES = 256;

/** What may stand in `[[:name:]]`. */
const NAMED_CLASSES = new Map(Object.entries(namedClasses));

/** The source of an expression that matches `pattern` against a path with a `/` added at its end. */
export function globSource(pattern: string): string {
  // A final `**` needs at least one more name; elsewhere it may stand for none.
  const whole = `${withCharactersTranslated(pattern)}/`.replace(/(^|\/)\*{2,}\/$/, "$&*/");
  const blocks = whole.split(GLOBSTAR).map((block) => {
    return block.replace(/[^/]+/g, (name) => joinAtWildcards(name.split("*"), "[^/]"));
  });
  return joinAtWildcards(blocks, "(?:[^/]+/)");
}

/** A test for the globs that people and models type: `*.ts`, `src/**`, `*.{c,h}`. */
export function globMatcher(glob: string): (path: string) => boolean {
  const sources = expandBraces(glob).map((choice) => {
    const pattern = choice.replace(/\/$/, "");
    return globSource(pattern.includes("/") ? pattern.replace(/^\.?\//, "") : `**/${pattern}`);
  });
  const expression = new RegExp(`^(?:${sources.join("|")})`, "i");
  return (path) => expression.test(`${path}/`);
}

function expandBraces(glob: string, room = MAX_CHOICES): string[] {
  const [braces, list = ""] = glob.match(/(?<!\\)\{([^{}]*)\}/) ?? [];
  if (!braces) return [glob];
  const choices = list.split(",");
  if (choices.length > room) throw new UsageError(`A glob may have ${MAX_CHOICES} choices.`);
  return choices.flatMap((choice) => {
    return expandBraces(glob.replace(braces, () => choice), room / choices.length);
  });
}

/**
 * Each wildcard but the last stops at the first place where the next piece fits. That loses no
 * match, and it leaves nothing to backtrack into, which `*a*a*a*a*b` would otherwise exploit.
 */
function joinAtWildcards([first, ...rest]: string[], unit: string): string {
  const last = rest.pop();
  const middle = rest.map((piece) => `(?:(?!${piece})${unit})*${piece}`).join("");
  return last === undefined ? first : `${first}${middle}${unit}*${last}`;
}

/**
 * Turns all but `*` and `/` into expressions for one character each. Those write a slash as `\x2f`,
 * so that the result can still be split at its stars and slashes.
 */
function withCharactersTranslated(pattern: string): string {
  let result = "";
  for (let at = 0; at < pattern.length; at++) {
    const char = pattern[at];
    if (char === "*") result += "*";
    else if (char === "?") result += "[^\\x2f]";
    else if (char === "\\") result += ++at < pattern.length ? literal(pattern[at]) : NOTHING;
    else if (char !== "[") result += literal(char);
    else {
      const { source, length } = characterClass(pattern.slice(at));
      result += source.replaceAll("/", "\\x2f");
      at += length - 1;
    }
  }
  return result;
}

/** Reads the `[…]` at the start of `text`. As in git, a malformed one matches nothing. */
function characterClass(text: string): { source: string; length: number } {
  const negated = text[1] === "!" || text[1] === "^";
  const member = /\[:([^\]]*):\]|\\?(.)(?:-(?!\])\\?(.))?/sy;
  member.lastIndex = negated ? 2 : 1;
  let members = "";
  for (let match; (match = member.exec(text));) {
    const [, name, from, to] = match;
    if (name !== undefined && !NAMED_CLASSES.has(name)) break;
    members += NAMED_CLASSES.get(name) ?? literal(from) + (to > from ? `-${literal(to)}` : "");
    if (text[member.lastIndex] === "]") {
      return { source: `(?!/)[${negated ? "^" : ""}${members}]`, length: member.lastIndex + 1 };
    }
  }
  return { source: NOTHING, length: text.length };
}

function literal(char: string): string {
  return /[\w/]/.test(char) ? char : `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
