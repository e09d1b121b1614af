/** Builds the whole index ahead of time, and says how large it is. */
import type { CodeIndex } from "../../src/rag/code_index.ts";
import { INDEX_FILE } from "../../src/rag/index_file.ts";
import { warnOf } from "../../src/rag/omissions.ts";

export interface Statistics {
  files: number;
  chunks: number;
  /** The size of the saved index, or null if there is none. */
  saved_bytes: number | null;
}

/** A refresh, with the slower parts too. With `documents`, they are searched from now on. */
export async function buildIndex(
  index: CodeIndex,
  { documents = false, signal }: { documents?: boolean; signal?: AbortSignal } = {},
): Promise<Statistics> {
  await index.workspace.documents?.update(documents, index.onProgress, signal);
  const { data } = await index.refresh(signal);
  await index.ranking?.update(data, signal);
  warnOf(index.unsearched());
  return await statisticsOf(index);
}

export async function statisticsOf(index: CodeIndex): Promise<Statistics> {
  const { chunkCounts, ends } = (await index.ready()).data;
  const saved_bytes = index.workspace.store.stat(INDEX_FILE)?.size ?? null;
  return { files: chunkCounts.filter(Boolean).length, chunks: ends.length, saved_bytes };
}
