/** The index as data, and as the file `.ibid/index.json`. */
import { attempt } from "../system/errors.ts";
import type { Store } from "../system/store.ts";

export const INDEX_FILE = "index.json";
export const VECTORS_FILE = "vectors.json";

/** Raise this with any change to the format, the chunks, the terms or a language's patterns. */
const VERSION = 5;

/** The fingerprint of a file that could not be read. It matches none, so the file is tried again. */
export const UNREAD = 0;

export interface IndexData {
  /** One entry for each file. A file that is not text has no chunks. */
  paths: string[];
  fingerprints: number[];
  chunkCounts: number[];
  /** One entry for each chunk, in the order of the files: its last line, and its number of terms. */
  ends: number[];
  lengths: number[];
  columns: Uint8Array<ArrayBuffer>;
}

export function emptyIndex(): IndexData {
  const columns = new Uint8Array();
  return { paths: [], fingerprints: [], chunkCounts: [], ends: [], lengths: [], columns };
}

export function saveIndex(store: Store, data: IndexData): void {
  if (!store.writable) return;
  const saved = { version: VERSION, checksum: checksum(data), ...data };
  store.write(INDEX_FILE, JSON.stringify({ ...saved, columns: data.columns.toBase64() }));
}

/** The saved index, unless it is missing, damaged or of another version. */
export function loadIndex(store: Store): IndexData | undefined {
  return attempt(() => {
    const saved = JSON.parse(store.readText(INDEX_FILE) ?? "");
    if (saved.version !== VERSION) return undefined;
    const { paths, fingerprints, chunkCounts, ends, lengths } = saved as IndexData;
    const columns = Uint8Array.fromBase64(saved.columns);
    const data = { paths, fingerprints, chunkCounts, ends, lengths, columns };
    const isWhole = saved.checksum === checksum(data) &&
      fingerprints.length === paths.length && paths.every((path) => typeof path === "string") &&
      chunkCounts.every((count) => Number.isInteger(count) && count >= 0) &&
      chunkCounts.reduce((sum, count) => sum + count, 0) === ends.length;
    return isWhole ? data : undefined;
  });
}

/** Catches damage that leaves the JSON valid. A cryptographic hash would cost a tenth of a search. */
function checksum({ chunkCounts, ends, lengths, columns }: IndexData): number {
  const words = new Int32Array(columns.buffer, columns.byteOffset, columns.length >> 2);
  const others = [columns.subarray(words.byteLength), chunkCounts, ends, lengths];
  return [words, ...others.map((numbers) => new Int32Array(numbers))].reduce(mixIn, 0);
}

function mixIn(sum: number, numbers: Int32Array): number {
  for (let at = 0; at < numbers.length; at++) sum = (Math.imul(sum, 31) + numbers[at]) | 0;
  return sum;
}

/** Returns the files of `old` that are kept. `renumbered` gives each old chunk's new number, or -1. */
export function keepOnly(
  old: IndexData,
  isKept: boolean[],
): { data: IndexData; renumbered: Int32Array } {
  const data = emptyIndex();
  const renumbered = new Int32Array(old.ends.length).fill(-1);
  let end = 0;
  for (const [file, count] of old.chunkCounts.entries()) {
    end += count;
    if (!isKept[file]) continue;
    data.paths.push(old.paths[file]);
    data.fingerprints.push(old.fingerprints[file]);
    data.chunkCounts.push(count);
    for (let chunk = end - count; chunk < end; chunk++) {
      renumbered[chunk] = data.ends.length;
      data.ends.push(old.ends[chunk]);
      data.lengths.push(old.lengths[chunk]);
    }
  }
  return { data, renumbered };
}
