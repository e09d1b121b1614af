/** Small helpers for text. */
import { levenshteinDistance } from "@std/text/levenshtein-distance";

export { format as formatBytes } from "@std/fmt/bytes";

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
  const end = start + length;
  const kept = text.slice(start, end).toWellFormed().replace(/^\ufffd|\ufffd$/g, "");
  return (start > 0 ? "…" : "") + kept + (end < text.length ? "…" : "");
}

/** "1 file", "2 files". */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export async function sha256(bytes: BufferSource): Promise<string> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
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

/** A Markdown code block. `start` and `end` are offsets, and take in the marks around the `code`. */
export interface CodeFence {
  start: number;
  end: number;
  code: string;
  isClosed: boolean;
}

/** Three or more backticks or tildes start a line. A model may also open a block after "Here: ". */
const FENCE_MARKS = /^[ \t\ufeff]*(`{3,}|~{3,})(.*)\r?\n?|(?<=[:.!-] )(`{3,})\w*\r?\n/gm;

/** Finds the fenced code blocks. Each runs to a line that starts with its marks, or to the end of the text. */
export function codeFencesIn(text: string): CodeFence[] {
  const fences: CodeFence[] = [];
  let open: { start: number; marks: string; codeStart: number } | undefined;
  for (const match of text.matchAll(FENCE_MARKS)) {
    const { index, 0: line, 1: atLineStart, 2: rest = "", 3: marks = atLineStart } = match;
    if (open && atLineStart?.startsWith(open.marks)) {
      const end = index + line.indexOf(marks) + marks.length;
      const code = text.slice(open.codeStart, index);
      fences.push({ start: open.start, end, code, isClosed: true });
      open = undefined;
    } else if (!open && !rest.includes("`") && !isUnderline(text, index, line.trim())) {
      open = { start: index, marks, codeStart: index + line.length };
    }
  }
  if (!open) return fences;
  const code = text.slice(open.codeStart);
  return [...fences, { start: open.start, end: text.length, code, isClosed: false }];
}

/** In reStructuredText, tildes that are as long as the title above them mark a heading. */
function isUnderline(text: string, offset: number, line: string): boolean {
  const above = text.slice(text.lastIndexOf("\n", offset - 2) + 1, offset).trim();
  return /^~+$/.test(line) && /\p{L}/u.test(above) && above.length <= line.length;
}

/** Overwrites each fenced code block with `filler`. Offsets and line numbers stay the same. */
export function withFencesBlanked(text: string, filler: string): string {
  let result = "";
  for (const { start, end } of codeFencesIn(text)) {
    result += text.slice(result.length, start) + text.slice(start, end).replace(/[^\n]/g, filler);
  }
  return result + text.slice(result.length);
}
