/** Some lines of a file as an excerpt, with notes on what is left out and how to read on. */
import { Failure } from "../system/errors.ts";
import { type Evidence, type Excerpt, MAX_LINE_LENGTH } from "../system/excerpts.ts";
import { itemsThatFit, MAX_RESULT_BYTES, MAX_RESULT_LINES } from "../system/limits.ts";
import { clip, count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";

/** A long line can be prose, so reading shows more of it than a search does. */
const MAX_READ_LINE_LENGTH = 5 * MAX_LINE_LENGTH;

export type ReadRequest = { path: string; start_line?: number; end_line?: number; part?: string };

export interface ReadOptions {
  signal?: AbortSignal;
  /** Builds the hint for reading on from `line`. By default, it gives the arguments of `read_file`. */
  howToGoOn?: (line: number, part?: string) => string;
}

/** What fits of the lines that are asked for, in a `share` of one result. More is offered up to `end`. */
export function pageOfLines(
  lines: string[],
  { path, start_line, end_line, part }: ReadRequest,
  { howToGoOn = asArguments }: ReadOptions,
  { share = 1, end = lines.length } = {},
): Evidence {
  if (lines.length === 0) return { excerpts: [], notes: [`${path} is empty.`] };
  const first = start_line || 1;
  const wanted = end_line ?? Math.max(first, lines.length);
  if (first > Math.min(wanted, lines.length)) {
    const size = count(lines.length, "line");
    throw new Failure(`${path} has ${size}, so ${first}-${wanted} is not a range in it.`);
  }
  const rows = excerptOf(path, lines, first, Math.min(wanted, first + MAX_RESULT_LINES)).snippet
    .split("\n");
  const fitting = itemsThatFit(rows, share * MAX_RESULT_BYTES, share * MAX_RESULT_LINES);
  const last = first + Math.max(0, fitting.length - 1);
  const notes: string[] = [];
  if (lines.slice(first - 1, last).some((line) => line.length > MAX_READ_LINE_LENGTH)) {
    const note = `Long lines of ${path} are cut at the … mark. A search for a pattern shows more.`;
    warn(note);
    notes.push(`[${note}]`);
  }
  if (last < end) {
    notes.push(`[The file has ${lines.length} lines. For more, ${howToGoOn(last + 1, part)}.]`);
  }
  return { excerpts: [excerptOf(path, lines, first, last)], notes };
}

/** Lines `first` to `last` of a file's `lines`, as far as it has them. */
export function excerptOf(path: string, lines: string[], first: number, last: number): Excerpt {
  const shown = lines.slice(first - 1, last).map((line) => clip(line, MAX_READ_LINE_LENGTH));
  const snippet = shown.join("\n");
  const damage =
    "is not UTF-8 text, or was damaged: each \ufffd stands for bytes that are not shown.";
  if (snippet.includes("\ufffd")) warn(`${path} ${damage}`);
  return { path, start_line: first, end_line: first + shown.length - 1, snippet };
}

function asArguments(line: number, part?: string): string {
  return `use start_line=${line}${part ? ` and part=${part}` : ""}`;
}
