/**
 * The hashed vectors of all chunks, as a sparse matrix stored by column, so that a query reads only
 * its own terms. All numbers are varints. A column is the gap from the previous bucket, its length in
 * bytes, then for each chunk `2 * gap from the previous chunk + (count > 1)`, and the count if above 1.
 */

/** Buckets, each followed by one number that holds a chunk and a count. A chunk may come twice in a row. */
export type Entries = Int32Array<ArrayBuffer>;

/** A count is capped to fit this many bits, since BM25 scores higher counts almost the same. */
const COUNT_BITS = 7;
const MAX_COUNT = 2 ** COUNT_BITS - 1;

/** A bucket has at most this many bits, and the sort takes half of them at a time. */
const BUCKET_BITS = 28;
const DIGIT_BITS = BUCKET_BITS / 2;
/** This is above every bucket. */
const END = 2 ** 30 - 1;
const BOOKMARK_GAP = 2 ** BUCKET_BITS / 256;

/** The entries of the vectors that are being added. */
export class NewEntries {
  #entries: Entries = new Int32Array(2 ** 12);
  #length = 0;

  add(bucket: number, chunk: number, count: number): void {
    if (this.#length === this.#entries.length) {
      this.#entries = new Int32Array(this.#entries.buffer.transfer(2 * this.#entries.byteLength));
    }
    this.#entries[this.#length++] = bucket;
    this.#entries[this.#length++] = chunk << COUNT_BITS | Math.min(count, MAX_COUNT);
  }

  /** The sort is stable, so each bucket's chunks stay in order. */
  sortedByBucket(): Entries {
    const entries = this.#entries.subarray(0, this.#length);
    const spare = new Int32Array(this.#length);
    sortByDigit(entries, spare, 0);
    sortByDigit(spare, entries, DIGIT_BITS);
    return entries;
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

export class Columns {
  /** Columns can only be read in order, so the first pass saves offsets from which later lookups start. */
  readonly #marks = [{ bucket: 0, end: 0 }];

  constructor(readonly bytes: Uint8Array) {}

  find(bucket: number): ColumnReader | undefined {
    const marks = this.#marks;
    const start = marks.findLast((mark) => mark.bucket < bucket) ?? marks[0];
    const reader = new ColumnReader(this.bytes, start.bucket, start.end);
    for (reader.next(); reader.bucket < bucket; reader.next()) {
      const isFar = reader.bucket > marks[marks.length - 1].bucket + BOOKMARK_GAP;
      if (isFar) marks.push({ bucket: reader.bucket, end: reader.end });
    }
    return reader.bucket === bucket ? reader : undefined;
  }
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
  const merged = new Writer(old.length + added.length);
  const column = new Writer(0);
  const columns = new ColumnReader(old);
  columns.next();
  let nextAdded = 0;
  let lastBucket = 0;
  let lastChunk = 0;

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
      const isRepeated = added[nextAdded + 2] === bucket &&
        added[nextAdded + 3] >>> COUNT_BITS === chunk;
      if (isRepeated) continue;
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

class ColumnReader {
  #at = 0;
  #start = 0;

  /** It starts after the column of `bucket`, which stops at the offset `end`. */
  constructor(readonly bytes: Uint8Array, public bucket = 0, public end = 0) {}

  next(): void {
    this.#at = this.end;
    this.bucket = this.#at < this.bytes.length ? this.bucket + this.#varint() : END;
    const length = this.#varint();
    this.#start = this.#at;
    this.end = Math.min(this.#at + length, this.bytes.length);
  }

  forEach(visit: (chunk: number, count: number) => void): void {
    this.#at = this.#start;
    for (let chunk = 0; this.#at < this.end;) {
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
