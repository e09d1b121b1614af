/** Optional search by meaning: a model's embeddings fused with the hashed ranking, and a reranker. */
import { messageOf } from "../../system/errors.ts";
import type { Progress } from "../../system/pause.ts";
import { warn } from "../../system/warnings.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { bestFirst, type RankedFile } from "../hits.ts";
import type { IndexData } from "../index_file.ts";
import { kindWeigher } from "../kinds.ts";
import type { Query } from "../query.ts";
import { asDocument, asQuery, denseClients, MAX_TEXT_LENGTH, type Reranker } from "./client.ts";
import { cosine, Vectors } from "./vectors.ts";

const CANDIDATES = 100;
/** The weight of the best match by meaning. The best match by words has the weight 1. */
const DENSE_WEIGHT = 0.3;

export class DenseSearch {
  /** With only a reranker, there are no vectors. */
  readonly vectors?: Vectors;
  readonly reranker?: Reranker;

  constructor(workspace: Workspace, onProgress?: Progress) {
    try {
      const { model, reranker } = denseClients(workspace.settings);
      this.vectors = model && new Vectors(workspace, model, onProgress);
      this.reranker = reranker;
    } catch (error) {
      // `config set` builds the setting a key at a time, so it may be incomplete.
      warn(`Searching without embeddings. ${messageOf(error)}`);
    }
  }

  /** Joins the files that are `ranked` by their words with those that match by meaning. `scripts` count as code. */
  async rank(
    ranked: RankedFile[],
    data: IndexData,
    query: Query,
    scripts: string[],
    signal?: AbortSignal,
  ): Promise<RankedFile[]> {
    const hashed = ranked.slice(0, CANDIDATES);
    const asked = query.text.slice(0, MAX_TEXT_LENGTH);
    const nearest = await this.vectors?.nearest(asked, data, signal)
      .catch(skipping("embeddings", signal));
    if (!nearest) return hashed;
    const weightOf = kindWeigher(query.text, new Set(scripts));
    for (const file of nearest) file.score *= Math.sqrt(weightOf(file.path));
    return fuse(hashed, nearest.sort(bestFirst).slice(0, CANDIDATES));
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
      this.vectors?.model.embedNow([asQuery(asked), ...passages.map(asDocument)], signal)
        .then(([question, ...others]) => others.map((other) => cosine(question, other)))
        .catch(skipping("embeddings", signal)),
      this.reranker?.(asked, passages, signal).catch(skipping("the reranker", signal)),
    ]);
    const [one, other = one] = lists.filter((list) => list !== undefined).map(spread);
    return one?.map((score, at) => (score + other[at]) / 2);
  }
}

function fuse(hashed: RankedFile[], dense: RankedFile[]): RankedFile[] {
  const scores = spread(dense.map(({ score }) => score)).map((score) => DENSE_WEIGHT * score);
  const fused = new Map(dense.map((file, at) => [file.path, { ...file, score: scores[at] }]));
  for (const { path, score } of hashed) {
    fused.getOrInsert(path, { path, score: 0 }).score += score / hashed[0].score;
  }
  return [...fused.values()].sort(bestFirst);
}

/** Rescales scores to run from 0 to 1, because cosines lie close together and a reranker has its own scale. */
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
