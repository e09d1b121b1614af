/** Works out from the settings which server to talk to, with which key. */
import { DEFAULTS, isSameProvider, type Provider, type Settings } from "../config.ts";
import { UsageError } from "../workspace/errors.ts";
import { env, granted } from "../workspace/system.ts";

const OLLAMA_PORT = "11434";
const API_VERSION = /\?api-version=([\w.-]+)$/;
/** Only chat completions take these, so a `body` that sets one was written for that API. */
const CHAT_FIELDS =
  /^(reasoning_effort|max_completion_tokens|response_format|verbosity|stream|stop|seed|.*_penalty)$/;

export interface Endpoint extends Provider {
  provider: string;
  base_url: string;
  context_tokens: number;
  /** Whether the user chose `context_tokens`, which then outranks what the server says. */
  hasChosenWindow?: boolean;
  /** Azure wants this in the query of each request. */
  apiVersion?: string;
  /** Whether the model's template opens a block of reasoning, so that only its end shows. */
  opensReasoning?: boolean;
  key?: string;
  /** What the dialect sends in place of the key as a bearer token. */
  dialectHeaders?: Record<string, string>;
  timeout_seconds: number;
}

/** Undefined unless the user named a provider or a URL: a key alone chooses nothing. */
export function endpointOf(settings: Settings): Endpoint | undefined {
  if (!settings.provider && !settings.base_url) return undefined;
  const provider = providerNamed(settings.provider ?? "custom", settings);
  const row = settings.providers[provider];
  const named = settings.base_url ?? env(row.url_env);
  const url = named ?? row.base_url;
  if (!url) throw new UsageError(`The provider ${provider} needs a URL. Add --base-url URL.`);
  const routeApi = /\/responses\/*(\?|$)/.test(url) ? "responses" : row.api;
  const api = /\/api\/(chat|generate)\/*$/.test(url) ? "ollama" : routeApi;
  const base_url = baseOf(url, api === "ollama");
  return {
    ...row,
    provider,
    api: api ?? (base_url === row.base_url ? ownApiOf(row) : undefined),
    other_ports: named ? undefined : row.other_ports,
    headers: undefined, // callers change the settings to make an endpoint, so see `headersFor`
    apiVersion: url.match(API_VERSION)?.[1],
    needs_key: row.needs_key && url === row.base_url, // a proxy may hold the key itself
    base_url,
    model: settings.model ?? env(row.model_env) ?? row.model,
    key: settings.api_key ?? env(row.key_env),
    context_tokens: settings.context_tokens ?? row.context_tokens ??
      settings.providers.custom.context_tokens!,
    hasChosenWindow: Boolean(settings.context_tokens) ||
      row.context_tokens !== DEFAULTS.providers[provider]?.context_tokens,
    timeout_seconds: settings.timeout_seconds,
  };
}

function ownApiOf({ own_api, body = {} }: Provider): string | undefined {
  const isForChat = Object.keys(body).some((field) =>
    body[field] !== null && CHAT_FIELDS.test(field)
  );
  return isForChat || (own_api === "responses" && body.max_tokens) ? undefined : own_api;
}

/** Those of the user's headers that were set for the address of `endpoint`. */
export function headersFor(endpoint: Endpoint, settings: Settings): Record<string, string> {
  const { base_url, headers } = settings.providers[endpoint.provider] ?? {};
  const isRows = base_url && baseOf(base_url, endpoint.api === "ollama") === endpoint.base_url;
  const isChosen = settings.headers && endpointOf(settings)?.base_url === endpoint.base_url;
  return { ...isRows && headers, ...isChosen && settings.headers };
}

/** The endpoint at each of its ports that Deno lets us reach. */
export function candidatesOf(endpoint: Endpoint): Endpoint[] {
  const others = (endpoint.other_ports ?? []).map((port) => {
    return { ...endpoint, base_url: endpoint.base_url.replace(/:\d+(?=\/|$)/, `:${port}`) };
  });
  return [endpoint, ...others].filter((one) => granted({ name: "net", host: hostOf(one) }));
}

export function providerNamed(written: string, { providers }: Settings): string {
  const known = Object.keys(providers);
  const name = known.includes(written)
    ? written
    : known.find((one) => isSameProvider(one, written));
  if (name) return name;
  throw new UsageError(`There is no provider named ${written}. Choose from: ${known.join(", ")}.`);
}

/** Refuses, with the advice, an endpoint that no request could reach. */
export function checkUsable(endpoint: Endpoint): void {
  const { provider, needs_key, key, key_env } = endpoint;
  const host = hostOf(endpoint);
  if (candidatesOf(endpoint).length === 0) {
    throw new UsageError(`The model is at ${host}. Run Deno with --allow-net=${host}.`);
  }
  if (needs_key && !key) {
    throw new UsageError(`${provider} needs a key. Set ${key_env}, and run Deno with --allow-env.`);
  }
  if (key && /[^!-~]/.test(key)) {
    throw new UsageError("The API key holds a space or a character beyond ASCII. Copy it again.");
  }
}

/** As `--allow-net` takes it. */
export function hostOf({ base_url }: Endpoint): string {
  const { hostname, port, protocol } = new URL(base_url);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

/** People paste the whole URL of a route, and OLLAMA_HOST may be as little as `:11434`. */
function baseOf(pasted: string, isOllama: boolean): string {
  const isBare = !pasted.includes("://");
  const whole = isBare ? `http://${pasted.replace(/^:/, "localhost:")}` : pasted;
  const url = URL.parse(whole.replace(API_VERSION, ""));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new UsageError(
      "The base URL must look like http://HOST:PORT/v1, with no login or query but api-version.",
    );
  }
  if (isOllama && isBare && !/:\d/.test(pasted)) url.port = OLLAMA_PORT;
  // A server listens on this address, but Windows cannot connect to it.
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  const path = url.pathname.replace(/(\/chat\/completions|\/responses)?\/*$/, "");
  return url.origin + (isOllama ? path.replace(/\/(v1|api(\/chat|\/generate)?)$/, "") : path);
}

/** The size in a name such as `qwen3:1.7b` or `granite-4.0-350m`. */
export function parametersIn(name: string): number | undefined {
  const [, size] = name.match(/(?<![a-z\d.])(\d+(?:\.\d+)?b|\d{2,}m)(?![a-z\d])/i) ?? [];
  return size ? parseFloat(size) * (/b$/i.test(size) ? 1e9 : 1e6) : undefined;
}
