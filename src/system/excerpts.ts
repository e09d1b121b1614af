/**
 * The excerpt is the form in which all code is shown. The citation check reads these forms back from
 * what a model was sent.
 */
import { clip } from "./text.ts";

export const MAX_LINE_LENGTH = 400;

/** Stands where lines of a file are skipped. */
const GAP = "...";

export interface NumberedLine {
  line: number;
  text: string;
}

/** Some lines of a file, counted from 1. */
export interface Citation {
  path: string;
  start_line: number;
  end_line: number;
}

/** A very long line is cut, with `…` where text is missing. */
export interface Excerpt extends Citation {
  snippet: string;
  /** The first line of the definition that these lines lie in, unless it is one of them. */
  header?: NumberedLine;
}

/** Lines of the repository, and texts of other kinds, such as a map or a diff. */
export interface Excerpts {
  excerpts: Excerpt[];
  notes: string[];
}

type ShownLine = { path: string; line: number; text: string };

/** The lines of an excerpt with their numbers, its header first. */
export function numberedLines({ start_line, snippet, header }: Excerpt): NumberedLine[] {
  const lines = snippet.split("\n").map((text, at) => ({ line: start_line + at, text }));
  return header ? [header, ...lines] : lines;
}

/** A line cut to length, around the place that `focus` finds in it. */
export function clipLine(text: string, focus?: (text: string) => number | undefined): string {
  return text.length <= MAX_LINE_LENGTH ? text : clip(text, MAX_LINE_LENGTH, focus?.(text));
}

/** `path:12` or `path:12-30`. */
export function citationOf({ path, start_line, end_line }: Citation): string {
  return `${path}:${start_line}${end_line > start_line ? `-${end_line}` : ""}`;
}

/** A heading that is itself a citation, then `12| text` for each line. */
export function formatExcerpt(excerpt: Excerpt): string {
  const lines = numberedLines(excerpt).map(({ line, text }) => `${line}| ${text}`);
  return [citationOf(excerpt), ...lines].join("\n");
}

/** Excerpts under one heading for each file, in the file's order, so that no line comes twice. */
export function formatByFile(excerpts: Excerpt[]): string[] {
  return [...Map.groupBy(excerpts, ({ path }) => path)].map(([path, ofFile]) => {
    const lines = new Map(ofFile.flatMap(numberedLines).map(({ line, text }) => [line, text]));
    const rows = [...lines].sort(([a], [b]) => a - b).flatMap(([line, text], at) => {
      const isAfterGap = at > 0 && !lines.has(line - 1);
      return [...isAfterGap ? [GAP] : [], `${line}| ${text}`];
    });
    return [`${path}:`, ...rows].join("\n");
  });
}

/** One line on its own, as grep prints it. */
export function formatLine({ path, line, text }: ShownLine): string {
  return `${path}:${line}: ${text.trim()}`;
}

/** The lines of code in a text that was made with the functions above. */
export function* linesShownIn(result: string): Generator<ShownLine> {
  let path: string | undefined;
  for (const row of result.split("\n")) {
    const numbered = row.match(/^(\d+)\| ?(.*)/s);
    const single = !numbered && row.match(/^ *([^ ].{0,1000}?):(\d+):(?: |$)(.*)/s);
    if (numbered && path) yield { path, line: Number(numbered[1]), text: numbered[2] };
    else if (single) yield { path: single[1], line: Number(single[2]), text: single[3] };
    else if (row !== GAP) path = row.match(/^(.+):(\d+(-\d+)?)?$/s)?.[1];
  }
}
