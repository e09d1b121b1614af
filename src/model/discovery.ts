/** Asks a server which models it has, how large they are, and what context window they take. */
import { DEFAULTS, type Settings } from "../settings/shape.ts";
import { Failure, UsageError } from "../system/errors.ts";
import { someOf } from "../system/text.ts";
import { type GetJson, parametersIn } from "./dialects/dialect.ts";
import { ollama } from "./dialects/ollama.ts";
import { dialectOf } from "./dialects/table.ts";
import { candidatesOf, type Endpoint, type ListedModel } from "./endpoint.ts";
import { request } from "./http.ts";

const LIST_SECONDS = 10;
/** The name that is sent if no model is known. A server with one model ignores the name. */
const PLACEHOLDER_MODEL = "default";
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
      const models = await readList(get, endpoint);
      signal?.throwIfAborted(); // `readList` ignores the failure of an optional request.
      return { base_url: candidate.base_url, models };
    } catch (error) {
      signal?.throwIfAborted();
      failures.push(error);
    }
  }
  throw failures[0];
}

/** Adds what only the server knows to the endpoint: its port, its model, and that model's size and window. */
export async function discover(
  known: Endpoint,
  { context_tokens, providers }: Settings,
  signal?: AbortSignal,
): Promise<Endpoint> {
  const { provider, is_local } = known;
  const named = known.guess?.what === "model" ? undefined : known.model;
  // A context window that the user chose outranks what the server says.
  const isWindowChosen = context_tokens ||
    providers[provider].context_tokens !== DEFAULTS.providers[provider]?.context_tokens;
  // A hosted provider's row has its window. Any other server may list one.
  const mayListWindow = !providers[provider].needs_key && !isWindowChosen;
  if (known.listing || (named && !is_local && !mayListWindow)) return known;

  // Go on without a list, because the server may answer a chat request all the same.
  let failure: string | undefined;
  const { base_url, models } = await listModels(known, signal).catch((error): ModelList => {
    if (!(error instanceof Failure)) throw error;
    failure = `Cannot list the models. ${error.message}`;
    return { base_url: known.base_url, models: [] };
  });
  const model = named ?? firstChatModel(models);
  // llama.cpp answers with its one model, whatever the name.
  const listing = models.find(({ name }) => name === model || name === `${model}:latest`) ??
    (model && models.length === 1 ? models[0] : undefined);

  const endpoint: Endpoint = { ...known, base_url, model, listing, guess: undefined };
  const listedWindow = Number(listing?.contextTokens);
  if (listedWindow > 0 && !isWindowChosen) endpoint.context_tokens = listedWindow;
  if (!model) {
    endpoint.model = PLACEHOLDER_MODEL;
    endpoint.guess = { what: "model", reason: failure ?? "The server lists no chat model." };
  } else if (failure && mayListWindow && provider !== "custom") { // Many gateways have no list.
    endpoint.guess = { what: "window", reason: failure };
  }
  return endpoint;
}

/** Tells the user what `discover` had to guess, why, and how to settle it. */
export function describeGuess({ guess, context_tokens }: Endpoint): string | undefined {
  if (!guess) return undefined;
  const effect = guess.what === "model"
    ? `No model is named, so ibid asked for "${PLACEHOLDER_MODEL}". Load one on the server, or name one with --model.`
    : `ibid assumes a context window of ${context_tokens} tokens. To choose it, set context_tokens.`;
  return `${guess.reason}\n${effect}`;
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

/** Reads `/v1/models`, and adds what llama.cpp, LM Studio and Ollama give only in their own APIs. */
async function openAiModels(get: GetJson, { provider }: Endpoint): Promise<ListedModel[]> {
  const { data, models } = Object(await get("/models"));
  const rows = data ?? models;
  if (!Array.isArray(rows)) return [];
  // Older builds of llama.cpp give their window only here, beside /v1.
  const hasProps = rows[0]?.meta && !rows[0].meta.n_ctx;
  const props = Object(hasProps && await get("/../props").catch(() => undefined));
  const remote = await remoteNames(rows.map((row) => String(row?.id)), get);
  const isLmStudio = provider === "lmstudio" || rows[0]?.owned_by === "organization_owner";
  const loaded = isLmStudio ? await lmStudioWindows(get) : undefined;
  return rows.map((row) => ({
    name: String(row?.id ?? row?.name),
    parameters: row?.meta?.n_params,
    contextTokens: row?.max_model_len ?? loaded?.get(row?.id) ?? row?.meta?.n_ctx ??
      props.default_generation_settings?.n_ctx,
    isRemote: Boolean(row?.remote_host || row?.remote_model) || remote.includes(row?.id),
  }));
}

/** Returns the window of each model that LM Studio has loaded. Its older versions lack this route. */
async function lmStudioWindows(get: GetJson): Promise<Map<string, number>> {
  const { models } = Object(await get("/../api/v1/models").catch(() => undefined));
  const windows = new Map<string, number>();
  for (const model of Array.isArray(models) ? models : []) {
    // A request may name the model, or one loaded instance of it.
    for (const { id, config } of model?.loaded_instances ?? []) {
      windows.set(id, config?.context_length).getOrInsert(model.key, config?.context_length);
    }
  }
  return windows;
}

/** Ollama marks remote models only in its own list, beside /v1. All of its names have a `:tag`. */
async function remoteNames(names: string[], get: GetJson): Promise<string[]> {
  if (!names.some((name) => name.includes(":"))) return [];
  const models = await ollama.models!((path) => get(`/..${path}`)).catch(() => []);
  return models.filter(({ isRemote }) => isRemote).map(({ name }) => name);
}
