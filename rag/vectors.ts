/**
 * The hashed vectors of all chunks. This code sees every character of the repository, so it keeps to
 * flat arrays of numbers. The rest of ibid needs only `Embedder`, `mergeColumns` and `readColumns`.
 *
 * The vectors are a sparse matrix stored by column, so that a query reads only its own terms. All
 * numbers are varints. A column is the gap from the previous bucket, its length in bytes, then for
 * each chunk `2 * gap from the previous chunk + (count > 1)`, and the count if it is above 1.
 */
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
    const [entries, spare] = [
      this.#entries.subarray(0, this.#length),
      new Int32Array(this.#length),
    ];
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
    const [first, count] = [this.#known[place + FIRST], this.#known[place + COUNT]];
    if (count === 0) return 0;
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

/** Chunk numbers in rising order, each followed by its count. */
export type Postings = number[];

/** Buckets, each followed by a `packed` chunk and count. A chunk may come twice in a row. */
export type Entries = Int32Array<ArrayBuffer>;

/** BM25 hardly tells higher counts apart. */
const COUNT_BITS = 7;
const MAX_COUNT = 2 ** COUNT_BITS - 1;

function packed(chunk: number, count: number): number {
  return chunk << COUNT_BITS | Math.min(count, MAX_COUNT);
}

/** Columns can only be read in order, so the first pass leaves places for later ones to start from. */
const bookmarks = new WeakMap<Uint8Array, ColumnReader[]>();
const BOOKMARK_GAP = BUCKETS / 256;

export function readColumns(bytes: Uint8Array, buckets: number[]): Map<number, Postings> {
  const found = new Map<number, Postings>();
  const marks = bookmarks.get(bytes) ?? [new ColumnReader(bytes)];
  bookmarks.set(bytes, marks);
  for (const bucket of buckets) {
    const columns = (marks.findLast((mark) => mark.bucket <= bucket) ?? marks[0]).copy();
    while (columns.bucket < bucket) {
      columns.next();
      if (columns.bucket > marks[marks.length - 1].bucket + BOOKMARK_GAP) {
        marks.push(columns.copy());
      }
    }
    if (columns.bucket !== bucket) continue;
    const postings: Postings = [];
    columns.forEach((chunk, count) => postings.push(chunk, count));
    found.set(bucket, postings);
  }
  return found;
}

/**
 * Joins old columns with added ones in one pass, so that unchanged files need not be read again.
 * `renumbered` gives each old chunk's new number, or -1. Added chunks come after all kept ones.
 */
export function mergeColumns(
  old: Uint8Array,
  renumbered: Int32Array,
  added: Entries,
): Uint8Array<ArrayBuffer> {
  const [merged, column] = [new Writer(old.length + added.length), new Writer(0)];
  const columns = new ColumnReader(old);
  let [nextAdded, lastBucket, lastChunk] = [0, 0, 0];

  function append(chunk: number, count: number): void {
    if (chunk < 0) return;
    column.varint(2 * (chunk - lastChunk) + Number(count > 1));
    if (count > 1) column.varint(count);
    lastChunk = chunk;
  }
  const appendOld = (chunk: number, count: number): void => append(renumbered[chunk], count);

  while (columns.bucket < END || nextAdded < added.length) {
    const bucket = Math.min(columns.bucket, nextAdded < added.length ? added[nextAdded] : END);
    column.length = lastChunk = 0;
    if (columns.bucket === bucket) {
      columns.forEach(appendOld);
      columns.next();
    }
    for (let count = 0; nextAdded < added.length && added[nextAdded] === bucket; nextAdded += 2) {
      const chunk = added[nextAdded + 1] >>> COUNT_BITS;
      count += added[nextAdded + 1] & MAX_COUNT;
      if (added[nextAdded + 2] === bucket && added[nextAdded + 3] >>> COUNT_BITS === chunk) {
        continue;
      }
      append(chunk, count);
      count = 0;
    }
    if (column.length === 0) continue;
    merged.varint(bucket - lastBucket);
    merged.varint(column.length);
    for (let at = 0; at < column.length; at++) merged.byte(column.bytes[at]);
    lastBucket = bucket;
  }
  return merged.bytes.slice(0, merged.length);
}

/** Above every bucket. */
const END = 2 ** 30 - 1;

class ColumnReader {
  bucket = 0;
  #at = 0;
  #start = 0;
  #end = 0;

  constructor(readonly bytes: Uint8Array) {
    this.next();
  }

  copy(): ColumnReader {
    const copy = new ColumnReader(this.bytes);
    copy.bucket = this.bucket;
    copy.#start = this.#start;
    copy.#end = this.#end;
    return copy;
  }

  next(): void {
    this.#at = this.#end;
    this.bucket = this.#at < this.bytes.length ? this.bucket + this.#varint() : END;
    const length = this.#varint();
    this.#start = this.#at;
    this.#end = Math.min(this.#at + length, this.bytes.length);
  }

  forEach(visit: (chunk: number, count: number) => void): void {
    this.#at = this.#start;
    for (let chunk = 0; this.#at < this.#end;) {
      const code = this.#varint();
      chunk += code >>> 1;
      visit(chunk, code & 1 ? this.#varint() : 1);
    }
  }

  #varint(): number {
    let value = 0;
    for (let shift = 0; this.#at < this.bytes.length; shift += 7) {
      const byte = this.bytes[this.#at++];
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    return value & END;
  }
}

class Writer {
  bytes: Uint8Array<ArrayBuffer>;
  length = 0;

  constructor(expectedLength: number) {
    this.bytes = new Uint8Array(expectedLength + 2 ** 16);
  }

  varint(value: number): void {
    for (; value >= 0x80; value >>>= 7) this.byte(value | 0x80);
    this.byte(value);
  }

  byte(value: number): void {
    if (this.length === this.bytes.length) {
      this.bytes = new Uint8Array(this.bytes.buffer.transfer(2 * this.length));
    }
    this.bytes[this.length++] = value;
  }
}
