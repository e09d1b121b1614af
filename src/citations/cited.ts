/** Looks up a claim's terms in the cited lines, and in their context: nearby lines, block headers and constants. */
import type { CodeIndex } from "../../rag.ts";
import { constantsIn } from "../rag/constants.ts";
import { commentStart, endOf } from "../rag/symbols.ts";
import { clipLine, type NumberedLine } from "../system/excerpts.ts";
import type { Span } from "./references.ts";
import { lettersOf, TermIndex } from "./term_index.ts";
import { isSmallNumber, isValue, type Term } from "./terms.ts";

/** A name within this many lines of the cited ones counts as near them. */
export const NEARBY_LINES = 3;
/** A term is rare if at most this many of the file's other lines have it, or at most this share of them. */
const FEW = { lines: 5, share: 0.02 };
/** It takes this many plain words to count as much as one name, because words often match by chance. */
const ENOUGH_WORDS = 3;
const MAX_CONSTANTS = 8;
const QUOTED_LINES = 2;

export class Cited {
  /** The cited range, widened by the nearby lines, and by the body of a definition whose first line is cited. */
  readonly #around: Span;
  #constants?: TermIndex;

  constructor(readonly file: TermIndex, readonly range: Span, readonly index: CodeIndex) {
    const [first, last] = range;
    const head = file.codeFrom(first);
    const isHead = file.isCode && head <= last + NEARBY_LINES && file.nameAt(head);
    const start = Math.min(commentStart(file.lines, first), first - NEARBY_LINES);
    this.#around = [start, Math.max(isHead ? endOf(file.lines, head) : 0, last + NEARBY_LINES)];
  }

  /** Whether the lines have the term, or it is the value of a constant that they use. */
  has(term: Term): boolean {
    if (this.file.countWithin(term, this.range) > 0) return true;
    const mayBeValue = isValue(term) && term.ifMissing !== "ignore";
    return mayBeValue && this.#valuesOfConstants().linesWith(term).length > 0;
  }

  /** Whether the term is around the lines, in the header of a block that holds them, or in their path. */
  isNear(term: Term): boolean {
    const { file, range: [first] } = this;
    if (this.has(term) || file.countWithin(term, this.#around) > 0) return true;
    const headers = [file.definitionOf(first), ...file.blocksAround(first)];
    return headers.some((line) => file.countWithin(term, [line, line]) > 0) ||
      (term.kind !== "number" && lettersOf(file.path).includes(lettersOf(term.text)));
  }

  /** Whether the citation covers a term. A value must be on the cited lines, while a name may be near them. */
  accountsFor(term: Term): boolean {
    return isValue(term) ? this.has(term) : this.isNear(term);
  }

  /** Returns the first cited lines of code, or the first cited lines if all are comments. */
  firstLines(): NumberedLine[] {
    const { file, range: [first, last] } = this;
    const start = file.codeFrom(first) <= last ? file.codeFrom(first) : first;
    return file.lines.slice(start - 1, Math.min(last, start + NEARBY_LINES))
      .map((text, at) => ({ line: start + at, text: clipLine(text) }))
      .filter(({ text }) => text.trim()).slice(0, QUOTED_LINES);
  }

  defines({ kind, text }: Term): boolean {
    const [first, last] = this.range;
    return kind === "name" &&
      this.file.definitionsOf(text).some((line) => first <= line && line <= last);
  }

  /** Whether the cited lines have a term of the claim that few other lines of the file have, or define one. */
  hasRareTerm(terms: Term[]): boolean {
    const { file, range } = this;
    const few = Math.max(FEW.lines, FEW.share * file.lines.length);
    const isRare = (term: Term): boolean =>
      file.linesWith(term).length - file.countWithin(term, range) <= few;
    const matched = terms.filter((term) => this.has(term));
    // Two common names on the cited lines also count, because that rarely happens by chance.
    return matched.some((term) => this.defines(term)) || areDistinctive(matched.filter(isRare)) ||
      matched.filter(({ kind, ifMissing }) => kind !== "word" && ifMissing === "fail").length > 1;
  }

  #valuesOfConstants(): TermIndex {
    if (this.#constants) return this.#constants;
    const { file, range: [first, last], index } = this;
    const names = file.lines.slice(first - 1, last).values()
      .flatMap((text) => [...constantsIn(text), ...text.match(/\b[A-Z]{3,}\b/g) ?? []]);
    const values = [...new Set(names.take(MAX_CONSTANTS))].flatMap((name) =>
      file.constant(name, index)
    );
    return this.#constants = new TermIndex("", values);
  }
}

/** Whether these terms are unlikely to match by chance: several words, or one name, quotation or large number. */
export function areDistinctive(terms: Term[]): boolean {
  return terms.length >= ENOUGH_WORDS ||
    terms.some((term) => term.kind !== "word" && !isSmallNumber(term));
}
