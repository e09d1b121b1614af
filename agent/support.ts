/** Judges whether cited lines bear out a claim, by looking for the claim's terms in them. */
import type { CodeIndex } from "../rag/index.ts";
import { assignmentOf, constantsIn } from "../rag/passages.ts";
import { leadOf, type Source } from "../rag/symbols.ts";
import { parseQuery, partsOf } from "../rag/terms.ts";
import { Matcher } from "../rag/windows.ts";
import { clipLine, type NumberedLine } from "../workspace/text.ts";
import type { Claim, Term } from "./claims.ts";
import { isSameQuantity, quantitiesIn, type Quantity } from "./quantities.ts";

/** A name this close to the cited lines counts as their context. A number or a string is not. */
const NEARBY_LINES = 3;
const MAX_CONSTANTS = 8;
const MAX_QUOTES = 2;
const MIN_SHARED_WORDS = 3;

/** A range of a file that exists, and what a careful reader of it would also take in. */
export class Cited {
  readonly own: Lines;
  #enclosing?: Lines;
  #nearby?: Lines;
  #constants?: Lines;

  constructor(
    readonly source: Source,
    readonly first: number,
    readonly last: number,
    readonly index: CodeIndex,
  ) {
    this.own = this.#linesBetween(first, last);
  }

  /** Whether the lines have the term, or the value of a constant that they use is the term. */
  holds(term: Term): boolean {
    if (this.own.find(term) !== undefined) return true;
    const mayBeValue = term.kind === "number" || term.kind === "text";
    return mayBeValue && !term.isOptional && this.#valuesOfConstants().find(term) !== undefined;
  }

  /** Whether the term is in the header of a block around the lines. */
  isEnclosedBy(term: Term): boolean {
    const { source, first } = this;
    if (!this.#enclosing) {
      const headers = [source.definitionOf(first), ...source.blocksAround(first)];
      this.#enclosing = new Lines(this.#numbered(headers));
    }
    return this.#enclosing.find(term) !== undefined;
  }

  /** Whether the term is in the file's path, or is a name just outside the lines. */
  isNear(term: Term): boolean {
    const first = Math.min(leadOf(this.source.lines, this.first), this.first - NEARBY_LINES);
    this.#nearby ??= this.#linesBetween(first, this.last + NEARBY_LINES);
    const isName = term.kind === "name" || term.kind === "code";
    const inPath = new Lines([{ line: 0, text: this.source.path }]).find(term);
    return inPath !== undefined || (isName && this.#nearby.find(term) !== undefined);
  }

  /** The one or two lines that show the most of a claim. A value says more than a name does. */
  quotesFor(terms: Term[]): NumberedLine[] {
    const worth = new Map<number, number>();
    for (const term of terms) {
      const line = this.own.find(term);
      const weight = (term.kind === "name" ? 1 : 3) / (term.isOptional ? 4 : 1);
      if (line) worth.set(line, (worth.get(line) ?? 0) + weight);
    }
    const best = [...worth].sort(([, a], [, b]) => b - a).slice(0, MAX_QUOTES).map(([line]) =>
      line
    );
    return this.#numbered(best.length > 0 ? best.sort((a, b) => a - b) : [this.first])
      .map(({ line, text }) => ({ line, text: clipLine(text) }));
  }

  /** How many of the plain words of `text` the lines have. */
  sharedWords(text: string): number {
    const matcher = new Matcher(parseQuery(text));
    const shared = this.own.lines.reduce((all, { text }) => all | matcher.match(text).exact, 0);
    return shared.toString(2).replaceAll("0", "").length;
  }

  #valuesOfConstants(): Lines {
    if (this.#constants) return this.#constants;
    const { source, index } = this;
    const names = this.own.lines.flatMap(({ text }) => [
      ...constantsIn(text),
      ...text.match(/\b[A-Z]{3,}\b/g) ?? [],
    ]);
    // Some languages spell a constant like any other name. Those are looked for in this file alone.
    const locals = this.own.lines.flatMap(({ text }) =>
      text.match(/\b[a-z]+(?:[A-Z][a-z]+){2,}\b/g) ?? []
    );
    const values = [...new Set([...names, ...locals])].slice(0, MAX_CONSTANTS).flatMap((name) => {
      const found = assignmentOf(
        name,
        source,
        () => names.includes(name) ? index.sourcesWith(name) : [],
      );
      return found?.source.lines.slice(found.first - 1, found.last) ?? [];
    });
    return this.#constants = new Lines(values.map((text) => ({ line: 0, text })));
  }

  #linesBetween(first: number, last: number): Lines {
    first = Math.max(1, first);
    const texts = this.source.lines.slice(first - 1, last);
    return new Lines(texts.map((text, at) => ({ line: first + at, text })));
  }

  #numbered(lines: number[]): NumberedLine[] {
    return lines.filter(Boolean).map((line) => ({ line, text: this.source.text(line) }));
  }
}

/** What else a check knows, which may excuse a term that the cited lines lack. */
export interface Surroundings {
  isInQuestion(term: Term): boolean;
  /** Whether a tool reported it, outside any lines of code. */
  wasReported(term: Term): boolean;
  /** Whether it is a file's name, or a name that another citation of the answer bears out. */
  isIntroduced(term: Term): boolean;
}

/**
 * `held`: the lines have it. `excused`: a reader would not expect them to. `doubtful`: they lack it,
 * and the claim may be right all the same. `lacking`: they should have it.
 */
export type Finding = "held" | "excused" | "doubtful" | "lacking";

/** `others` are the further citations of the same sentence. */
export function findingOn(
  term: Term,
  own: Cited[],
  others: Cited[],
  surroundings: Surroundings,
): Finding {
  if (own.some((one) => one.holds(term) || one.isEnclosedBy(term))) return "held";
  const isName = term.kind === "name" || term.kind === "code";
  const isInOthers = others.some((one) => one.holds(term) || one.isEnclosedBy(term));
  if (term.isOptional || surroundings.isIntroduced(term) || own.some((one) => one.isNear(term))) {
    return "excused";
  }
  if (isInOthers || surroundings.isInQuestion(term)) return isName ? "excused" : "doubtful";
  // A block that is nothing like the lines is an example or a drawing, and no misquotation.
  const words = term.kind === "code" ? term.text.match(/\w+/g) ?? [] : [];
  const known = words.filter((text) => own.some((one) => one.own.find({ ...term, text })));
  const isOwnBlock = term.kind === "code" && known.length < words.length / 2;
  return term.isHedged || isOwnBlock || surroundings.wasReported(term) ? "doubtful" : "lacking";
}

/** Whether lines that hold none of a claim's terms are still about the same thing. */
export function isOnSubject(claim: Claim, cited: Cited[]): boolean {
  return cited.some((one) => one.sharedWords(claim.text) >= MIN_SHARED_WORDS);
}

/** A word as code spells it. In scripts without spaces, each character is one. */
const WORD_IN_LINE =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}_])+/gu;
/** Longer lines are data or generated, and working out their numbers would be slow. */
const MAX_NUMBERS_LINE = 2000;

export class Lines {
  /** All words run together in lower case, so that case, separators and wrapping do not matter. */
  #letters = "";
  /** For each offset in those letters at which a word starts or the last one ends, its line. */
  readonly #boundaries = new Map<number, number>();
  #parts?: Map<string, number>;
  #quantities?: (Quantity & { line: number })[];

  constructor(readonly lines: NumberedLine[]) {
    for (const { line, text } of lines) {
      for (const word of wordsIn(text)) {
        this.#boundaries.set(this.#letters.length, line);
        this.#letters += word;
      }
    }
    this.#boundaries.set(this.#letters.length, 0);
  }

  /** The number of the first line that has the term, if any does. */
  find(term: Term): number | undefined {
    if (term.quantity) return this.#findQuantity(term.quantity);
    const wanted = wordsIn(term.text).join("");
    if (!wanted) return this.lines.find(({ text }) => text.includes(term.text))?.line;
    // A plain word may be one part of a longer name, as `json` is of `parseJson`.
    const isPlain = /^[A-Za-z]+$/.test(term.text) && partsOf(term.text).length === 1;
    return this.#findWords(wanted) ?? (isPlain ? this.#findPart(wanted) : undefined) ??
      (term.kind === "name" && /^[A-Z][A-Za-z]+s$/.test(term.text)
        ? this.#findWords(wanted.slice(0, -1))
        : undefined);
  }

  #findWords(wanted: string): number | undefined {
    for (let at = -1; wanted && (at = this.#letters.indexOf(wanted, at + 1)) >= 0;) {
      if (this.#boundaries.has(at) && this.#boundaries.has(at + wanted.length)) {
        return this.#boundaries.get(at);
      }
    }
  }

  #findPart(wanted: string): number | undefined {
    if (!this.#letters.includes(wanted)) return undefined;
    this.#parts ??= new Map(
      this.lines.toReversed().flatMap(({ line, text }) => {
        return (text.match(/\w+/g) ?? []).flatMap(partsOf).map((part) => [part, line] as const);
      }),
    );
    return this.#parts.get(wanted);
  }

  #findQuantity(claimed: Quantity): number | undefined {
    this.#quantities ??= this.lines.flatMap(({ line, text }) => {
      return quantitiesIn(text.slice(0, MAX_NUMBERS_LINE)).map((quantity) => ({
        ...quantity,
        line,
      }));
    });
    return this.#quantities.find((actual) => isSameQuantity(claimed, actual))?.line;
  }
}

function wordsIn(text: string): string[] {
  // An escape such as `\n` in a string is no letter of the word that follows it.
  const words = text.replace(/\\[nrt]/g, " ").toLowerCase().match(WORD_IN_LINE) ?? [];
  return words.map((word) => word.replaceAll("_", "")).filter(Boolean);
}
