/** One model's dense vectors, at one byte a dimension in `.ibid/vectors.json`, and their upkeep. */
import { attempt } from "../../system/errors.ts";
import type { Progress } from "../../system/pause.ts";
import type { Store } from "../../system/store.ts";
import { clip, sha256 } from "../../system/text.ts";
import { warn } from "../../system/warnings.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { RankedChunk } from "../hits.ts";
import type { IndexData } from "../index_file.ts";

export const VECTORS_FILE = "vectors.json";
const PATIENCE_MS = 30_000;
const VERSION = 2;
/** Another model may be loaded under the same name, and then gives this text another vector. */
const PROBE = "function parse(text) reads a date, and throws an error if it cannot";
const SAME_MODEL_COSINE = 0.98;

export class Vectors {
  /** By the hash of the text, so that a chunk which only moved is not embedded again. */
  readonly byHash = new Map<string, Int8Array>();
  /** Each file's fingerprint and the hashes of its chunks, so that an unchanged file is not read. */
  files = new Map<string, { fingerprint: number; hashes: string[] }>();

  #probe?: Int8Array;

  /** Starts empty if what is saved is damaged, or from another model. */
  constructor(readonly store: Store, readonly model: string) {
    attempt(() => {
      const saved = JSON.parse(store.readText(VECTORS_FILE)!);
      if (saved.version !== VERSION || saved.model !== model) return;
      for (const [hash, text] of saved.vectors) {
        this.byHash.set(hash, new Int8Array(Uint8Array.fromBase64(text).buffer));
      }
      this.#probe = Int8Array.from(saved.probe);
      const files: Vectors["files"] = new Map(saved.files);
      if (files.values().every(({ hashes }) => Array.isArray(hashes))) this.files = files;
    });
  }

  /** Drops the vectors if the server now runs another model. */
  async checkModel(model: EmbeddingModel, signal?: AbortSignal): Promise<void> {
    const probe = quantised((await model.embed([PROBE], withTimeout(signal)))[0]);
    const old = this.#probe ?? probe;
    if (
      old.length === probe.length &&
      (old.join() === probe.join() || cosine(old, probe) > SAME_MODEL_COSINE)
    ) {
      this.#probe = old;
      return;
    }
    warn(`${model.name} is now another model, so its vectors are made again.`);
    this.#probe = probe;
    this.byHash.clear();
  }

  save(): void {
    if (!this.store.writable) return;
    const used = new Set([...this.files.values()].flatMap(({ hashes }) => hashes));
    const vectors = [...this.byHash].filter(([hash]) => used.has(hash))
      .map(([hash, vector]) => [hash, new Uint8Array(vector.buffer).toBase64()]);
    const { model, files } = this;
    this.store.write(
      VECTORS_FILE,
      JSON.stringify({
        version: VERSION,
        model,
        probe: [...this.#probe ?? []],
        files: [...files],
        vectors,
      }),
    );
  }
}

/** Only a vector's direction matters, so its largest value is scaled to fill the byte. */
export function quantised(vector: number[]): Int8Array {
  const largest = Math.max(...vector.map(Math.abs)) || 1;
  return Int8Array.from(vector, (value) => Math.round(127 * value / largest));
}

export function cosine(a: Int8Array, b: Int8Array): number {
  let product = 0;
  let squaresA = 0;
  let squaresB = 0;
  for (let at = 0; at < a.length; at++) {
    product += a[at] * b[at];
    squaresA += a[at] * a[at];
    squaresB += b[at] * b[at];
  }
  return product / Math.sqrt(squaresA * squaresB) || 0;
}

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
  workspace: Workspace,
  onProgress?: Progress,
  signal?: AbortSignal,
): Promise<void> {
  await vectors.checkModel(model, signal);
  const missing = [...await missingTexts(vectors, data, workspace)];
  if (missing.length === 0) return;
  if (!vectors.store.writable) {
    warn(
      "The vectors are made anew on each run. Run Deno with --allow-write=.ibid.",
    );
  }
  let savedAt = 0;
  try {
    for (let done = 0; done < missing.length; done += model.batchSize) {
      onProgress?.(done, missing.length);
      const batch = missing.slice(done, done + model.batchSize);
      const embedded = await model.embed(batch.map(([, text]) => text), signal);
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
  for (const { path, fingerprint, ranges } of filesIn(data)) {
    const known = vectors.files.get(path);
    const isDone = known?.fingerprint === fingerprint && known.hashes.length === ranges.length &&
      known.hashes.every((hash) => vectors.byHash.has(hash));
    files.set(path, isDone ? known : { fingerprint, hashes: [] });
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
    return clip(`${path}\n${code}`, MAX_TEXT_LENGTH - 1);
  });
}

export function* filesIn(
  data: IndexData,
): Generator<{ path: string; fingerprint: number; ranges: Range[] }> {
  let first = 0;
  for (const [file, path] of data.paths.entries()) {
    const ends = data.ends.slice(first, first += data.chunkCounts[file]);
    const ranges = ends.map((end_line, at) => ({
      path,
      start_line: (ends[at - 1] ?? 0) + 1,
      end_line,
    }));
    yield { path, fingerprint: data.fingerprints[file], ranges };
  }
}

/** Hashed search can answer alone, so it does not wait long for a silent server. */
export function withTimeout(signal?: AbortSignal): AbortSignal {
  return AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...signal ? [signal] : []]);
}
