/** Brings the index up to date, by reading only the files that changed and cutting them into chunks. */
import { pause, type Progress } from "../system/pause.ts";
import { splitLines } from "../system/text.ts";
import { NotText, Secret } from "../workspace/boundary.ts";
import type { FileEntry } from "../workspace/walk.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { chunksOf } from "./chunks.ts";
import { mergeColumns } from "./columns.ts";
import { withoutEncodedData } from "./encoded.ts";
import { emptyIndex, type IndexData, UNREAD } from "./index_file.ts";
import { searchableFiles } from "./omissions.ts";
import { Embedder } from "./vectors.ts";

/** Returns `old` itself if nothing has changed. */
export async function updateIndex(
  old: IndexData,
  workspace: Workspace,
  onProgress?: Progress,
  signal?: AbortSignal,
): Promise<IndexData> {
  const toRead = new Map(searchableFiles(workspace).map((file) => [file.path, file]));
  const isKept = old.paths.map((path, at) => {
    const file = toRead.get(path);
    const isStillUnread = old.fingerprints[at] === UNREAD && file &&
      indexedTextOf(file, workspace) === undefined;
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
    const text = indexedTextOf(file, workspace);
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
    const { ends, terms } = chunksOf(path, splitLines(text));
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
function indexedTextOf(file: FileEntry, workspace: Workspace): string | undefined {
  try {
    const text = workspace.documents.texts.of(file) ?? workspace.readListed(file);
    return withoutEncodedData(text);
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
