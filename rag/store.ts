/** The index as data, and as `.ibid/index.json`. It is a cache: when in doubt it is rebuilt. */
import { attempt } from "../workspace/errors.ts";
import type { Store } from "../workspace/store.ts";

export const INDEX_FILE = "index.json";
export const VECTORS_FILE = "vectors.json";

/** Raise this with any change to the format, the chunks or the terms. */
const VERSION = 2;

export interface IndexData {
  /** One entry for each file. A file that is not text has no chunks. */
  paths: string[];
  stamps: number[];
  chunkCounts: number[];
  /** One entry for each chunk, in the order of the files: its last line, and its number of terms. */
  ends: number[];
  lengths: number[];
  columns: Uint8Array<ArrayBuffer>;
}

export function emptyIndex(): IndexData {
  const columns = new Uint8Array();
  return { paths: [], stamps: [], chunkCounts: [], ends: [], lengths: [], columns };
}

export function saveIndex(store: Store, data: IndexData): void {
  const columns = data.columns.toBase64();
  store.write(
    INDEX_FILE,
    JSON.stringify({ version: VERSION, checksum: checksum(data), ...data, columns }),
  );
}

/** The saved index, unless it is missing, damaged or of another version. */
export function loadIndex(store: Store): IndexData | undefined {
  return attempt(() => {
    const saved = JSON.parse(store.readText(INDEX_FILE)!);
    const { paths, stamps, chunkCounts, ends, lengths } = saved as IndexData;
    const columns = Uint8Array.fromBase64(saved.columns);
    const data = { paths, stamps, chunkCounts, ends, lengths, columns };
    const isWhole = saved.version === VERSION && saved.checksum === checksum(data) &&
      paths.every((path) => typeof path === "string") &&
      chunkCounts.every((count) => Number.isInteger(count) && count >= 0) &&
      chunkCounts.reduce((sum, count) => sum + count, 0) === ends.length;
    return isWhole ? data : undefined;
  });
}

/** Catches damage that leaves the JSON valid. A cryptographic hash would cost a tenth of a search. */
function checksum({ chunkCounts, ends, lengths, columns }: IndexData): number {
  const whole = columns.length >> 2;
  const parts = [
    new Int32Array(columns.buffer, columns.byteOffset, whole),
    ...[columns.subarray(4 * whole), chunkCounts, ends, lengths].map((part) =>
      new Int32Array(part)
    ),
  ];
  return parts.reduce(mixIn, 0);
}

function mixIn(sum: number, numbers: Int32Array): number {
  for (let at = 0; at < numbers.length; at++) sum = (Math.imul(sum, 31) + numbers[at]) | 0;
  return sum;
}
