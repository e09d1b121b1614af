/** The rules of .gitignore files, and which rule wins. */
import { Failure } from "./errors.ts";
import { globSource } from "./glob.ts";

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

export class IgnoreRules {
  readonly #runs: Run[] = [];
  /** Many sets are empty or name only folders, and most paths are files. */
  #namesFiles = false;

  /** `folder` is the absolute path that the patterns in `text` are relative to. */
  constructor(
    text: string,
    readonly folder: string,
    readonly ignoreCase = false,
    source = "the settings",
  ) {
    const runs: { ignores: boolean; byName: string[]; byPath: string[] }[] = [];
    for (const line of text.split(/\r?\n|\r$/).map(trimUnescapedSpaces)) {
      if (!line || line.startsWith("#")) continue;
      if (line.length > MAX_PATTERN_LENGTH) {
        throw new Failure(
          `A pattern in ${source} is over ${MAX_PATTERN_LENGTH} characters. Shorten it.`,
        );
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

  /** Whether the last matching rule ignores the absolute `path`; undefined if none matches. */
  verdict(path: string, isFolder: boolean): boolean | undefined {
    if (!isFolder && !this.#namesFiles) return undefined;
    const relative = asBytes(path.slice(this.folder.length + 1));
    const subject = `${relative}/${isFolder ? FOLDER_MARK : ""}`;
    const name = subject.slice(relative.lastIndexOf("/") + 1);
    return this.#runs.find((run) => run.byName.test(name) || run.byPath.test(subject))?.ignores;
  }
}

/** Asks each set of rules in turn, the strongest first. */
export function verdictOf(
  rules: IgnoreRules[],
  path: string,
  isFolder: boolean,
): boolean | undefined {
  for (const set of rules) {
    const verdict = set.verdict(path, isFolder);
    if (verdict !== undefined) return verdict;
  }
}

function trimUnescapedSpaces(line: string): string {
  return line.replace(/(\\.)| +/gs, (found, escaped, at) => {
    return !escaped && at + found.length === line.length ? "" : found;
  });
}

/** Git matches bytes, so `?` does not match `é`. */
function asBytes(text: string): string {
  if (!/[\u0080-\uffff]/.test(text)) return text;
  return String.fromCharCode(...new TextEncoder().encode(text));
}
