/** Optional search by meaning: a model's embeddings fused with the hashed ranking, and a reranker. */
import { messageOf } from "../../system/errors.ts";
import type { Progress } from "../../system/pause.ts";
import { warn } from "../../system/warnings.ts";
import type { Corpus, RankedChunk } from "../hits.ts";
import type { IndexData } from "../index_file.ts";
import { kindWeigher, SCRIPT } from "../kinds.ts";
import type { Query } from "../query.ts";
import { MAX_CHUNKS_PER_FILE, type Ranker } from "../rank.ts";
import { denseClients, type Reranker } from "./client.ts";
import {
  cosine,
  type EmbeddingModel,
  filesIn,
  MAX_TEXT_LENGTH,
  quantised,
  updateVectors,
  Vectors,
  withTimeout,
} from "./vectors.ts";

const CANDIDATES = 100;
/** Against 1 for the best hashed hit. */
const DENSE_WEIGHT = 0.3;

export class DenseSearch {
  readonly model?: EmbeddingModel;
  readonly reranker?: Reranker;
  #vectors?: Vectors;

  constructor(readonly index: Corpus, readonly onProgress?: Progress) {
    try {
      ({ model: this.model, reranker: this.reranker } = denseClients(index.workspace.settings));
    } catch (error) {
      // `config set` builds the setting a key at a time, so it may be incomplete.
      warn(`Searching without embeddings. ${messageOf(error)}`);
    }
  }

  /** The chunks that match by their words or by their meaning. */
  async rank(ranker: Ranker, query: Query, signal?: AbortSignal): Promise<RankedChunk[]> {
    const hashed = ranker.rank(query).slice(0, CANDIDATES);
    if (!this.model) return hashed;
    return await this.#fuse(hashed, ranker.data, query, signal).catch(
      skipping("embeddings", signal),
    ) ?? hashed;
  }

  /** Scores passages between 0 and 1, by the embedder and the reranker together. */
  async score(
    { text }: Query,
    passages: string[],
    signal?: AbortSignal,
  ): Promise<number[] | undefined> {
    if (passages.length < 2) return;
    const asked = text.slice(0, MAX_TEXT_LENGTH);
    const lists = await Promise.all([
      this.model &&
      this.#similarities(asked, passages, signal).catch(skipping("embeddings", signal)),
      this.reranker?.(asked, passages, withTimeout(signal)).catch(skipping("the reranker", signal)),
    ]);
    const spread = lists.filter((list) => list !== undefined).map((list) => {
      const [least, most] = [Math.min(...list), Math.max(...list)];
      return list.map((score) => (score - least) / (most - least || 1));
    });
    return spread[0]?.map((_, at) =>
      spread.reduce((sum, list) => sum + list[at], 0) / spread.length
    );
  }

  async #similarities(asked: string, passages: string[], signal?: AbortSignal): Promise<number[]> {
    const model = this.model!;
    const texts = [asked, ...passages];
    const vectors: Int8Array[] = [];
    while (vectors.length < texts.length) {
      const batch = texts.slice(vectors.length, vectors.length + model.batchSize);
      vectors.push(...(await model.embed(batch, withTimeout(signal))).map(quantised));
    }
    return vectors.slice(1).map((vector) => cosine(vectors[0], vector));
  }

  async update(data: IndexData, signal?: AbortSignal): Promise<void> {
    if (!this.model) return;
    const vectors = this.#vectors ??= new Vectors(this.index.workspace.store, this.model.name);
    await updateVectors(vectors, data, this.model, this.index.workspace, this.onProgress, signal);
  }

  async #fuse(
    hashed: RankedChunk[],
    data: IndexData,
    query: Query,
    signal?: AbortSignal,
  ): Promise<RankedChunk[]> {
    await this.update(data, signal);
    const [vector] = await this.model!.embed(
      [query.text.slice(0, MAX_TEXT_LENGTH)],
      withTimeout(signal),
    );
    const asked = quantised(vector);
    const { files, byHash } = this.#vectors!;
    const weightOf = kindWeigher(query.text, new Set(this.index.filesWith(SCRIPT)));
    const dense = [...filesIn(data)].flatMap(({ path, ranges }) => {
      const { hashes } = files.get(path)!;
      const weight = Math.sqrt(weightOf(path));
      const scored = ranges.map((range, at) => ({
        ...range,
        score: weight * cosine(asked, byHash.get(hashes[at])!),
      }));
      return scored.sort(byScore).slice(0, MAX_CHUNKS_PER_FILE);
    }).sort(byScore).slice(0, CANDIDATES);

    const fused = new Map<string, RankedChunk>();
    const add = (chunk: RankedChunk, score: number): void => {
      const key = `${chunk.path}:${chunk.start_line}`;
      fused.set(key, { ...chunk, score: score + (fused.get(key)?.score ?? 0) });
    };
    for (const chunk of hashed) add(chunk, chunk.score / hashed[0].score);
    // Cosines crowd together, so they are spread between the last candidate's and the first's.
    const floor = dense.at(-1)?.score ?? 0;
    for (const chunk of dense) {
      add(chunk, DENSE_WEIGHT * (chunk.score - floor) / (dense[0].score - floor || 1));
    }
    const perFile = Map.groupBy([...fused.values()].sort(byScore), ({ path }) => path);
    const kept = [...perFile.values()].flatMap((chunks) => chunks.slice(0, MAX_CHUNKS_PER_FILE));
    return kept.sort(byScore);
  }
}

/** A step whose server fails is left out, with a warning. */
function skipping(step: string, signal?: AbortSignal): (error: unknown) => undefined {
  return (error) => {
    signal?.throwIfAborted();
    warn(`Searching without ${step}. ${messageOf(error)}`);
  };
}

function byScore(a: RankedChunk, b: RankedChunk): number {
  return b.score - a.score;
}
