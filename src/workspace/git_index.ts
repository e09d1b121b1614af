/** Reads from git's index which files it tracks. */
import { Failure } from "../system/errors.ts";

/** An entry starts with times, a mode and the like. Its hash, flags and path follow. */
const STAT_BYTES = 40;
const HAS_MORE_FLAGS = 0x4000;
/** Two bytes can count this far, so version 4 needs no more for a length. */
const MAX_PATH_BYTES = 16_384;

/** The tracked paths that start with `prefix`, and their folders, in composed Unicode. */
export function trackedPaths(bytes: Uint8Array, hashBytes: number, prefix: string): Set<string> {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const decoder = new TextDecoder();
  const wordAt = (at: number): string => decoder.decode(bytes.subarray(at, at + 4));
  const version = wordAt(0) === "DIRC" ? view.getUint32(4) : 0;
  if (version < 2 || version > 4) throw new Failure("it is damaged, or of a newer git");

  const paths = new Set<string>();
  const name = new Uint8Array(MAX_PATH_BYTES);
  let length = 0;
  let entry = 12;
  for (let left = view.getUint32(8); left > 0; left--) {
    let at = entry + STAT_BYTES + hashBytes;
    at += view.getUint16(at) & HAS_MORE_FLAGS ? 4 : 2;
    // Version 4 says how many bytes to drop from the path before, and then what to add.
    let dropped = version === 4 ? bytes[at++] : length;
    if (version === 4 && dropped > 127) dropped = (dropped - 127) * 128 + bytes[at++];
    const end = bytes.indexOf(0, at);
    if (end < 0) throw new Failure("it is cut short");
    name.set(bytes.subarray(at, end), length - dropped);
    length += end - at - dropped;
    entry = version === 4 ? end + 1 : entry + ((end - entry + 8) & ~7);

    let path = decoder.decode(name.subarray(0, length)).normalize();
    // The entries are sorted, so those with the prefix lie together.
    if (!path.startsWith(prefix) && paths.size > 0) return paths;
    while (path.startsWith(prefix) && path !== "" && !paths.has(path)) {
      paths.add(path);
      path = path.slice(0, Math.max(0, path.lastIndexOf("/")));
    }
  }
  if (wordAt(entry) === "link") throw new Failure("it is split, by core.splitIndex");
  return paths;
}
