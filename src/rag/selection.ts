/** Fits the ranges of lines that a search has chosen into its limits. */
import type { Limits } from "./hits.ts";
import { endOf, type Lines } from "./symbols.ts";

/** Blank lines, and lines that only close a block or open a comment. */
export const FILLER = /^[\s)\]};,]*$|^\s*(?:end|\/\*\*|\*\/?|\/\/\/?|""")\s*$/;

export type Range = Lines & { score: number };

/** The ranges chosen so far. They never overlap, and those that touch are joined. */
export class Selection {
  ranges: Range[] = [];
  #isOverBudget = false;

  constructor(readonly limits: Limits) {}

  get isFull(): boolean {
    return this.#isOverBudget || this.ranges.length >= this.limits.limit;
  }

  add(range: Range): void {
    const { limit, lines, budget } = this.limits;
    const neighbours = this.#neighboursOf(range);
    let { first, last } = spanOf([range, ...neighbours]);
    let ranges: Range[];
    if (neighbours.length > 0 && last - first < lines) {
      const [oldest, ...others] = neighbours;
      ranges = this.ranges.filter((one) => !others.includes(one))
        .map((one) => one === oldest ? { ...oldest, first, last } : one);
    } else {
      // Joined, they would be too long, so only the lines that are new are added.
      const isTaken = (line: number): boolean =>
        neighbours.some((one) => one.first <= line && line <= one.last);
      const isFiller = (line: number): boolean =>
        line > range.first && line <= range.last && FILLER.test(range.source.text(line));
      first = range.first;
      while (isTaken(first) || isFiller(first)) first++;
      last = first;
      while (last < Math.min(range.last, first + lines - 1) && !isTaken(last + 1)) last++;
      if (first > range.last) return;
      ranges = [...this.ranges, { ...range, first, last }];
    }
    if (this.ranges.length > 0 && sizeOf(ranges) > budget) this.#isOverBudget = true;
    else if (ranges.length <= limit) this.ranges = ranges;
  }

  /** Spends what is left of the budget on showing each short definition whole. */
  widen(): void {
    for (const { source, first, score } of this.ranges) {
      const header = source.isCode ? source.definitionOf(first) : 0;
      if (header === 0) continue;
      const whole = { source, first: header, last: endOf(source.lines, header), score };
      const neighbours = this.#neighboursOf(whole);
      const span = spanOf([whole, ...neighbours]);
      if (neighbours.length > 0 && span.last - span.first < this.limits.lines) this.add(whole);
    }
  }

  /** The ranges that overlap `range`, or are parted from it by one line at most. */
  #neighboursOf({ source, first, last }: Range): Range[] {
    return this.ranges.filter((one) =>
      one.source === source && one.first <= last + 2 && first <= one.last + 2
    );
  }
}

function spanOf(ranges: Range[]): { first: number; last: number } {
  return {
    first: Math.min(...ranges.map(({ first }) => first)),
    last: Math.max(...ranges.map(({ last }) => last)),
  };
}

/** The header that is shown above a range, or 0 if the range starts with a definition of its own. */
export function headerOf({ source, first }: Range): number {
  const header = source.definitionOf(first);
  return header < first ? header : 0;
}

function sizeOf(ranges: Range[]): number {
  const sizes = ranges.map((range) => range.last - range.first + (headerOf(range) ? 2 : 1));
  return sizes.reduce((sum, size) => sum + size, 0);
}
