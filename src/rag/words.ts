/** Counts the words of a chunk. This code sees every character of the repository, so it is built for speed. */
import type { NewEntries } from "./columns.ts";

/** The size of the word cache. A new word overwrites the word in its slot. */
const CACHE_SLOTS = 2 ** 19;
/** A slot holds two hashes of its word, where its buckets start, and how often it is in the current chunk. */
const [KEY, CHECK, FIRST, COUNT, SLOT_SIZE] = [0, 1, 2, 3, 4];
/** Tables of IDs have no end of new words, so the cache is emptied when it holds this many buckets. */
const MAX_CACHED_BUCKETS = 2 ** 22;

const IS_WORD_CHAR = Uint8Array.from({ length: 128 }, (_, code) => {
  return Number(/\w/.test(String.fromCharCode(code)));
});

/** Finds a word again by its hashes, without cutting it out of the text. A `Map` takes 60% more time. */
export class WordCounter {
  readonly #slots = new Int32Array(CACHE_SLOTS * SLOT_SIZE);
  /** The buckets of each cached word, ended by -1. An object for each word takes 13% more time. */
  readonly #buckets = [-1];

  constructor(readonly entries: NewEntries, readonly bucketsOf: (word: string) => number[]) {}

  /** Adds the words from `start` to `end` of `text` to the entries of `chunk`, and returns their number of terms. */
  count(chunk: number, text: string, start: number, end: number): number {
    const slots = this.#slots;
    const used: number[] = [];
    let terms = 0;
    if (this.#buckets.length > MAX_CACHED_BUCKETS) {
      slots.fill(0);
      this.#buckets.length = 1;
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
      const slot = (key & (CACHE_SLOTS - 1)) * SLOT_SIZE;
      if (slots[slot + KEY] !== key || slots[slot + CHECK] !== check) {
        terms += this.#add(slot, chunk);
        slots[slot + KEY] = key;
        slots[slot + CHECK] = check;
        slots[slot + FIRST] = this.#buckets.length;
        for (const bucket of this.bucketsOf(text.slice(wordStart, at))) this.#buckets.push(bucket);
        this.#buckets.push(-1);
      }
      if (slots[slot + COUNT]++ === 0) used.push(slot);
    }
    for (const slot of used) terms += this.#add(slot, chunk);
    return terms;
  }

  /** Moves the count of a slot's word to the entries, and returns how many terms that is. */
  #add(slot: number, chunk: number): number {
    const count = this.#slots[slot + COUNT];
    if (count === 0) return 0;
    this.#slots[slot + COUNT] = 0;
    const first = this.#slots[slot + FIRST];
    let at = first;
    for (; this.#buckets[at] >= 0; at++) this.entries.add(this.#buckets[at], chunk, count);
    return count * (at - first);
  }
}
