/** Consecutive lines of a file: the form in which all code is shown. */
import { clip } from "../workspace/text.ts";

export const MAX_LINE_LENGTH = 400;

export interface NumberedLine {
  line: number;
  text: string;
}

/** A very long line is cut, with `…` where text is missing. */
export interface Excerpt {
  path: string;
  start_line: number;
  end_line: number;
  snippet: string;
  /** The first line of the definition that these lines lie in, unless it is one of them. */
  header?: NumberedLine;
}

/** The lines of an excerpt with their numbers, its header first. */
export function numberedLines({ start_line, snippet, header }: Excerpt): NumberedLine[] {
  const lines = snippet.split("\n").map((text, at) => ({ line: start_line + at, text }));
  return header ? [header, ...lines] : lines;
}

/** A line cut to length, around the place that `focus` finds in it. */
export function clipLine(text: string, focus?: (text: string) => number | undefined): string {
  return text.length <= MAX_LINE_LENGTH ? text : clip(text, MAX_LINE_LENGTH, focus?.(text));
}
