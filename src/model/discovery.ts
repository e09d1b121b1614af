/** Asks a server which models it has, how large they are, and what context window they take. */
import { DEFAULTS, type Settings } from "../settings/shape.ts";
import { UsageError } from "../system/errors.ts";
import { someOf } from "../system/text.ts";
import { parametersIn } from "./dialects/dialect.ts";
import { ollama } from "./dialects/ollama.ts";
import { dialectOf } from "./dialects/table.ts";
import { candidatesOf, type Endpoint, type ListedModel } from "./endpoint.ts";
import { request } from "./http.ts";

const LIST_SECONDS = 10;
/** Models of fewer parameters than this do not use tools well. */
const SMALL_BELOW = 7e9;
/** Ollama's names for models that run in its cloud, such as `gpt-oss:120b-cloud` and `glm-4.6:cloud`. */
const CLOUD_NAME = /[:-]cloud(:|$)/i;

/** A server's models, and the address at which it answered. */
export interface ModelList {
  base_url: string;
  models: ListedModel[];
}

/** Tries each of the endpoint's ports, and throws the first one's error if none gives a list. */
export async function listModels(endpoint: Endpoint, signal?: AbortSignal): Promise<ModelList> {
  const { models: readList = openAiModels, headers } = await dialectOf(endpoint);
  const options = { signal, keyHeaders: headers?.(endpoint.key) };
  const timeout_seconds = Math.min(endpoint.timeout_seconds, LIST_SECONDS);
  const failures: unknown[] = [];
  for (const candidate of candidatesOf({ ...endpoint, timeout_seconds })) {
    try {
      const get = async (path: string): Promise<unknown> =>
        (await Array.fromAsync(request(candidate, path, options)))[0];
      return { base_url: candidate.base_url, models: await readList(get) };
    } catch (error) {
      failures.push(error);
    }
  }
  throw failures[0];
}

/** Returns the endpoint with what only its server knows: its port, which model it has, how large, and with what window. */
export async function discover(
  endpoint: Endpoint,
  settings: Settings,
  signal?: AbortSignal,
): Promise<Endpoint> {
  if (endpoint.listing || (endpoint.model && !endpoint.is_local)) return endpoint;
  // A server that cannot list its models may not need a name.
  const { base_url, models } = await listModels(endpoint, signal).catch(() => ({
    ...endpoint,
    models: [],
  }));
  return withListing({ ...endpoint, base_url }, models, settings);
}

function withListing(
  endpoint: Endpoint,
  models: ListedModel[],
  { context_tokens, providers }: Settings,
): Endpoint {
  const model = endpoint.model ?? firstChatModel(models) ?? "default";
  // llama.cpp answers with its one model, whatever the name.
  const listing = models.find(({ name }) => name === model || name === `${model}:latest`) ??
    (models.length === 1 ? models[0] : undefined);
  // A context window that the user chose outranks what the server says.
  const { provider } = endpoint;
  const isChosen = context_tokens ||
    providers[provider].context_tokens !== DEFAULTS.providers[provider]?.context_tokens;
  const listed = Number(listing?.contextTokens);
  return { ...endpoint, model, listing, ...listed > 0 && !isChosen && { context_tokens: listed } };
}

export function isSmallModel({ model = "", is_local, listing }: Endpoint): boolean {
  const parameters = listing?.parameters ?? parametersIn(model);
  return parameters ? parameters < SMALL_BELOW : Boolean(is_local);
}

/** The first chat model that the server runs itself. Throws if all of them run elsewhere. */
export function firstChatModel(models: ListedModel[]): string | undefined {
  const chatModels = models.filter(({ name, canChat }) => canChat ?? !/embed/i.test(name));
  const local = chatModels.find(({ name, isRemote }) => !isRemote && !CLOUD_NAME.test(name));
  if (local || chatModels.length === 0) return local?.name;
  const names = someOf(chatModels.map(({ name }) => name));
  throw new UsageError(
    `The server lists only chat models that run on another machine: ${names}. ` +
      "Install a local one with ollama pull, or name one as the model to send your code there.",
  );
}

async function openAiModels(get: (path: string) => Promise<unknown>): Promise<ListedModel[]> {
  const { data, models } = Object(await get("/models"));
  const rows = data ?? models;
  if (!Array.isArray(rows)) return [];
  // Older builds of llama.cpp give their window only here, beside /v1.
  const hasProps = rows[0]?.meta && !rows[0].meta.n_ctx;
  const props = Object(hasProps && await get("/../props").catch(() => undefined));
  const remote = await remoteNames(rows.map((row) => String(row?.id)), get);
  return rows.map((row) => ({
    name: String(row?.id ?? row?.name),
    parameters: row?.meta?.n_params,
    contextTokens: row?.meta?.n_ctx ?? props.default_generation_settings?.n_ctx,
    isRemote: Boolean(row?.remote_host || row?.remote_model) || remote.includes(row?.id),
  }));
}

/** Ollama marks remote models only in its own list, beside /v1. All of its names have a `:tag`. */
async function remoteNames(
  names: string[],
  get: (path: string) => Promise<unknown>,
): Promise<string[]> {
  if (!names.some((name) => name.includes(":"))) return [];
  const models = await ollama.models!((path) => get(`/..${path}`)).catch(() => []);
  return models.filter(({ isRemote }) => isRemote).map(({ name }) => name);
}
