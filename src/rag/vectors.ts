/**
 * Turns text into hashed vectors: for each chunk, how often each bucket's terms stand in it. This
 * code sees every character of the repository, so it keeps to flat arrays of numbers.
 */
import { type Entries, packed } from "./columns.ts";
import { bucketOf, BUCKETS, termsOf } from "./terms.ts";

/** A word's hash gives it one of this many places, which it takes from any older word. */
const PLACES = 2 ** 19;
/** What a place holds: two hashes, where the word's buckets are, and its count in this chunk. */
const [KEY, CHECK, FIRST, COUNT, PLACE_SIZE] = [0, 1, 2, 3, 4];
/** Tables of IDs have no end of new words, so what is known is dropped at this size. */
const MAX_REMEMBERED_TERMS = 2 ** 22;
const DIGIT_BITS = Math.log2(BUCKETS) / 2;

const IS_WORD_CHAR = Uint8Array.from({ length: 128 }, (_, code) => {
  return Number(/\w/.test(String.fromCharCode(code)));
});

export class Embedder {
  /** Code repeats its words, so each is split and stemmed once and then found by two hashes. */
  readonly #known = new Int32Array(PLACES * PLACE_SIZE);
  /** The buckets of each known word, ended by -1. */
  readonly #bucketsOfWords: number[] = [-1];
  #entries: Entries = new Int32Array(2 ** 12);
  #length = 0;

  /** Counts the words from `start` to `end` of `text` into `chunk`, and returns how many terms. */
  addText(chunk: number, text: string, start: number, end: number): number {
    const known = this.#known;
    const seen: number[] = [];
    let terms = 0;
    if (this.#bucketsOfWords.length > MAX_REMEMBERED_TERMS) {
      known.fill(0);
      this.#bucketsOfWords.length = 1;
    }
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
      const place = (key & (PLACES - 1)) * PLACE_SIZE;
      if (known[place + KEY] !== key || known[place + CHECK] !== check) {
        terms += this.#flush(place, chunk);
        this.#learn(place, key, check, text.slice(wordStart, at));
      }
      if (known[place + COUNT]++ === 0) seen.push(place);
    }
    for (const place of seen) terms += this.#flush(place, chunk);
    return terms;
  }

  addTerm(chunk: number, term: string): void {
    this.#add(bucketOf(term), chunk, 1);
  }

  /** All that was added, by bucket. The sort is stable, so each bucket's chunks stay in order. */
  sorted(): Entries {
    const entries = this.#entries.subarray(0, this.#length);
    const spare = new Int32Array(this.#length);
    sortByDigit(entries, spare, 0);
    sortByDigit(spare, entries, DIGIT_BITS);
    return entries;
  }

  #learn(place: number, key: number, check: number, word: string): void {
    this.#known[place + KEY] = key;
    this.#known[place + CHECK] = check;
    this.#known[place + FIRST] = this.#bucketsOfWords.length;
    for (const term of termsOf(word)) this.#bucketsOfWords.push(bucketOf(term));
    this.#bucketsOfWords.push(-1);
  }

  /** Adds the word at `place` as often as it was counted, and returns how many terms that is. */
  #flush(place: number, chunk: number): number {
    const count = this.#known[place + COUNT];
    if (count === 0) return 0;
    const first = this.#known[place + FIRST];
    let at = first;
    for (; this.#bucketsOfWords[at] >= 0; at++) this.#add(this.#bucketsOfWords[at], chunk, count);
    this.#known[place + COUNT] = 0;
    return count * (at - first);
  }

  #add(bucket: number, chunk: number, count: number): void {
    if (this.#length === this.#entries.length) {
      this.#entries = new Int32Array(this.#entries.buffer.transfer(2 * this.#entries.byteLength));
    }
    this.#entries[this.#length++] = bucket;
    this.#entries[this.#length++] = packed(chunk, count);
  }
}

/** One pass of a radix sort, on the digit of each bucket that starts at bit `shift`. */
function sortByDigit(from: Entries, to: Entries, shift: number): void {
  const mask = 2 ** DIGIT_BITS - 1;
  const starts = new Int32Array(mask + 2);
  for (let at = 0; at < from.length; at += 2) starts[(from[at] >> shift & mask) + 1] += 2;
  for (let digit = 1; digit <= mask; digit++) starts[digit] += starts[digit - 1];
  for (let at = 0; at < from.length; at += 2) {
    const end = starts[from[at] >> shift & mask] += 2;
    to[end - 2] = from[at];
    to[end - 1] = from[at + 1];
  }
}
