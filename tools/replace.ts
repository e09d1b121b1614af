/** Replaces text in a file's text. A model writes `\n` and no byte-order mark, whatever the file has. */
import { MAX_LINE_LENGTH } from "../rag/excerpt.ts";
import { Failure } from "../workspace/errors.ts";
import { nearest } from "../workspace/nearest.ts";
import { clip, splitLines } from "../workspace/text.ts";
import { formatExcerpt } from "./format.ts";

const MARK = "\ufeff";
const MAX_PLACES_SHOWN = 5;
const MAX_LINES_SHOWN = 12;
/** A closing brace matches anywhere. */
const MIN_TELLING_LENGTH = 3;

/** `text` with its one `old` replaced. An empty `old` stands for a file that is not there yet. */
export function replaceOnce(
  path: string,
  text: string | undefined,
  old: string,
  by: string,
): string {
  if (!text && !old) return by;
  if (text === undefined) {
    throw new Failure(`${path} does not exist. To create it, leave old empty.`);
  }
  if (!old) throw new Failure(`${path} exists, so old must be text that is in it.`);
  const [flat, wanted] = [withLf(text), withLf(old)];
  const start = flat.indexOf(wanted);
  if (start < 0) throw noMatch(path, flat, wanted);
  if (flat.includes(wanted, start + 1)) throw manyMatches(path, flat, wanted);
  return splice(text, start, wanted, by);
}

export function replaceAll(text: string | undefined, by: string): string {
  if (!text) return by;
  const start = Number(text.startsWith(MARK) && !by.startsWith(MARK));
  return splice(text, start, withLf(text).slice(start), by);
}

/** `start` and `old` are as in `withLf(text)`. What `old` and `by` share keeps its own bytes. */
function splice(text: string, start: number, old: string, by: string): string {
  const flatBy = text.includes("\r\n") ? withLf(by) : by;
  const most = Math.min(old.length, flatBy.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === flatBy[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === flatBy.at(-1 - tail)) tail++;
  const [from, to] = [start + head, start + old.length - tail].map((at) => offsetIn(text, at));
  // A line that stays keeps its ending. A new one ends as the line does on which the change starts.
  const lineEnd = text.includes("\n", from) ? text.indexOf("\n", from) : text.lastIndexOf("\n");
  const ending = text[lineEnd - 1] === "\r" ? "\r\n" : "\n";
  const oldLines = Map.groupBy(text.slice(from, to).split(/(?<=\n)/).reverse(), withLf);
  const middle = flatBy.slice(head, flatBy.length - tail).split(/(?<=\n)/)
    .map((line) => oldLines.get(line)?.pop() ?? line.replace("\n", ending)).join("");
  return text.slice(0, from) + middle + text.slice(to);
}

function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

/** Where an offset into `withLf(text)` lies in `text`. */
function offsetIn(text: string, offset: number): number {
  for (let at = text.indexOf("\r\n"); at >= 0 && at < offset; at = text.indexOf("\r\n", at + 2)) {
    offset++;
  }
  return offset;
}

function noMatch(path: string, text: string, wanted: string): Failure {
  const lines = splitLines(text.replace(MARK, ""));
  const wantedLines = wanted.split("\n").slice(0, MAX_LINES_SHOWN).map((line) => line.trim());
  const at = likeliestStart(lines.map((line) => line.trim()), wantedLines);
  const size = Math.min(wantedLines.length + 2, MAX_LINES_SHOWN);
  return new Failure(
    `old is not in ${path}. Copy it exactly, with its indent and no line numbers. Nearest:\n` +
      excerptAt(path, lines, Math.max(0, at - 1), size),
  );
}

/** Where most of the `wanted` lines stand as they are, or else where the longest nearly does. */
function likeliestStart(lines: string[], wanted: string[]): number {
  const equal = lines.map((_, start) => {
    return wanted.reduce(
      (sum, line, at) => sum + (lines[start + at] === line ? line.length : 0),
      0,
    );
  });
  const most = equal.reduce((a, b) => Math.max(a, b), 0);
  if (most > MIN_TELLING_LENGTH) return equal.indexOf(most);
  const longest = wanted.reduce((a, b) => b.length > a.length ? b : a);
  // Cut to length, so that a comment after the code does not count against its line.
  const starts = lines.map((line) => line.slice(0, longest.length).replaceAll("/", " "));
  return starts.indexOf(nearest(longest.replaceAll("/", " "), starts, 1)[0]) -
    wanted.indexOf(longest);
}

function manyMatches(path: string, text: string, wanted: string): Failure {
  const starts: number[] = [];
  for (let at = -1; (at = text.indexOf(wanted, at + 1)) >= 0 && starts.length < 1000;) {
    starts.push(at);
  }
  const lines = splitLines(text.replace(MARK, ""));
  const places = starts.slice(0, MAX_PLACES_SHOWN).map((at) =>
    text.slice(0, at).split("\n").length
  );
  const total = starts.length < 1000 ? starts.length : "1000 or more";
  const listed = places.join(", ");
  return new Failure([
    `old matches ${total} places in ${path}, at lines ${listed}. Add the lines around one.`,
    ...places.map((line) => excerptAt(path, lines, Math.max(0, line - 2), 3)),
  ].join("\n"));
}

/** `first` counts from 0. */
export function excerptAt(path: string, lines: string[], first: number, size: number): string {
  const shown = lines.slice(first, first + size).map((line) => clip(line, MAX_LINE_LENGTH));
  if (shown.length === 0) return `${path} has no lines there.`;
  const range = { start_line: first + 1, end_line: first + shown.length };
  return formatExcerpt({ path, ...range, snippet: shown.join("\n") });
}
