/** How tools show code. The citation check reads these forms back from what a model was sent. */
import { warn } from "./errors.ts";
import { type Citation, type Excerpt, numberedLines } from "./text.ts";

export const MAX_RESULT_LINES = 200;
export const MAX_RESULT_BYTES = 12_000;

/** Stands where lines of a file are skipped. */
const GAP = "...";

type ShownLine = { path: string; line: number; text: string };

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

export function byteLength(text: string): number {
  return new TextEncoder().encode(text).length;
}

/** The first items that fit within both limits. An item may have several lines. */
export function itemsThatFit(
  items: string[],
  bytes = MAX_RESULT_BYTES,
  lines = MAX_RESULT_LINES,
): string[] {
  const overflow = items.findIndex((item) => {
    bytes -= byteLength(item) + 1;
    lines -= item.split("\n").length;
    return bytes < 0 || lines < 0;
  });
  return overflow < 0 ? items : items.slice(0, overflow);
}

/**
 * Cuts a list short: the items that fit, and a last row that says what is missing.
 * `describeRest` words that row, with a way to get the rest. The user is warned in the same words.
 */
export function truncated(
  items: string[],
  describeRest: (left: number, kept: number) => string,
  { bytes = MAX_RESULT_BYTES, lines = MAX_RESULT_LINES, items: most = Infinity } = {},
): string[] {
  const first = items.slice(0, most);
  if (itemsThatFit(first, bytes, lines).length === items.length) return items;
  const longestNote = `[${describeRest(items.length, items.length)}]\n`;
  const kept = itemsThatFit(first, bytes - longestNote.length, lines);
  const note = describeRest(items.length - kept.length, kept.length);
  warn(note);
  return [...kept, `[${note}]`];
}
