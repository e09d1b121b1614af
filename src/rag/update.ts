/** Brings the index up to date, by reading only the files that changed and cutting them into chunks. */
import { pause } from "../system/errors.ts";
import { splitLines } from "../system/text.ts";
import type { FileEntry } from "../workspace/walk.ts";
import { NotText, Secret } from "../workspace/workspace.ts";
import { mergeColumns } from "./columns.ts";
import type { Structure } from "./hits.ts";
import { emptyIndex, type IndexData, UNREAD } from "./index_file.ts";
import { type Corpus, searchableFiles } from "./omissions.ts";
import { termsOfPath } from "./terms.ts";
import { Embedder } from "./vectors.ts";

const MIN_CHUNK_LINES = 20;
const MAX_CHUNK_LINES = 80;
const PLAIN_TEXT: Structure = { breaks: [], terms: [] };

/** Returns `old` itself if nothing has changed. */
export async function updateIndex(
  old: IndexData,
  corpus: Corpus,
  signal?: AbortSignal,
): Promise<IndexData> {
  const { workspace, analyzer, onProgress } = corpus;
  const toRead = new Map(searchableFiles(workspace).map((file) => [file.path, file]));
  const isKept = old.paths.map((path, at) => {
    const file = toRead.get(path);
    const isStillUnread = old.fingerprints[at] === UNREAD && file &&
      indexedTextOf(file, corpus) === undefined;
    const isSame = isStillUnread || file?.fingerprint === old.fingerprints[at];
    if (isSame) toRead.delete(path);
    return isSame;
  });
  if (toRead.size === 0 && isKept.every(Boolean)) return old;

  const { data, renumbered } = keepOnly(old, isKept);
  const embedder = new Embedder();
  for (const [done, file] of [...toRead.values()].entries()) {
    onProgress?.(done, toRead.size);
    await pause(signal);
    const text = indexedTextOf(file, corpus);
    data.paths.push(file.path);
    data.fingerprints.push(text === undefined ? UNREAD : file.fingerprint);
    data.chunkCounts.push(text ? addChunks(file.path, text) : 0);
  }
  const added = embedder.sorted();
  await pause(signal);
  data.columns = mergeColumns(old.columns, renumbered, added);
  return data;

  /** Returns how many chunks the file has. */
  function addChunks(path: string, text: string): number {
    const lines = splitLines(text);
    const { breaks, terms } = analyzer?.structureOf(path, lines) ?? PLAIN_TEXT;
    const ends = chunkEnds([...breaks, lines.length]);
    for (const term of termsOfPath(path)) embedder.addTerm(data.ends.length, term);
    let line = 0;
    let offset = 0;
    let next = 0;
    for (const end of ends) {
      const chunk = data.ends.push(end) - 1;
      const start = offset;
      for (; line < end; line++) offset = text.indexOf("\n", offset) + 1 || text.length;
      while (terms[next]?.line <= end) embedder.addTerm(chunk, terms[next++].term);
      data.lengths.push(embedder.addText(chunk, text, start, offset));
    }
    return ends.length;
  }
}

/** Empty for a file that has no text to index, and undefined for one that cannot be read now. */
function indexedTextOf(file: FileEntry, { workspace, analyzer }: Corpus): string | undefined {
  try {
    const text = workspace.documents?.indexedText(file) ?? workspace.readListed(file);
    return analyzer?.wordsOf(text) ?? text;
  } catch (error) {
    return error instanceof NotText || error instanceof Secret ? "" : undefined;
  }
}

/** `renumbered` gives each old chunk's new number, or -1. */
function keepOnly(old: IndexData, isKept: boolean[]): { data: IndexData; renumbered: Int32Array } {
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

/** The last line of each chunk. The last of the `breaks` is the end of the file. */
function chunkEnds(breaks: number[]): number[] {
  const ends: number[] = [];
  let done = 0;
  for (const [at, end] of breaks.entries()) {
    while (end - done > MAX_CHUNK_LINES) {
      done += Math.min(MAX_CHUNK_LINES, (end - done) >> 1);
      ends.push(done);
    }
    if (end - done >= (at === breaks.length - 1 ? 1 : MIN_CHUNK_LINES)) ends.push(done = end);
  }
  return ends;
}
