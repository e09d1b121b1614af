/** Optional search by meaning: a model's embeddings fused with the hashed ranking, and a reranker. */
import { messageOf } from "../../system/errors.ts";
import type { Progress } from "../../system/pause.ts";
import { warn } from "../../system/warnings.ts";
import { bestFirst, type Corpus, type RankedFile } from "../hits.ts";
import type { IndexData } from "../index_file.ts";
import { kindWeigher, SCRIPT } from "../kinds.ts";
import type { Query } from "../query.ts";
import type { Ranker } from "../rank.ts";
import { denseClients, type EmbeddingModel, embedNow, type Reranker } from "./client.ts";
import { cosine, MAX_TEXT_LENGTH, Vectors } from "./vectors.ts";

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

  /** The files that match by their words or by their meaning. */
  async rank(ranker: Ranker, query: Query, signal?: AbortSignal): Promise<RankedFile[]> {
    const hashed = ranker.rank(query).slice(0, CANDIDATES);
    const skip = skipping("embeddings", signal);
    const dense = await this.#nearest(ranker.data, query, signal).catch(skip);
    return dense ? fuse(hashed, dense) : hashed;
  }

  /** Scores passages between 0 and 1, by the embedder and the reranker together. */
  async score(
    query: Query,
    passages: string[],
    signal?: AbortSignal,
  ): Promise<number[] | undefined> {
    if (passages.length < 2) return;
    const asked = query.text.slice(0, MAX_TEXT_LENGTH);
    const lists = await Promise.all([
      this.#similarities(asked, passages, signal).catch(skipping("embeddings", signal)),
      this.reranker?.(asked, passages, signal).catch(skipping("the reranker", signal)),
    ]);
    const [one, other = one] = lists.filter((list) => list !== undefined).map(spread);
    return one?.map((score, at) => (score + other[at]) / 2);
  }

  /** Embeds the chunks that have no vector yet. With only a reranker, there are no vectors. */
  async update(data: IndexData, signal?: AbortSignal): Promise<Vectors | undefined> {
    if (!this.model) return;
    this.#vectors ??= new Vectors(this.index.workspace, this.model);
    await this.#vectors.update(data, this.onProgress, signal);
    return this.#vectors;
  }

  async #similarities(
    question: string,
    passages: string[],
    signal?: AbortSignal,
  ): Promise<number[] | undefined> {
    if (!this.model) return;
    const [asked, ...vectors] = await embedNow(this.model, [question, ...passages], signal);
    return vectors.map((vector) => cosine(asked, vector));
  }

  /** The files whose best chunk is nearest to the query in meaning. */
  async #nearest(
    data: IndexData,
    { text }: Query,
    signal?: AbortSignal,
  ): Promise<RankedFile[] | undefined> {
    const vectors = await this.update(data, signal);
    if (!vectors) return;
    const [asked] = await embedNow(vectors.model, [text.slice(0, MAX_TEXT_LENGTH)], signal);
    const weightOf = kindWeigher(text, new Set(this.index.filesWith(SCRIPT)));
    return vectors.nearestChunks(data, asked)
      .map((file) => ({ ...file, score: file.score * Math.sqrt(weightOf(file.path)) }))
      .sort(bestFirst).slice(0, CANDIDATES);
  }
}

function fuse(hashed: RankedFile[], dense: RankedFile[]): RankedFile[] {
  const fused = new Map<string, RankedFile>();
  const add = (file: RankedFile, score: number): void => {
    fused.getOrInsert(file.path, { ...file, score: 0 }).score += score;
  };
  for (const file of hashed) add(file, file.score / hashed[0].score);
  spread(dense.map(({ score }) => score)).forEach((score, at) =>
    add(dense[at], DENSE_WEIGHT * score)
  );
  return [...fused.values()].sort(bestFirst);
}

/** Cosines crowd together, and a reranker has its own scale, so scores are spread from 0 to 1. */
function spread(scores: number[]): number[] {
  const [least, most] = [Math.min(...scores), Math.max(...scores)];
  return scores.map((score) => (score - least) / (most - least || 1));
}

/** A step whose server fails is left out, with a warning. */
function skipping(step: string, signal?: AbortSignal): (error: unknown) => undefined {
  return (error) => {
    signal?.throwIfAborted();
    warn(`Searching without ${step}. ${messageOf(error)}`);
  };
}
