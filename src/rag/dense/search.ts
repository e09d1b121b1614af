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
  textsOf,
  updateVectors,
  Vectors,
  withTimeout,
} from "./vectors.ts";

const CANDIDATES = 100;
const RERANKED = 20;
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

  /** A step whose server fails is left out, with a warning. */
  async rank(ranker: Ranker, query: Query, signal?: AbortSignal): Promise<RankedChunk[]> {
    let ranked = ranker.rank(query).slice(0, CANDIDATES);
    const skip = (step: string) => (error: unknown): RankedChunk[] => {
      signal?.throwIfAborted();
      warn(`Searching without ${step}. ${messageOf(error)}`);
      return ranked;
    };
    if (this.model) {
      ranked = await this.#fuse(ranked, ranker.data, query, signal).catch(skip("embeddings"));
    }
    if (this.reranker) {
      ranked = await this.#rerank(ranked, query, signal).catch(skip("the reranker"));
    }
    return ranked;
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

  /** The top hits change places and the scores stay, so that the list still falls. */
  async #rerank(ranked: RankedChunk[], query: Query, signal?: AbortSignal): Promise<RankedChunk[]> {
    const top = ranked.slice(0, RERANKED);
    if (top.length < 2) return ranked;
    const { workspace } = this.index;
    const texts = await Promise.all(top.map((chunk) => textsOf(workspace, chunk.path, [chunk])));
    const scores = await this.reranker!(query.text, texts.flat(), withTimeout(signal));
    const order = [...top.keys()].sort((a, b) => scores[b] - scores[a]);
    return [
      ...order.map((from, to) => ({ ...top[from], score: top[to].score })),
      ...ranked.slice(RERANKED),
    ];
  }
}

function byScore(a: RankedChunk, b: RankedChunk): number {
  return b.score - a.score;
}
