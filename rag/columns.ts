/**
 * The hashed vectors of all chunks, as a sparse matrix stored by column: for each bucket in use,
 * the chunks that have it and how often. A query reads only the columns of its own terms.
 *
 * All numbers are varints. A column is the gap from the previous bucket, its length in bytes, then
 * for each chunk `2 * gap from the previous chunk + (count > 1)`, and the count if it is above 1.
 */

/** Chunk numbers in rising order, each followed by its count. */
export type Postings = number[];

/** Buckets, each followed by a `packed` chunk and count. A chunk may come twice in a row. */
export type Entries = Int32Array<ArrayBuffer>;

/** BM25 hardly tells higher counts apart. */
const COUNT_BITS = 7;
const MAX_COUNT = 2 ** COUNT_BITS - 1;

export function packed(chunk: number, count: number): number {
  return chunk << COUNT_BITS | Math.min(count, MAX_COUNT);
}

export function readColumns(bytes: Uint8Array, buckets: number[]): Map<number, Postings> {
  const found = new Map<number, Postings>();
  const columns = new ColumnReader(bytes);
  for (const bucket of buckets.toSorted((a, b) => a - b)) {
    while (columns.bucket < bucket) columns.next();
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
