/** Asks a server which models it has, how large they are, and what context window they take. */
import { candidatesOf } from "../../extras/discovery/ports.ts";
import { DEFAULTS } from "../settings/shape.ts";
import type { ModelClient } from "./client.ts";
import { budgetFor } from "./context_window.ts";
import type { Dialect } from "./dialects/dialect.ts";
import { request } from "./http.ts";

const LIST_SECONDS = 10;
/** Models of fewer parameters than this do not use tools well. */
const SMALL_BELOW = 7e9;

export interface ListedModel {
  name: string;
  parameters?: number;
  contextTokens?: number;
  /** False for a model that is known not to chat, such as an embedder. */
  canChat?: boolean;
}

/** A chat API whose list of models is not as OpenAI's. */
export interface ListingDialect extends Dialect {
  /** `get` fetches the JSON at a path. */
  models?(get: (path: string) => Promise<unknown>): Promise<ListedModel[]>;
}

/** The clients whose model the server has described. */
const described = new WeakSet<ModelClient>();

/** Learns what only the server knows: which model it has, how large, and with what window. */
export async function discover(client: ModelClient, signal?: AbortSignal): Promise<void> {
  const { endpoint } = client;
  if (described.has(client)) return;
  client.isSmall = isSmall(client);
  if (endpoint.model && !endpoint.is_local) return;
  // A server that cannot list its models may not need a name.
  const listed = await listModels(client, signal).catch(() => []);
  const model = endpoint.model ??= firstChatModel(listed) ?? "default";
  // llama.cpp answers with its one model, whatever the name.
  const listing = listed.find(({ name }) => name === model || name === `${model}:latest`) ??
    (listed.length === 1 ? listed[0] : undefined);
  if (listing) described.add(client);
  client.isSmall = isSmall(client, listing);
  const tokens = Number(listing?.contextTokens);
  if (tokens > 0 && !hasChosenWindow(client)) {
    endpoint.context_tokens = tokens;
    client.budget = budgetFor(tokens);
  }
}

function isSmall({ endpoint, settings }: ModelClient, listing?: ListedModel): boolean {
  const parameters = listing?.parameters ?? parametersIn(endpoint.model ?? "");
  return settings.small_model ??
    (parameters ? parameters < SMALL_BELOW : Boolean(endpoint.is_local));
}

/** A window that the user chose outranks what the server says. */
function hasChosenWindow({ endpoint: { provider }, settings }: ModelClient): boolean {
  return Boolean(settings.context_tokens) ||
    settings.providers[provider].context_tokens !== DEFAULTS.providers[provider]?.context_tokens;
}

/** The first of the endpoint's ports that gives a list is used from then on. */
export async function listModels(
  client: ModelClient,
  signal?: AbortSignal,
): Promise<ListedModel[]> {
  const { models = openAiModels }: ListingDialect = await client.dialect();
  const timeout_seconds = Math.min(client.endpoint.timeout_seconds, LIST_SECONDS);
  const failures: unknown[] = [];
  for (const candidate of candidatesOf({ ...client.endpoint, timeout_seconds })) {
    try {
      const listed = await models(async (path) => {
        return (await Array.fromAsync(request(candidate, path, undefined, signal)))[0];
      });
      client.endpoint.base_url = candidate.base_url;
      return listed;
    } catch (error) {
      failures.push(error);
    }
  }
  throw failures[0];
}

export async function modelNames(client: ModelClient, signal?: AbortSignal): Promise<string[]> {
  return (await listModels(client, signal)).map(({ name }) => name);
}

export function firstChatModel(models: ListedModel[]): string | undefined {
  return models.find(({ name, canChat }) => canChat ?? !/embed/i.test(name))?.name;
}

async function openAiModels(get: (path: string) => Promise<unknown>): Promise<ListedModel[]> {
  const { data, models } = Object(await get("/models"));
  const rows = data ?? models;
  if (!Array.isArray(rows)) return [];
  // Older builds of llama.cpp give their window only here, beside /v1.
  const hasProps = rows[0]?.meta && !rows[0].meta.n_ctx;
  const props = Object(hasProps && await get("/../props").catch(() => undefined));
  return rows.map((row) => ({
    name: String(row?.id ?? row?.name),
    parameters: row?.meta?.n_params,
    contextTokens: row?.meta?.n_ctx ?? props.default_generation_settings?.n_ctx,
  }));
}

/** The size in a name such as `qwen3:1.7b` or `granite-4.0-350m`. */
export function parametersIn(name: string): number | undefined {
  const [, size] = name.match(/(?<![a-z\d.])(\d+(?:\.\d+)?b|\d{2,}m)(?![a-z\d])/i) ?? [];
  return size ? parseFloat(size) * (/b$/i.test(size) ? 1e9 : 1e6) : undefined;
}
