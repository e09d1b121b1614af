/** Replaces text in a file's text. A model writes `\n` and no byte-order mark, whatever the file has. */
import { Failure } from "../system/errors.ts";
import { sharedEnds } from "./diff.ts";
import { manyMatches, noMatch } from "./mismatch.ts";

const MAX_PLACES = 500;

export type Replacement = { path: string; old: string; new: string; all?: boolean };

/**
 * `text` with `old` replaced, and the first and last line of each place where it stood. Unless `all`
 * is set, there must be one place. An empty `old` stands for a file that is not there yet.
 */
export function replace(
  text: string | undefined,
  { path, old, new: by, all }: Replacement,
): { text: string; places: [number, number][] } {
  if (!text && !old) return { text: by, places: [] };
  if (text === undefined) {
    throw new Failure(`${path} does not exist. To create it, leave old empty.`);
  }
  if (!old) throw new Failure(`${path} exists, so old must be text that is in it.`);
  const flat = withLf(text);
  const wanted = withLf(old);
  const start = flat.indexOf(wanted);
  if (start < 0) throw noMatch(path, flat, wanted);
  if (!all && flat.includes(wanted, start + 1)) throw manyMatches(path, flat, wanted);
  const gaps = flat.split(wanted).slice(0, -1);
  if (gaps.length > MAX_PLACES) {
    throw new Failure(`old matches ${gaps.length} places in ${path}. The limit is ${MAX_PLACES}.`);
  }

  const breaksIn = (piece: string): number => piece.split("\n").length - 1;
  const places: [number, number][] = [];
  const starts: number[] = [];
  let line = 1;
  let offset = 0;
  for (const gap of gaps) {
    line += breaksIn(gap);
    places.push([line, line + breaksIn(wanted.slice(0, -1))]);
    starts.push(offset + gap.length);
    line += breaksIn(wanted);
    offset += gap.length + wanted.length;
  }
  // From the last place to the first, so that each leaves the offsets before it as they were.
  return { text: starts.reduceRight((edited, at) => splice(edited, at, wanted, by), text), places };
}

/** Replaces `old` at `start`, both as in `withLf(text)`. Text that `old` and `by` share keeps its line endings. */
export function splice(text: string, start: number, old: string, by: string): string {
  const flatBy = text.includes("\r\n") ? withLf(by) : by;
  const { head, tail } = sharedEnds(old, flatBy);
  const from = offsetIn(text, start + head);
  const to = offsetIn(text, start + old.length - tail);
  // A line that stays keeps its ending. A new one ends as the line does on which the change starts.
  const lineEnd = text.includes("\n", from) ? text.indexOf("\n", from) : text.lastIndexOf("\n");
  const ending = text[lineEnd - 1] === "\r" ? "\r\n" : "\n";
  const oldLines = Map.groupBy(text.slice(from, to).split(/(?<=\n)/).reverse(), withLf);
  const middle = flatBy.slice(head, flatBy.length - tail).split(/(?<=\n)/)
    .map((line) => oldLines.get(line)?.pop() ?? line.replace("\n", ending)).join("");
  return text.slice(0, from) + middle + text.slice(to);
}

export function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** Where an offset into `withLf(text)` lies in `text`. */
function offsetIn(text: string, offset: number): number {
  for (let at = text.indexOf("\r\n"); at >= 0 && at < offset; at = text.indexOf("\r\n", at + 2)) {
    offset++;
  }
  return offset;
}
