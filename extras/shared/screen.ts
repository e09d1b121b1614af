/** Ways to draw that only extras need. */
import { dim, escapeControlCodes, MARK, output, write } from "../../src/cli/terminal.ts";
import { attempt } from "../../src/system/errors.ts";

let liveRows = 0;

/** Shows rows that the next output replaces. Only a terminal gets them, and only the last that fit. */
export function showLive(rows: string[]): void {
  if (liveRows + rows.length === 0 || !Deno.stderr.isTerminal()) return;
  output.before = () => showLive([]);
  const shown = rows.join("\n").split("\n").slice(2 - screenSize().rows);
  const erase = liveRows > 0 ? `\r\x1b[${liveRows}A\x1b[J` : "";
  liveRows = rows.length && shown.length;
  // With wrapping off each row takes one line, so the count of lines to erase is right.
  if (liveRows > 0) {
    console.error(`${erase}\x1b[?7l${escapeControlCodes(shown.join("\n"), true)}\x1b[?7h`);
  } else write(erase);
}

export function screenSize(): { columns: number; rows: number } {
  const size = attempt(() => Deno.consoleSize());
  return size && size.columns > 10 && size.rows > 4 ? size : { columns: 80, rows: 24 };
}

/** Rows of two columns. */
export function renderPairs(pairs: string[][]): string {
  const width = Math.max(...pairs.map(([name]) => name.length));
  return pairs.map(([name, value]) => `${dim(name.padEnd(width))}  ${value}`).join("\n");
}

/** `url` must be percent-encoded. */
export function hyperlink(text: string, url: string): string {
  return `${MARK}<${url} ${text}${MARK}< `;
}

const PROGRESS_INTERVAL_MS = 100;

let progressShownAt = 0;

export function showProgress(done: number, total: number): void {
  if (performance.now() - progressShownAt < PROGRESS_INTERVAL_MS) return;
  progressShownAt = performance.now();
  showLive([dim(`Indexing: ${done} of ${total}`)]);
}
