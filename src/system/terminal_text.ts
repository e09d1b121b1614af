// deno-lint-ignore-file no-control-regex
/** A program's output as a terminal would leave it: with no colours, and each progress bar in its last state. */
import { HeadAndTail } from "./limits.ts";

/** A program may go back this many rows to redraw them, as it could on a screen. */
const SCREEN_ROWS = 100;
/** A longer row is data, and is not drawn over. */
const MAX_ROW_LENGTH = 100_000;
/** A move or a style, a title or a link, another escape, a control code, or plain text. */
const PIECE =
  /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]P_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|[\r\n\x08]|[^\x1b\r\n\x08]+/g;
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]{0,40}|[\]P_][^\x07\x1b\n]{0,2000}\x1b?|[ -/])?$/;

export class TerminalText {
  /** The rows that can no longer change. */
  readonly #scrolled: HeadAndTail;
  readonly #rows = [""];
  #row = 0;
  #column = 0;
  #unread = "";
  #scrolledRows = 0;

  /** `room` is how many characters are kept of each end. */
  constructor(room: number) {
    this.#scrolled = new HeadAndTail(room);
  }

  add(output: string): void {
    const text = this.#unread + output;
    this.#unread = text.slice(-2100).match(UNFINISHED_ESCAPE)?.[0] ?? "";
    for (
      const [piece, amount, action] of text.slice(0, text.length - this.#unread.length).matchAll(
        PIECE,
      )
    ) {
      if (piece === "\n") this.#moveTo(this.#row + 1, 0);
      else if (piece === "\r") this.#column = 0;
      else if (piece === "\b") this.#moveTo(this.#row, this.#column - 1);
      else if (action) this.#obey(action, Math.min(parseInt(amount) || 0, SCREEN_ROWS * 10));
      else if (piece[0] !== "\x1b") this.#write(piece.replaceAll("\x07", "")); // A bell leaves no mark.
    }
  }

  /** The last rows, and how many come before them. */
  lastRows(most: number): { rows: string[]; above: number } {
    const end = this.#rows.findLastIndex((row) => row.trim()) + 1;
    const start = Math.max(0, end - most);
    return { rows: this.#rows.slice(start, end), above: this.#scrolledRows + start };
  }

  /** All the text, once the program has ended. */
  end(): HeadAndTail {
    return this.#scrolled.add(this.#rows.splice(0, Infinity, "").join("\n"));
  }

  #write(text: string): void {
    const row = this.#rows[this.#row];
    this.#rows[this.#row] = row.length === this.#column
      ? row + text
      : row.slice(0, this.#column).padEnd(this.#column) + text +
        row.slice(this.#column + text.length);
    this.#column += text.length;
    if (this.#column <= MAX_ROW_LENGTH) return;
    this.#scrolled.add(this.#rows.splice(0, Infinity, "").join("\n"));
    this.#row = this.#column = 0;
  }

  /** Follows the sequences that move the cursor or erase. The others only change how text looks. */
  #obey(action: string, amount: number): void {
    const [row, column, steps] = [this.#row, this.#column, amount || 1];
    if (action === "A" || action === "F") this.#moveTo(row - steps, action === "F" ? 0 : column);
    if (action === "B") this.#moveTo(Math.min(row + steps, this.#rows.length - 1), column);
    if (action === "C" || action === "D") {
      this.#moveTo(row, column + (action === "C" ? steps : -steps));
    }
    if (action === "G") this.#moveTo(row, steps - 1);
    if (action === "K") this.#rows[row] = amount === 0 ? this.#rows[row].slice(0, column) : "";
    if (action === "J" && amount === 0) {
      this.#rows.splice(row, Infinity, this.#rows[row].slice(0, column));
    }
  }

  #moveTo(row: number, column: number): void {
    [this.#row, this.#column] = [Math.max(0, row), Math.max(0, column)];
    if (row === this.#rows.length) this.#rows.push("");
    if (this.#rows.length <= SCREEN_ROWS) return;
    this.#scrolled.add(`${this.#rows.shift()}\n`);
    this.#scrolledRows++;
    this.#row--;
  }
}
