/**
 * Replaces text in a file's text, and shows the change as a diff that `git apply` takes. A model
 * writes `\n` and no byte-order mark, whatever the file has.
 */
import { Failure } from "../workspace/errors.ts";
import { clip, MAX_LINE_LENGTH, nearest, splitLines } from "../workspace/text.ts";
import { formatExcerpt } from "./format.ts";

const MARK = "\ufeff";
const MAX_PLACES = 500;
const MAX_PLACES_SHOWN = 5;
const MAX_LINES_SHOWN = 12;
/** A closing brace matches anywhere. */
const MIN_TELLING_LENGTH = 3;

/**
 * `text` with `old` replaced, and the first and last line of each place where it stood. Unless `all`
 * is set, there must be one place. An empty `old` stands for a file that is not there yet.
 */
export function replace(
  path: string,
  text: string | undefined,
  old: string,
  by: string,
  all = false,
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

  const pieces = flat.split(wanted);
  if (pieces.length > MAX_PLACES + 1) {
    throw new Failure(
      `old matches ${pieces.length - 1} places in ${path}, over the limit of ${MAX_PLACES}.`,
    );
  }
  const breaksIn = (piece: string): number => piece.split("\n").length - 1;
  const places: [number, number][] = [];
  const starts: number[] = [];
  let line = 1;
  let offset = 0;
  for (const piece of pieces.slice(0, -1)) {
    line += breaksIn(piece);
    places.push([line, line + breaksIn(wanted.slice(0, -1))]);
    starts.push(offset + piece.length);
    line += breaksIn(wanted);
    offset += piece.length + wanted.length;
  }
  // From the last place to the first, so that each leaves the offsets before it as they were.
  return { text: starts.reduceRight((edited, at) => splice(edited, at, wanted, by), text), places };
}

export function replaceWhole(text: string | undefined, by: string): string {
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
    `old matches ${total} places in ${path}, at lines ${listed}. Add the lines around one, or set all.`,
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

const CONTEXT = 3;
/** The search for a shortest diff takes about lines × changed lines. Past this, none is sought. */
const MAX_WORK = 10_000_000;
const SIGNS: Record<number, string> = { 0: " ", 1: "-", [-1]: "+" };

/** `before` is undefined for a new file, and `after` for a deleted one. */
export async function unifiedDiff(
  path: string,
  before: string | undefined,
  after: string | undefined,
): Promise<string> {
  const a = quotedPath(`a/${path}`);
  const b = quotedPath(`b/${path}`);
  // Only git's own header can say that an empty file comes or goes. A blank line ends it.
  const kind = before === undefined ? "new" : "deleted";
  if (!before && !after) return `diff --git ${a} ${b}\n${kind} file mode 100644\n\n`;
  const side = (name: string, text?: string): string =>
    text === undefined ? "/dev/null" : name + (path.includes(" ") ? "\t" : "");
  const rows = await rowsOf(linesWithEndings(before ?? ""), linesWithEndings(after ?? ""));
  return `--- ${side(a, before)}\n+++ ${side(b, after)}\n${hunksOf(rows).join("")}`;
}

/** The first and last line of each hunk of a diff, in the file as it is afterwards. */
export function newRangesIn(diff: string): [number, number][] {
  return [...diff.matchAll(/^@@ \S+ \+(\d+),([1-9]\d*)/gm)]
    .map(([, first, size]) => [Number(first), Number(first) + Number(size) - 1]);
}

function linesWithEndings(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Every line of both texts, with its sign in front. */
async function rowsOf(before: string[], after: string[]): Promise<string[]> {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [gone, added] = [before, after].map((lines) => lines.slice(head, lines.length - tail));
  const signed = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line);
  const middle = isWorthComparing(gone, added)
    ? (await import("node:util")).diff(gone, added).map(([change, line]) => SIGNS[change] + line)
    : signed("-", gone).concat(signed("+", added));
  const [start, end] = [before.slice(0, head), before.slice(before.length - tail)];
  return signed(" ", start).concat(middle, signed(" ", end));
}

function isWorthComparing(gone: string[], added: string[]): boolean {
  if (Math.min(gone.length, added.length) === 0 || gone.length + added.length === 2) return false;
  // Pairs, so that lines which only moved count as changed.
  const surplus = new Map<string, number>();
  for (const [lines, sign] of [[gone, 1], [added, -1]] as const) {
    const pairs = lines.map((line, at) => lines[at - 1] + line);
    for (const pair of pairs) surplus.set(pair, (surplus.get(pair) ?? 0) + sign);
  }
  const changed = surplus.values().reduce((sum, count) => sum + Math.abs(count), 0);
  return (gone.length + added.length) * changed < MAX_WORK;
}

function hunksOf(rows: string[]): string[] {
  const ranges: [number, number][] = [];
  rows.forEach((row, at) => {
    if (row[0] === " ") return;
    const last = ranges.at(-1);
    if (last && at - CONTEXT <= last[1]) last[1] = at + 1 + CONTEXT;
    else ranges.push([Math.max(0, at - CONTEXT), at + 1 + CONTEXT]);
  });
  let growth = 0;
  let added = 0;
  return ranges.map(([from, to]) => {
    const hunk = rows.slice(from, to);
    const [minus, plus] = ["-", "+"].map((sign) => hunk.filter((row) => row[0] === sign).length);
    const range = (before: number, size: number): string => `${before + Number(size > 0)},${size}`;
    const header = `@@ -${range(from - added, hunk.length - plus)} ` +
      `+${range(from - added + growth, hunk.length - minus)} @@\n`;
    growth += plus - minus;
    added += plus;
    const ended = hunk.map((row) =>
      row.endsWith("\n") ? row : `${row}\n\\ No newline at end of file\n`
    );
    return header + ended.join("");
  });
}

export function quotedPath(name: string): string {
  return /["\\]/.test(name) ? JSON.stringify(name) : name;
}
