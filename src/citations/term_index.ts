/** Indexes one file by term, so that every citation of that file can look up the lines that have a term. */
import type { CodeIndex } from "../../rag.ts";
import { assignmentOf } from "../rag/constants.ts";
import { type Definition, definitionsIn, Source } from "../rag/symbols.ts";
import { termsIn, wholeTerm } from "../rag/terms.ts";
import { keysOfActual, keysOfClaimed, quantitiesIn } from "./quantities.ts";
import type { Span } from "./references.ts";
import { isValue, type Term } from "./terms.ts";

/** A quotation may be wrapped over this many lines to either side of any of its words. */
const WRAPPED_LINES = 2;
/** A term on more lines than this is too common to point to any one place. */
const MAX_PLACES = 60;
/** Longer lines are data or generated, and working out their numbers would be slow. */
const MAX_NUMBERS_LINE = 2000;

export interface Place {
  line: number;
  terms: Term[];
  weight: number;
}

export class TermIndex extends Source {
  /** The lines of each word's stem, and of each number. */
  readonly #byKey = new Map<string, number[]>();
  readonly #byTerm = new Map<string, number[]>();
  readonly #values = new Map<string, string[]>();
  #definitions?: Map<string, Definition[]>;

  constructor(path: string, lines: string[]) {
    super(path, lines);
    for (const [at, text] of lines.entries()) {
      const numbers = quantitiesIn(text.slice(0, MAX_NUMBERS_LINE)).flatMap(keysOfActual);
      for (const key of new Set([...termsIn(unescaped(text)), ...numbers])) {
        this.#byKey.getOrInsertComputed(key, () => []).push(at + 1);
      }
    }
  }

  /** The lines that have a term, whatever its letter case, its separators or its unit. */
  linesWith(term: Term): number[] {
    return this.#byTerm.getOrInsertComputed(`${term.kind} ${term.text}`, () => this.#find(term));
  }

  countWithin(term: Term, range: Span): number {
    return countWithin(this.linesWith(term), range);
  }

  definitionsOf(name: string): number[] {
    this.#definitions ??= Map.groupBy(definitionsIn(this.path, this.lines), ({ name }) => name);
    return this.#definitions.get(name)?.map(({ line }) => line) ?? [];
  }

  /** The lines that give a constant its value, in this file or in another. */
  constant(name: string, index: CodeIndex): string[] {
    return this.#values.getOrInsertComputed(name, () => {
      const found = assignmentOf(name, this, index);
      return found?.source.lines.slice(found.first - 1, found.last) ?? [];
    });
  }

  /** Weighs a term by its rarity in the file. A plain word weighs less than a name or a value. */
  weightOf(term: Term): number {
    const places = this.linesWith(term).length;
    return places === 0 || places > MAX_PLACES
      ? 0
      : (term.kind === "word" ? 0.4 : 1) / Math.sqrt(places);
  }

  /** Finds the window of `length` lines whose terms weigh the most, and returns its best line. */
  bestPlace(terms: Term[], length: number): Place {
    const marks = terms.filter((term) => this.weightOf(term) > 0)
      .flatMap((term) => this.linesWith(term).map((line) => ({ line, term })))
      .sort((a, b) => a.line - b.line);
    const counts = new Map<Term, number>();
    let best = { weight: 0, start: 0, end: 0 };
    let [weight, start] = [0, 0];
    for (const [at, { line, term }] of marks.entries()) {
      if (counts.set(term, (counts.get(term) ?? 0) + 1).get(term) === 1) {
        weight += this.weightOf(term);
      }
      for (; marks[start].line <= line - length; start++) {
        const { term } = marks[start];
        if (counts.set(term, counts.get(term)! - 1).get(term) === 0) weight -= this.weightOf(term);
      }
      if (weight > best.weight + 1e-9) best = { weight, start, end: at + 1 };
    }
    const within = marks.slice(best.start, best.end);
    const matched = [...new Set(within.map(({ term }) => term))];
    const [line = 0] = this.bestLines(matched, [within[0]?.line, within.at(-1)?.line ?? 0]);
    return { line, terms: matched, weight: best.weight };
  }

  /** Returns the lines of a range that have some of the terms, the best first. */
  bestLines(terms: Term[], range: Span): number[] {
    const worth = new Map<number, number>();
    for (const term of terms) {
      // A value counts three times, since it is more specific than a name.
      const weight = this.weightOf(term) * (isValue(term) ? 3 : 1);
      const lines = this.linesWith(term);
      const start = countBelow(lines, range[0]);
      for (
        const line of lines.slice(start, start + MAX_PLACES).filter((line) => line <= range[1])
      ) {
        worth.set(line, (worth.get(line) ?? 0) + weight);
      }
    }
    return [...worth].sort(([, a], [, b]) => b - a).map(([line]) => line);
  }

  #find({ text, kind, quantity }: Term): number[] {
    const linesOf = (key: string): number[] => this.#byKey.get(key) ?? [];
    if (quantity) {
      return [...new Set(keysOfClaimed(quantity).flatMap(linesOf))].sort((a, b) => a - b);
    }
    if (kind === "word") return linesOf(wholeTerm(text));
    const [rarest = []] = keysOfText({ text }).map(linesOf).sort((a, b) => a.length - b.length);
    const wanted = lettersOf(text);
    const lettersIn = (first: number, last: number): string =>
      lettersOf(this.lines.slice(Math.max(0, first - 1), last).join(" "));
    return rarest.filter((line) => {
      // The text must touch this line, and may run on into its neighbours.
      const before = lettersIn(line - WRAPPED_LINES, line - 1);
      const own = lettersIn(line, line);
      const after = lettersIn(line + 1, line + WRAPPED_LINES);
      const at = (before + own + after).indexOf(wanted, before.length - wanted.length + 1);
      return at >= 0 && at < before.length + own.length;
    });
  }
}

/** Returns the index keys that every line with this text has. A single name gives one key. */
export function keysOfText({ text }: Pick<Term, "text">): string[] {
  return /^[\w$]+$/.test(text) ? [wholeTerm(text)] : termsIn(unescaped(text));
}

/** Replaces escapes such as `\n` with a space, so that their letter does not join the next word. */
function unescaped(text: string): string {
  return text.replace(/\\[nrt]/g, " ");
}

export function lettersOf(text: string): string {
  return unescaped(text).toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");
}

export function countWithin(numbers: number[], [first, last]: Span): number {
  return countBelow(numbers, last + 1) - countBelow(numbers, first);
}

/** How many of the sorted numbers are below `limit`. */
export function countBelow(numbers: number[], limit: number): number {
  let low = 0;
  for (let high = numbers.length; low < high;) {
    const middle = (low + high) >> 1;
    if (numbers[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
