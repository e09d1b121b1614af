/** Looks for a term in some lines, whatever its letter case, its separators or its unit. */
import { partsOf } from "../rag/terms.ts";
import type { NumberedLine } from "../system/excerpts.ts";
import { isSameQuantity, quantitiesIn, type Quantity } from "./quantities.ts";
import type { Term } from "./terms.ts";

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

/** Texts that are no lines of a file, and so have the number 0. */
export function unnumbered(texts: string[]): Lines {
  return new Lines(texts.map((text) => ({ line: 0, text })));
}
