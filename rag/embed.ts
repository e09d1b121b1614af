/** Builds hashed vectors: counts each chunk's terms into the column of their bucket. */
import type { Postings } from "./columns.ts";
import { bucketOf, termsOf } from "./words.ts";

/** Past this many distinct words, which only data files reach, the memory of them starts anew. */
const MAX_KNOWN_WORDS = 500_000;

const IS_WORD_CHAR = Uint8Array.from({ length: 128 }, (_, code) => {
  return Number(/\w/.test(String.fromCharCode(code)));
});

export class Embedder {
  readonly columns = new Map<number, Postings>();
  /** Code repeats its words, so each is split and stemmed once and then found by two hashes. */
  readonly #known = new Map<number, { check: number; columns: Postings[] }>();

  /** Counts the words from `start` to `end` of `text` into `chunk`, and returns how many. */
  addText(chunk: number, text: string, start: number, end: number): number {
    if (this.#known.size > MAX_KNOWN_WORDS) this.#known.clear();
    let words = 0;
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
      let word = this.#known.get(key >> 2);
      if (word?.check !== check) {
        const columns = termsOf(text.slice(wordStart, at)).map((term) => this.#column(term));
        this.#known.set(key >> 2, word = { check, columns });
      }
      for (const column of word.columns) countIn(column, chunk);
      words += word.columns.length;
    }
    return words;
  }

  addTerm(chunk: number, term: string): void {
    countIn(this.#column(term), chunk);
  }

  #column(term: string): Postings {
    const bucket = bucketOf(term);
    let column = this.columns.get(bucket);
    if (!column) this.columns.set(bucket, column = []);
    return column;
  }
}

function countIn(column: Postings, chunk: number): void {
  if (column.length > 0 && column[column.length - 2] === chunk) column[column.length - 1]++;
  else column.push(chunk, 1);
}
