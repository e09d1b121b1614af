/** The clients of the embedding and reranking endpoints that dense search uses. */
import { delay } from "@std/async/delay";
import { checkUsable, type Endpoint, endpointOf } from "../../model/endpoint.ts";
import { request } from "../../model/http.ts";
import { describeWait, retryDelay } from "../../model/retries.ts";
import { ServerError } from "../../model/server_error.ts";
import { isSameServer } from "../../settings/keys.ts";
import type { Settings } from "../../settings/shape.ts";
import { Failure, UsageError } from "../../system/errors.ts";
import { Masking } from "../../system/masking.ts";
import { clip } from "../../system/text.ts";
import { warn } from "../../system/warnings.ts";

type Mask = (texts: string[]) => string[];
/** Many embedders were trained with one prompt before a query, and another before a document. */
type Prompts = { query: string; document: string };
type Input = { kind: keyof Prompts; text: string };
type Embeddings = { embeddings?: number[][]; data?: { index: number; embedding: number[] }[] };

/** About the 512 tokens that small embedding models take. */
export const MAX_TEXT_LENGTH = 1200;
const MIN_TEXT_LENGTH = 200;
const SEARCH_TIMEOUT_MS = 30_000;

/** Scores each text for how well it answers the query. */
export type Reranker = (query: string, texts: string[], signal?: AbortSignal) => Promise<number[]>;

export function denseClients(own: Settings): { model?: EmbeddingModel; reranker?: Reranker } {
  const { provider = null, base_url = null, api_key = null, model, rerank_url, rerank_model } =
    own.embedding ?? {};
  const settings: Settings = {
    ...own,
    provider,
    base_url,
    api_key,
    headers: null,
    provider_url: base_url,
  };
  const embedding = endpointOf(settings);
  if (!(embedding && model) && (embedding || model || !rerank_url)) {
    throw new UsageError("The embedding setting needs a model, and a provider or a base_url.");
  }
  const reranking = endpointOf({ ...settings, provider: null, base_url: rerank_url ?? null });
  if (own.headers && embedding && embedding.base_url === endpointOf(own)?.base_url) {
    embedding.headers = { ...embedding.headers, ...own.headers };
  }
  if (reranking && embedding) {
    // The key is the embedding server's, and goes nowhere else.
    const sharesServer = isSameServer(embedding.base_url, reranking.base_url);
    reranking.key = sharesServer ? embedding.key : undefined;
    reranking.headers = sharesServer ? embedding.headers : undefined;
  }
  const batchSize = embedding?.embedding_batch ?? settings.providers.custom.embedding_batch!;
  const masking = new Masking(own.mask_secrets);
  // The first line of each text is the path of its file.
  const sourceOf = (text: string): string => text.match(/^([^\n]*)\n/)?.[1] ?? "the query";
  const mask: Mask = (texts) =>
    masking.apply(texts.map((text) => ({ text, source: sourceOf(text) })));
  return {
    model: embedding && new EmbeddingModel(embedding, model!, batchSize, mask, promptsOf(own)),
    reranker: reranking && reranker(reranking, mask, rerank_model),
  };
}

function promptsOf({ embedding, embedding_prompts }: Settings): Prompts {
  const name = embedding!.model!.toLowerCase();
  const known = embedding_prompts
    .find(({ models }) => models.some((part) => name.includes(part.toLowerCase())));
  const { query_prompt = "", document_prompt = "" } = { ...known, ...embedding };
  return { query: query_prompt, document: document_prompt };
}

export const asQuery = (text: string): Input => ({ kind: "query", text });
export const asDocument = (text: string): Input => ({ kind: "document", text });

export class EmbeddingModel {
  constructor(
    readonly endpoint: Endpoint,
    readonly model: string,
    readonly batchSize: number,
    readonly mask: Mask,
    readonly prompts: Prompts,
  ) {}

  /** Vectors under different names are never compared. */
  get name(): string {
    return `${this.model} at ${this.endpoint.base_url}`;
  }

  /** Embeds the few texts that a search is waiting for. */
  async embedNow(texts: Input[], signal?: AbortSignal): Promise<Int8Array[]> {
    const vectors: Int8Array[] = [];
    for (let at = 0; at < texts.length; at += this.batchSize) {
      vectors.push(...await this.embed(texts.slice(at, at + this.batchSize), withTimeout(signal)));
    }
    return vectors;
  }

  async embed(input: Input[], signal?: AbortSignal): Promise<Int8Array[]> {
    const { endpoint, model } = this;
    const path = endpoint.api === "ollama" ? "/api/embed" : "/embeddings";
    const masked = this.mask(input.map(({ text }) => text));
    const body = { model, input: input.map(({ kind }, at) => this.prompts[kind] + masked[at]) };
    try {
      const { embeddings, data } = await post<Embeddings>(endpoint, path, body, signal);
      const vectors = embeddings ??
        data?.sort((a, b) => a.index - b.index).map((row) => row.embedding);
      if (vectors?.length === input.length && vectors.every(Array.isArray)) {
        return vectors.map(quantised);
      }
      throw new Failure(`${endpoint.base_url} did not give one vector for each text.`);
    } catch (error) {
      if (!(error instanceof ServerError) || error.kind !== "too_long") throw error;
      // Split the batch first. Shorten a text only if it is too long by itself.
      const middle = input.length >> 1;
      if (middle > 0) {
        const firstHalf = await this.embed(input.slice(0, middle), signal);
        return firstHalf.concat(await this.embed(input.slice(middle), signal));
      }
      const [{ kind, text }] = input;
      if (text.length < 2 * MIN_TEXT_LENGTH) throw error;
      warn(`${model} got only the start of some long texts.`);
      return this.embed([{ kind, text: clip(text, text.length >> 1) }], signal);
    }
  }
}

/** Only a vector's direction matters, so its largest value is scaled to fill the byte. */
function quantised(vector: number[]): Int8Array {
  const largest = Math.max(...vector.map(Math.abs)) || 1;
  return Int8Array.from(vector, (value) => Math.round(127 * value / largest));
}

/** Hashed search can answer alone, so it does not wait long for a silent server. */
function withTimeout(signal?: AbortSignal): AbortSignal {
  return AbortSignal.any([AbortSignal.timeout(SEARCH_TIMEOUT_MS), ...signal ? [signal] : []]);
}

function reranker(endpoint: Endpoint, mask: Mask, model?: string): Reranker {
  // Voyage gives its ranking as `data`, and the others as `results`.
  type Reply = Record<"results" | "data", { index: number; relevance_score: number }[]>;
  return async (query, documents, signal) => {
    const body = { model, query, documents: mask(documents) };
    const { data, results = data } = await post<Reply>(endpoint, "", body, withTimeout(signal));
    if (!Array.isArray(results)) throw new Failure(`${endpoint.base_url} gave no ranking.`);
    // A server may return only its best.
    const scores = new Map(results.map(({ index, relevance_score }) => [index, relevance_score]));
    return documents.map((_, at) => scores.get(at) ?? Math.min(...scores.values(), 0));
  };
}

async function post<Reply>(
  endpoint: Endpoint,
  path: string,
  body: object,
  signal?: AbortSignal,
): Promise<Partial<Reply>> {
  checkUsable(endpoint);
  for (let retries = 0;; retries++) {
    try {
      return Object((await Array.fromAsync(request(endpoint, path, { body, signal })))[0]);
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      const wait = retryDelay(error, retries);
      if (wait === undefined) throw error;
      if (error.kind === "throttled") warn(describeWait(wait, error));
      await delay(wait, { signal });
    }
  }
}
