/** Works out which lines a request to read means, and makes an excerpt of them. */
import { Failure } from "../system/errors.ts";
import { type Excerpt, MAX_LINE_LENGTH } from "../system/excerpts.ts";
import { clip, count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";

/** A long line can be prose, so reading shows more of it than a search does. */
const MAX_READ_LINE_LENGTH = 5 * MAX_LINE_LENGTH;

export type ReadRequest = { path: string; start_line?: number; end_line?: number; part?: string };

/** The first and the last of some lines. */
export type Range = [first: number, last: number];

/** Returns a note, and warns with it, if any of the `lines` is too long to be shown whole. */
export function noteOnLongLines(path: string, lines: string[]): string[] {
  if (lines.every((line) => line.length <= MAX_READ_LINE_LENGTH)) return [];
  const note = `Long lines of ${path} are cut at the … mark. A search for a pattern shows more.`;
  warn(note);
  return [`[${note}]`];
}

/** What the request names of `ranges`, or of all `total` lines. It throws if that is nothing. */
export function requestedRanges(request: ReadRequest, total: number, ranges?: Range[]): number[][] {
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
