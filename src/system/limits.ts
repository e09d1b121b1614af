/** Cuts text and lists to size, and says what was cut. */
import { warn } from "./warnings.ts";

export const MAX_RESULT_LINES = 200;
export const MAX_RESULT_BYTES = 12_000;

const MAX_SPLIT_LINE = 300;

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

/** The two ends of a long text. In a log, the cause tends to come first and the outcome last. */
export class HeadAndTail {
  #head = "";
  #tail = "";
  #total = 0;

  /** `room` is how many characters are kept of each end. */
  constructor(readonly room: number) {}

  get isCut(): boolean {
    return this.#total > 2 * this.room;
  }

  add(text: string): this {
    const left = this.room - this.#head.length;
    this.#head += text.slice(0, left);
    this.#tail += text.slice(left);
    if (this.#tail.length > 2 * this.room) this.#tail = this.#tail.slice(-this.room);
    this.#total += text.length;
    return this;
  }

  toString(): string {
    if (!this.isCut) return this.#head + this.#tail;
    // Drop all of a line that the cut splits, since half of a credential could not be recognised and masked.
    const head = this.#head.slice(0, -MAX_SPLIT_LINE) +
      this.#head.slice(-MAX_SPLIT_LINE).replace(/(?:^|\n)[^\n]*$/, "");
    const end = this.#tail.slice(-this.room);
    const tail = end.slice(0, MAX_SPLIT_LINE).replace(/^[^\n]*\n?/, "") + end.slice(MAX_SPLIT_LINE);
    const note = `[${this.#total - head.length - tail.length} characters were cut here.]`;
    return [head, note, tail].join("\n").toWellFormed();
  }
}
