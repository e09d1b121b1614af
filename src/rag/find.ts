/** Finds the lines that match a regular expression, under a time limit, since a model's pattern may never finish. */
import { attempt, Failure, messageOf, UsageError } from "../system/errors.ts";
import { type Excerpt, MAX_LINE_LENGTH } from "../system/excerpts.ts";
import { pause } from "../system/pause.ts";
import { clip, someOf, splitLines } from "../system/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { omissionsFor, type UnsearchedFile, warnOf } from "./omissions.ts";

const BATCH_CHARACTERS = 2_000_000;
/** The time limit of one run of the pattern. A line that exceeds it ends the search of its file. */
const SLICE_MS = 150;
/** Past either limit the whole search stops, since the pattern is slow on more than a few files. */
const MAX_SLOW_FILES = 20;
const MAX_SLICES = 60;

type File = { path: string; size: number };

/** Up to `limit` matching lines. Each file that could not be searched is named in a warning. */
export async function findLines(
  workspace: Workspace,
  pattern: string,
  files: File[],
  limit: number,
  signal?: AbortSignal,
): Promise<Excerpt[]> {
  const scan = new Scan(compile(pattern), limit);
  const unsearched: UnsearchedFile[] = [];
  for (const file of files) {
    if (scan.matches.length >= limit) break;
    try {
      const text = workspace.readListed(file);
      const mayMiss = text.includes("\ufffd") && /[^\0-\x7f]/.test(pattern);
      if (mayMiss) unsearched.push({ path: file.path, reason: "not UTF-8" });
      scan.add(file.path, text);
    } catch (error) {
      unsearched.push(...omissionsFor(file, error, workspace));
    }
    if (scan.waiting > BATCH_CHARACTERS) await scan.run(signal);
  }
  await scan.run(signal);
  if (scan.matches.length === 0 && scan.slowFiles.length > 0) throw scan.timedOut();
  const slow = scan.slowFiles.map((path) => ({ path, reason: "the pattern is too slow on it" }));
  warnOf([...unsearched, ...slow]);
  return scan.matches;
}

/** A JavaScript expression, and also the leading `(?i)` that models know from other languages. */
function compile(pattern: string): RegExp {
  const source = pattern.replace(/^\(\?i\)/, "");
  const flags = source === pattern ? "" : "i";
  try {
    // `\p{L}` needs the u flag, which refuses the spare backslashes that people write.
    return attempt(() => new RegExp(source, `${flags}u`)) ?? new RegExp(source, flags);
  } catch (error) {
    throw new UsageError(`${messageOf(error)}. Put \\ before a character that is meant literally.`);
  }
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

  constructor(readonly expression: RegExp, readonly limit: number) {}

  add(path: string, text: string): void {
    this.#files.push({ path, lines: splitLines(text) });
    this.waiting += text.length;
  }

  async run(signal?: AbortSignal): Promise<void> {
    // Run the match through `vm`, whose timeout is the only way to stop a regular expression.
    const { runInNewContext } = await import("node:vm");
    const context = { work: (): void => this.#matchLines() };
    for (let slices = 0; this.#file < this.#files.length; slices++) {
      const before = `${this.#file}:${this.#line}`;
      try {
        runInNewContext("work()", context, { timeout: SLICE_MS });
      } catch (error) {
        if (!/timed out/.test(String(error))) throw error;
      }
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
    const advice = "Avoid repeats like (a+)+.";
    return new Failure(`The search for ${this.expression} timed out${where}. ${advice}`);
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
