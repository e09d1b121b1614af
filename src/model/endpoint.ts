/** Works out from the settings which server to talk to, with which key. */
import { isSameServer, secretsOf } from "../settings/keys.ts";
import { isSameProvider, type Provider, type Settings } from "../settings/shape.ts";
import { attempt, UsageError } from "../system/errors.ts";
import { env, granted } from "../system/permissions.ts";
import { warn } from "../system/warnings.ts";

const OLLAMA_PORT = "11434";
const API_VERSION = /\?api-version=([\w.-]+)$/;

export interface Endpoint extends Provider {
  provider: string;
  base_url: string;
  context_tokens: number;
  /** Azure wants this in the query of each request. */
  apiVersion?: string;
  key?: string;
  timeout_seconds: number;
  /** What the server's list says of the model, if it has said anything yet. */
  listing?: ListedModel;
  /** What ibid had to guess because the server's list failed or had no chat model, and why. */
  guess?: { what: "model" | "window"; reason: string };
}

export interface ListedModel {
  name: string;
  parameters?: number;
  contextTokens?: number;
  /** False for a model that is known not to chat, such as an embedder. */
  canChat?: boolean;
  /** Whether the server says that it passes this model's requests on to another machine. */
  isRemote?: boolean;
}

/** Returns undefined unless the user named a provider or a URL. A key alone does not choose a server. */
export function endpointOf(settings: Settings): Endpoint | undefined {
  if (!settings.provider && !settings.base_url) return undefined;
  const provider = providerNamed(settings.provider ?? "custom", settings);
  const row = settings.providers[provider];
  const named = settings.base_url ?? env(row.url_env);
  const url = named ?? row.base_url;
  if (!url) throw new UsageError(`The provider ${provider} needs a base URL. Give one.`);
  const api = apiInRoute(url) ?? row.api;
  const normal = (written: string): string => baseOf(written, api === "ollama");
  const base_url = normal(url);
  const isAtRow = row.base_url !== undefined && normal(row.base_url) === base_url;
  // The key in a provider's variable goes only to a server that is known to be that provider's.
  const isOwnServer = [row.base_url, env(row.url_env), settings.provider_url]
    .some((own) => own && isSameServer(attempt(() => normal(own)), base_url));
  return {
    ...row,
    provider,
    api: api ?? (isAtRow ? row.own_api : undefined),
    other_ports: named ? undefined : row.other_ports,
    headers: { ...isAtRow && row.headers, ...settings.headers },
    apiVersion: url.match(API_VERSION)?.[1],
    needs_key: row.needs_key && url === row.base_url, // a proxy may hold the key itself
    base_url,
    model: settings.model ?? env(row.model_env) ?? row.model,
    key: settings.api_key ?? (isOwnServer ? env(row.key_env) : undefined),
    context_tokens: settings.context_tokens ?? row.context_tokens ??
      settings.providers.custom.context_tokens!,
    timeout_seconds: settings.timeout_seconds,
  };
}

/** A pasted URL may end in the route of one API. */
function apiInRoute(url: string): string | undefined {
  if (/\/api\/(chat|generate)\/*$/.test(url)) return "ollama";
  return /\/responses\/*(\?|$)/.test(url) ? "responses" : undefined;
}

export function providerNamed(written: string, { providers }: Settings): string {
  const known = Object.keys(providers);
  const name = known.includes(written)
    ? written
    : known.find((one) => isSameProvider(one, written));
  if (name) return name;
  throw new UsageError(`There is no provider named ${written}. Choose from: ${known.join(", ")}.`);
}

/** Throws if Deno may not reach the server, or if the key is missing or cannot be sent. */
export function checkUsable(endpoint: Endpoint): void {
  const { provider, needs_key, key, key_env } = endpoint;
  const host = hostOf(endpoint);
  if (!granted({ name: "net", host })) {
    throw new UsageError(`The model is at ${host}. Run Deno with --allow-net=${host}.`);
  }
  if (needs_key && !key) {
    throw new UsageError(
      `${provider} needs an API key. Give one, or set ${key_env} and run Deno with --allow-env.`,
    );
  }
  if (!key && env(key_env)) {
    warn(
      `${key_env} is not sent to ${host}. To send it, name the provider where you give the URL.`,
    );
  }
  if (key && /[^!-~]/.test(key)) {
    throw new UsageError("The API key holds a space or a character beyond ASCII. Copy it again.");
  }
}

/** Returns the endpoint at each port that Deno may reach. Versions of a server differ in their default port. */
export function candidatesOf(endpoint: Endpoint): Endpoint[] {
  const others = (endpoint.other_ports ?? []).map((port) => {
    return { ...endpoint, base_url: endpoint.base_url.replace(/:\d+(?=\/|$)/, `:${port}`) };
  });
  return [endpoint, ...others].filter((one) => granted({ name: "net", host: hostOf(one) }));
}

/** Returns `host:port`, the form that `--allow-net` takes. */
function hostOf({ base_url }: Endpoint): string {
  const { hostname, port, protocol } = new URL(base_url);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

/** Returns the base URL. People paste the whole URL of a route, and OLLAMA_HOST may be just `:11434`. */
function baseOf(pasted: string, isOllama: boolean): string {
  const isBare = !pasted.includes("://");
  const whole = isBare ? `http://${pasted.replace(/^:/, "localhost:")}` : pasted;
  const url = URL.parse(whole.replace(API_VERSION, ""));
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    const limits = "with no login or query but api-version";
    throw new UsageError(`The base URL must look like http://HOST:PORT/v1, ${limits}.`);
  }
  if (isOllama && isBare && !/:\d/.test(pasted)) url.port = OLLAMA_PORT;
  // A server listens on this address, but Windows cannot connect to it.
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  const path = url.pathname.replace(/(\/chat\/completions|\/responses)?\/*$/, "");
  return url.origin + (isOllama ? path.replace(/\/(v1|api(\/chat|\/generate)?)$/, "") : path);
}

/** Replaces each key with `[key]`. A key that is a plain word stays in a path, so that citations still work. */
export function hideKey(text: string, endpoint: Endpoint): string {
  return secretsOf(endpoint).reduce((rest, secret) => {
    const isWord = /^[a-z_-]+$/i.test(secret);
    // Not after a slash, nor before a slash, an extension or a line number.
    const found = isWord ? RegExp(`(?<!/)${secret}(?![\\w-]{0,99}(/|\\.\\w|:\\d))`, "g") : secret;
    return rest.replaceAll(found, "[key]");
  }, text);
}
