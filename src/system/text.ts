/** Small helpers for text, and the excerpt: the form in which all code is shown. */
import { levenshteinDistance } from "@std/text/levenshtein-distance";

/** Lines as an editor numbers them: a final line break starts no new line. */
export function splitLines(text: string): string[] {
  const lines = text.includes("\r") ? text.split(/\r?\n/) : text.split("\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** At most `length` characters of `text` around `focus`, with `…` wherever some were cut. */
export function clip(text: string, length: number, focus = 0): string {
  if (text.length <= length) return text;
  const start = Math.max(0, Math.min(focus - (length >> 1), text.length - length));
  const kept = text.slice(start, start + length).toWellFormed().replace(/^\ufffd|\ufffd$/g, "");
  return (start > 0 ? "…" : "") + kept + (start + length < text.length ? "…" : "");
}

/** "1 file", "2 files". */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export async function sha256(bytes: BufferSource): Promise<string> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
}

export type Image = { type: string; base64: string };

export function isImage(path: string): boolean {
  return /\.(png|jpe?g|gif|webp)$/i.test(path);
}

export const MAX_LINE_LENGTH = 400;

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
export interface Evidence {
  excerpts: Excerpt[];
  notes: string[];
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

const MAX_COMPARED_LENGTH = 200;

/** The choices most like `wanted`, for a message about a name that was not found. */
export function nearest(wanted: string, choices: Iterable<string>, limit = 3): string[] {
  const target = wanted.slice(0, MAX_COMPARED_LENGTH).toLowerCase();
  const distance = (choice: string): number => {
    const whole = choice.slice(0, MAX_COMPARED_LENGTH).toLowerCase();
    // A path may have been given without its first folders.
    const tail = whole.split("/").slice(-target.split("/").length).join("/");
    return levenshteinDistance(target, tail) / (whole.includes(target) ? 4 : 1);
  };
  return [...new Set(choices)].map((choice) => ({ choice, distance: distance(choice) }))
    .sort((a, b) => a.distance - b.distance).slice(0, limit).map(({ choice }) => choice);
}

/** Fills each `{{name}}` of a prompt in one pass, so that a value is never read as a template. */
export function fill(template: string, values: Record<string, string> = {}): string {
  return template.trim().replace(/\{\{(\w+)\}\}/g, (slot, name) => values[name] ?? slot);
}

/** "a, b, c and 4 more", so that a warning about many files is still one line. */
export function someOf(names: string[], most = 3): string {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
