/** The errors for an `old` text that is not in a file exactly once. They show the likeliest lines. */
import { Failure } from "../system/errors.ts";
import { formatExcerpt, MAX_LINE_LENGTH } from "../system/excerpts.ts";
import { clip, nearest, splitLines } from "../system/text.ts";

const MAX_PLACES_SHOWN = 5;
const MAX_LINES_SHOWN = 12;
/** A match must be longer than this, because a closing brace matches anywhere. */
const MIN_MATCH_LENGTH = 3;

/** Here and below, both texts have `\n` for their line ends. */
export function noMatch(path: string, text: string, wanted: string): Failure {
  const lines = splitLines(text.replace("\ufeff", ""));
  const wantedLines = wanted.split("\n").slice(0, MAX_LINES_SHOWN).map((line) => line.trim());
  const at = likeliestStart(lines.map((line) => line.trim()), wantedLines);
  const size = Math.min(wantedLines.length + 2, MAX_LINES_SHOWN);
  const message = `old is not in ${path}. Copy it exactly, with its indent and no line numbers.`;
  // Such a character looks like a space, or like nothing, so a copy by eye leaves it out.
  const [odd] = lines.slice(Math.max(0, at - 1), at + size).join("").match(/[^\S \t\r]|\p{Cf}/u) ??
    [];
  const code = odd && !wanted.includes(odd) &&
    odd.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
  const hint = code
    ? ` The file has the invisible character U+${code} there, and old does not.`
    : "";
  return new Failure(
    `${message}${hint} Nearest:\n${excerptAt(path, lines, Math.max(0, at - 1), size)}`,
  );
}

/** Returns where most of the `wanted` lines match exactly, or else where the longest one nearly matches. */
function likeliestStart(lines: string[], wanted: string[]): number {
  const equal = lines.map((_, start) => {
    return wanted.reduce(
      (sum, line, at) => sum + (lines[start + at] === line ? line.length : 0),
      0,
    );
  });
  const most = equal.reduce((a, b) => Math.max(a, b), 0);
  if (most > MIN_MATCH_LENGTH) return equal.indexOf(most);
  const longest = wanted.reduce((a, b) => b.length > a.length ? b : a);
  // Cut to length, so that a comment after the code does not count against its line.
  const starts = lines.map((line) => line.slice(0, longest.length).replaceAll("/", " "));
  return starts.indexOf(nearest(longest.replaceAll("/", " "), starts, 1)[0]) -
    wanted.indexOf(longest);
}

export function manyMatches(path: string, text: string, wanted: string): Failure {
  const starts: number[] = [];
  for (let at = -1; (at = text.indexOf(wanted, at + 1)) >= 0 && starts.length < 1000;) {
    starts.push(at);
  }
  const lines = splitLines(text.replace("\ufeff", ""));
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
