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

/** The first and the last of some lines. */
export type Range = [first: number, last: number];

/** As much of the requested lines as fits one result. With `ranges`, only lines within them count. */
export function pageOfLines(
  lines: string[],
  request: ReadRequest,
  { howToGoOn = asArguments }: ReadOptions,
  ranges?: Range[],
): Evidence {
  const { path, part } = request;
  const wanted = requestedRanges(request, lines.length, ranges);
  const share = 1 / wanted.length;
  const notes: string[] = [];
  const excerpts = wanted.map(([first, end]) => {
    const { snippet } = excerptOf(path, lines, first, Math.min(end, first + MAX_RESULT_LINES));
    const fitting = itemsThatFit(
      snippet.split("\n"),
      share * MAX_RESULT_BYTES,
      share * MAX_RESULT_LINES,
    );
    const last = first + Math.max(0, fitting.length - 1);
    if (lines.slice(first - 1, last).some((line) => line.length > MAX_READ_LINE_LENGTH)) {
      const note =
        `Long lines of ${path} are cut at the … mark. A search for a pattern shows more.`;
      warn(note);
      notes.push(`[${note}]`);
    }
    if (last < (ranges ? end : lines.length)) {
      notes.push(`[The file has ${lines.length} lines. For more, ${howToGoOn(last + 1, part)}.]`);
    }
    return excerptOf(path, lines, first, last);
  });
  return { excerpts, notes };
}

/** What the request names of `ranges`, or of all `total` lines. It throws if that is nothing. */
function requestedRanges(request: ReadRequest, total: number, ranges?: Range[]): number[][] {
  const first = request.start_line || 1;
  const last = request.end_line ?? Math.max(first, total);
  const wanted = (ranges ?? [[1, total]])
    .map(([from, to]) => [Math.max(from, first), Math.min(to, last)])
    .filter(([from, to]) => from <= to);
  if (wanted.length > 0) return wanted;
  const listed = ranges?.map((range) => range.join("-"));
  const held = listed ? `lines ${listed} in that part` : count(total, "line");
  throw new Failure(`${request.path} has ${held}, so ${first}-${last} is not a range in it.`);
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
