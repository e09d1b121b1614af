/** Tells which terms of a query a line has, quickly enough to ask it of every line of a dozen files. */
import type { Query } from "./query.ts";
import { relatedTerms } from "./synonyms.ts";
import { termsOf, WORD } from "./terms.ts";

/** A set of terms is a number with one bit for each, so a longer query keeps only this many. */
const MAX_TERMS = 31;
/** Longer lines are generated. Only their start and their first match are of any use. */
const MAX_WORDS_PER_LINE = 200;

/** The query's terms that a text has exactly, and those for which it has a synonym or an abbreviation. */
export interface Match {
  exact: number;
  related: number;
}

export class Matcher {
  /** The weight of each term, by its bit. */
  readonly weights: number[];
  readonly #byTerm = new Map<string, Match>();
  /** Code repeats its words, so each is split and stemmed only once. */
  readonly #byWord = new Map<string, Match>();
  /** A quick test that rules most lines and words out, since a stem is always a part of its word. */
  readonly #candidates: RegExp;

  constructor(readonly query: Query) {
    const terms = [...query.terms].sort(([, a], [, b]) => b - a).slice(0, MAX_TERMS);
    this.weights = terms.map(([, weight]) => weight);
    const related = relatedTerms(query);
    terms.forEach(([term], bit) => {
      this.#entryFor(term).exact |= 1 << bit;
      for (const other of related.get(term) ?? []) this.#entryFor(other).related |= 1 << bit;
    });
    const stems = [...this.#byTerm.keys()].filter((term) => /^\w+$/.test(term));
    this.#candidates = new RegExp([...stems, "[^\\0-\\x7f]"].join("|"), "i");
  }

  match(text: string): Match {
    const found = { exact: 0, related: 0 };
    if (!this.#candidates.test(text)) return found;
    const words = (text.match(WORD) ?? []).filter((word) => this.#candidates.test(word));
    for (const word of words.slice(0, MAX_WORDS_PER_LINE)) {
      const { exact, related } = this.#byWord.getOrInsertComputed(
        word,
        () => this.#matchWord(word),
      );
      found.exact |= exact;
      found.related |= related;
    }
    found.related &= ~found.exact;
    return found;
  }

  /** Where the first word stands that has a term of the query. */
  firstMatchIn(text: string): number | undefined {
    return text.matchAll(WORD).find(([word]) => this.match(word).exact !== 0)?.index;
  }

  #matchWord(word: string): Match {
    const found = { exact: 0, related: 0 };
    for (const term of termsOf(word)) {
      found.exact |= this.#byTerm.get(term)?.exact ?? 0;
      found.related |= this.#byTerm.get(term)?.related ?? 0;
    }
    return found;
  }

  #entryFor(term: string): Match {
    return this.#byTerm.getOrInsert(term, { exact: 0, related: 0 });
  }
}

/** Calls `visit` with the number of each bit that is set. */
export function eachTerm(terms: number, visit: (bit: number) => void): void {
  for (; terms !== 0; terms &= terms - 1) visit(31 - Math.clz32(terms & -terms));
}
