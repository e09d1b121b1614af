import { type Excerpt, MAX_LINE_LENGTH } from "../rag/excerpt.ts";
import { omissionOf } from "../rag/update.ts";
import { attempt, Failure, messageOf, pause, UsageError } from "../workspace/errors.ts";
import { clip, splitLines } from "../workspace/text.ts";
import type { FileEntry } from "../workspace/walk.ts";
import { someOf, warn } from "../workspace/warnings.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { formatLine, truncated } from "./format.ts";
import { pathMatcher } from "./list.ts";
import type { Tool } from "./tool.ts";

const MAX_MATCHES = 100;
const BATCH_CHARACTERS = 2_000_000;
/** A line that takes a whole slice ends the search of its file. */
const SLICE_MS = 150;
/** Past either of these, the pattern is at fault, and not some file. */
const MAX_SLOW_FILES = 20;
const MAX_SLICES = 60;

export const grep: Tool<{ pattern: string; glob?: string }> = {
  name: "grep",
  description: "Find the lines that match a regular expression, in files that match glob.",
  parameters: { pattern: { type: "string" }, glob: { type: "string", optional: true } },
  async run({ pattern, glob }, { index, signal }): Promise<string> {
    const options = { limit: MAX_MATCHES + 1, glob, signal };
    const matches = await findLines(index.workspace, compile(pattern), options);
    if (matches.length === 0) return "No lines match. To ignore case, start with (?i).";
    const rows = matches.map(({ path, start_line, snippet }) => {
      return formatLine({ path, line: start_line, text: snippet });
    });
    const describeRest = (): string =>
      `There are more matches of ${clip(pattern, 60)}. Narrow the pattern, or give a glob.`;
    return truncated(rows, describeRest, { lines: MAX_MATCHES }).join("\n");
  },
};

/** A JavaScript expression, and also the leading `(?i)` that models know from other languages. */
export function compile(pattern: string): RegExp {
  const [source, flags] = pattern.startsWith("(?i)") ? [pattern.slice(4), "i"] : [pattern, ""];
  try {
    // `\p{L}` needs the u flag, which refuses the spare backslashes that people write.
    return attempt(() => new RegExp(source, `${flags}u`)) ?? new RegExp(source, flags);
  } catch (error) {
    throw new UsageError(`${messageOf(error)}. Put \\ before a character that is meant literally.`);
  }
}

/** Up to `limit` matching lines. Each file that could not be searched is named in a warning. */
export async function findLines(
  workspace: Workspace,
  expression: RegExp,
  { limit, glob, signal }: { limit: number; glob?: string; signal?: AbortSignal },
): Promise<Excerpt[]> {
  const scan = await Scan.of(expression, limit);
  const unsearched: string[] = [];
  for (const file of filesMatching(workspace, glob)) {
    if (scan.matches.length >= limit) break;
    try {
      const text = workspace.readListed(file);
      if (text.includes("\ufffd") && /[^\0-\x7f]/.test(expression.source)) {
        unsearched.push(`${file.path} (not UTF-8)`);
      }
      scan.add(file.path, text);
    } catch (error) {
      const reason = omissionOf(file, error, workspace);
      if (reason) unsearched.push(`${file.path} (${reason})`);
    }
    if (scan.waiting > BATCH_CHARACTERS) await scan.run(signal);
  }
  await scan.run(signal);
  if (scan.matches.length === 0 && scan.slowFiles.length > 0) throw scan.timedOut();
  unsearched.push(...scan.slowFiles.map((path) => `${path} (the pattern is too slow on it)`));
  if (unsearched.length > 0) warn(`Not searched: ${someOf(unsearched)}.`);
  return scan.matches;
}

/** An ignored file is searched if it is named. */
function filesMatching(workspace: Workspace, glob?: string): Pick<FileEntry, "path" | "size">[] {
  const isWanted = pathMatcher(workspace, glob);
  const files = workspace.list().filter(({ path }) => isWanted(path));
  if (files.length > 0 || !glob) return files;
  if (workspace.has(glob) && !workspace.isFolder(glob)) {
    const { path, info } = workspace.file(glob);
    return [{ path, size: info.size }];
  }
  warn(`No file matches ${glob}. An ignored file is searched only if its whole path is given.`);
  return [];
}

/** Matches lines in short slices of time, so that a runaway pattern holds nothing else up. */
class Scan {
  readonly matches: Excerpt[] = [];
  readonly slowFiles: string[] = [];
  /** How many characters have been added and not yet searched. */
  waiting = 0;
  #files: { path: string; lines: string[] }[] = [];
  #file = 0;
  #line = 0;

  constructor(
    readonly expression: RegExp,
    readonly limit: number,
    readonly withinSlice: (work: () => void) => void,
  ) {}

  static async of(expression: RegExp, limit: number): Promise<Scan> {
    // Only the engine can stop a runaway expression, and `vm` is the way to ask it to.
    const { createContext, runInContext } = await import("node:vm");
    const context = createContext({});
    return new Scan(expression, limit, (work) => {
      context.work = work;
      attempt(() => runInContext("work()", context, { timeout: SLICE_MS }));
    });
  }

  add(path: string, text: string): void {
    this.#files.push({ path, lines: splitLines(text) });
    this.waiting += text.length;
  }

  async run(signal?: AbortSignal): Promise<void> {
    for (let slices = 0; this.#file < this.#files.length; slices++) {
      const before = `${this.#file}:${this.#line}`;
      this.withinSlice(() => this.#matchLines());
      if (before === `${this.#file}:${this.#line}`) {
        this.slowFiles.push(this.#files[this.#file++].path);
        this.#line = 0;
      }
      if (this.slowFiles.length > MAX_SLOW_FILES || slices > MAX_SLICES) throw this.timedOut();
      await pause(signal);
    }
    this.#files = [];
    this.#file = this.waiting = 0;
  }

  timedOut(): Failure {
    const where = this.slowFiles.length > 0 ? ` in ${someOf(this.slowFiles)}` : "";
    return new Failure(
      `The search for ${this.expression} timed out${where}. Avoid repeats like (a+)+.`,
    );
  }

  #matchLines(): void {
    for (; this.#file < this.#files.length; this.#file++, this.#line = 0) {
      const { path, lines } = this.#files[this.#file];
      for (; this.#line < lines.length && this.matches.length < this.limit; this.#line++) {
        const found = lines[this.#line].search(this.expression);
        const line = this.#line + 1;
        // A slice may have ended just after this line was noted.
        const last = this.matches.at(-1);
        if (found < 0 || (last?.path === path && last.start_line === line)) continue;
        const snippet = clip(lines[this.#line], MAX_LINE_LENGTH, found);
        this.matches.push({ path, start_line: line, end_line: line, snippet });
      }
    }
  }
}
