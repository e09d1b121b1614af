/** Builds hashed vectors: counts each chunk's terms into the column of their bucket. */
import type { Postings } from "./columns.ts";
import { bucketOf, termsOf } from "./words.ts";

/** A word's hash gives it one of this many places, which it takes from any older word. */
const KNOWN_WORDS = 2 ** 18;

const IS_WORD_CHAR = Uint8Array.from({ length: 128 }, (_, code) => {
  return Number(/\w/.test(String.fromCharCode(code)));
});

interface Word {
  key: number;
  check: number;
  columns: Postings[];
  /** How often it has come up in the text that is being added. */
  count: number;
}

export class Embedder {
  readonly columns = new Map<number, Postings>();
  /** Code repeats its words, so each is split and stemmed once and then found by two hashes. */
  readonly #known = new Array<Word | undefined>(KNOWN_WORDS);

  /** Counts the words from `start` to `end` of `text` into `chunk`, and returns how many. */
  addText(chunk: number, text: string, start: number, end: number): number {
    const seen: Word[] = [];
    // This loop sees every character of the repository, so it makes no strings for known words.
    for (let at = start; at < end; at++) {
      const wordStart = at;
      let key = 0;
      let check = 0;
      for (; at < end; at++) {
        const code = text.charCodeAt(at);
        if (code < 128 && IS_WORD_CHAR[code] === 0) break;
        key = Math.imul(key ^ code, 0x01000193);
        check = (Math.imul(check, 131) + code) | 0;
      }
      if (at === wordStart) continue;
      const place = key & (KNOWN_WORDS - 1);
      let word = this.#known[place];
      if (word?.key !== key || word.check !== check) {
        const columns = termsOf(text.slice(wordStart, at)).map((term) => this.#column(term));
        this.#known[place] = word = { key, check, columns, count: 0 };
      }
      if (word.count++ === 0) seen.push(word);
    }
    let terms = 0;
    for (const word of seen) {
      for (const column of word.columns) countIn(column, chunk, word.count);
      terms += word.count * word.columns.length;
      word.count = 0;
    }
    return terms;
  }

  addTerm(chunk: number, term: string): void {
    countIn(this.#column(term), chunk, 1);
  }

  #column(term: string): Postings {
    const bucket = bucketOf(term);
    let column = this.columns.get(bucket);
    if (!column) this.columns.set(bucket, column = []);
    return column;
  }
}

function countIn(column: Postings, chunk: number, count: number): void {
  if (column.length > 0 && column[column.length - 2] === chunk) column[column.length - 1] += count;
  else column.push(chunk, count);
}
