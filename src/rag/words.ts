/** Counts the words of a chunk. This code sees every character of the repository, so it is built for speed. */

/** The size of the word cache. A new word overwrites the word in its slot. */
const CACHE_SLOTS = 2 ** 19;
/** A slot holds two hashes of its word, and how often that word is in the current chunk. */
const [KEY, CHECK, COUNT, SLOT_SIZE] = [0, 1, 2, 3];

const IS_WORD_CHAR = Uint8Array.from({ length: 128 }, (_, code) => {
  return Number(/\w/.test(String.fromCharCode(code)));
});

export interface Word {
  text: string;
  /** How often it is in the chunk that was counted last. */
  count: number;
  /** The caller keeps the word's buckets here, and finds them again while the word is cached. */
  buckets?: number[];
}

/** Finds a word again by its hashes, without cutting it out of the text. A `Map` takes 60% more time. */
export class WordCounter {
  readonly #slots = new Int32Array(CACHE_SLOTS * SLOT_SIZE);
  readonly #words = new Array<Word>(CACHE_SLOTS);

  /** Returns the words from `start` to `end` of `text`. A word that lost its slot meanwhile comes twice. */
  count(text: string, start: number, end: number): Word[] {
    const slots = this.#slots;
    const used: number[] = [];
    const words: Word[] = [];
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
      const slot = key & (CACHE_SLOTS - 1);
      const base = slot * SLOT_SIZE;
      if (slots[base + KEY] !== key || slots[base + CHECK] !== check) {
        this.#collect(slot, words);
        slots[base + KEY] = key;
        slots[base + CHECK] = check;
        // A plain slice would keep the whole file in memory for as long as the word is cached.
        this.#words[slot] = {
          text: ` ${text.slice(wordStart, at)}`.slice(1),
          count: 0,
          buckets: undefined,
        };
      }
      if (slots[base + COUNT]++ === 0) used.push(slot);
    }
    for (const slot of used) this.#collect(slot, words);
    return words;
  }

  /** Moves the word of a slot to `words`, if it has been counted. */
  #collect(slot: number, words: Word[]): void {
    const count = this.#slots[slot * SLOT_SIZE + COUNT];
    if (count === 0) return;
    this.#slots[slot * SLOT_SIZE + COUNT] = 0;
    this.#words[slot].count = count;
    words.push(this.#words[slot]);
  }
}
