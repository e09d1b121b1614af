/** Brings dense vectors up to date, embedding only the chunks that are new or changed. */
import { sha256 } from "../workspace/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { CodeIndex } from "./index.ts";
import type { RankedChunk } from "./rank.ts";
import type { IndexData } from "./store.ts";
import { quantised, type Vectors } from "./vectors.ts";

/** About the 512 tokens that small embedding models take. */
export const MAX_TEXT_LENGTH = 1200;
const SAVE_INTERVAL_MS = 2000;

export interface EmbeddingModel {
  /** Vectors under different names are never compared. */
  name: string;
  batchSize: number;
  embed(texts: string[], signal?: AbortSignal): Promise<number[][]>;
}

type Range = Omit<RankedChunk, "score">;

/** It saves as it goes, so an interrupt loses little. */
export async function updateVectors(
  vectors: Vectors,
  data: IndexData,
  model: EmbeddingModel,
  { workspace, observer }: CodeIndex,
  signal?: AbortSignal,
): Promise<void> {
  const missing = [...await missingTexts(vectors, data, workspace)];
  if (missing.length === 0) return;
  if (!vectors.store.writable) {
    observer.warn?.(
      "The vectors are made anew on each run. Run Deno with --allow-write=.ibid.",
    );
  }
  let savedAt = 0;
  try {
    for (let done = 0; done < missing.length; done += model.batchSize) {
      observer.progress?.(done, missing.length);
      const batch = missing.slice(done, done + model.batchSize);
      const embedded = await model.embed(batch.map(([, text]) => text), signal);
      vectors.checkFits(embedded[0]);
      batch.forEach(([hash], at) => vectors.byHash.set(hash, quantised(embedded[at])));
      if (Date.now() - savedAt < SAVE_INTERVAL_MS) continue;
      vectors.save();
      savedAt = Date.now();
    }
  } finally {
    vectors.save();
  }
}

/** Notes the hashes of every chunk, and returns the texts of those that lack a vector. */
async function missingTexts(
  vectors: Vectors,
  data: IndexData,
  workspace: Workspace,
): Promise<Map<string, string>> {
  const missing = new Map<string, string>();
  const files: Vectors["files"] = new Map();
  for (const { path, stamp, ranges } of filesIn(data)) {
    const known = vectors.files.get(path);
    const isDone = known?.stamp === stamp && known.hashes.length === ranges.length &&
      known.hashes.every((hash) => vectors.byHash.has(hash));
    files.set(path, isDone ? known : { stamp, hashes: [] });
    for (const text of isDone ? [] : await textsOf(workspace, path, ranges)) {
      const hash = (await sha256(new TextEncoder().encode(text))).slice(0, 16);
      files.get(path)!.hashes.push(hash);
      if (!vectors.byHash.has(hash)) missing.set(hash, text);
    }
  }
  vectors.files = files;
  return missing;
}

export async function textsOf(
  workspace: Workspace,
  path: string,
  ranges: Range[],
): Promise<string[]> {
  const lines = await workspace.readLines(path).catch(() => []);
  return ranges.map(({ start_line, end_line }) => {
    const code = lines.slice(start_line - 1, end_line).join(" ").replace(/\s+/g, " ");
    return `${path}\n${code}`.slice(0, MAX_TEXT_LENGTH).toWellFormed();
  });
}

export function* filesIn(
  data: IndexData,
): Generator<{ path: string; stamp: number; ranges: Range[] }> {
  let first = 0;
  for (const [file, path] of data.paths.entries()) {
    const ends = data.ends.slice(first, first += data.chunkCounts[file]);
    const ranges = ends.map((end_line, at) => ({
      path,
      start_line: (ends[at - 1] ?? 0) + 1,
      end_line,
    }));
    yield { path, stamp: data.stamps[file], ranges };
  }
}
