/** Works out from the settings which server to talk to, with which key. */
import { isSameProvider, type Provider, type Settings } from "../settings/shape.ts";
import { UsageError } from "../system/errors.ts";
import { env, granted } from "../system/system.ts";

const OLLAMA_PORT = "11434";
/** Shorter keys are stand-ins such as "none", which would be found in ordinary text. */
const MIN_KEY_LENGTH = 8;
const API_VERSION = /\?api-version=([\w.-]+)$/;

export interface Endpoint extends Provider {
  provider: string;
  base_url: string;
  context_tokens: number;
  /** Azure wants this in the query of each request. */
  apiVersion?: string;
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
  return {
    ...row,
    provider,
    api,
    other_ports: named ? undefined : row.other_ports,
    headers: undefined, // set later by `headersFor`, which checks the address
    apiVersion: url.match(API_VERSION)?.[1],
    needs_key: row.needs_key && url === row.base_url, // a proxy may hold the key itself
    base_url: baseOf(url, api === "ollama"),
    model: settings.model ?? env(row.model_env) ?? row.model,
    key: settings.api_key ?? env(row.key_env),
    context_tokens: settings.context_tokens ?? row.context_tokens ??
      settings.providers.custom.context_tokens!,
    timeout_seconds: settings.timeout_seconds,
  };
}

/** Those of the user's headers that were set for the address of `endpoint`. */
export function headersFor(endpoint: Endpoint, settings: Settings): Record<string, string> {
  const { base_url, headers } = settings.providers[endpoint.provider] ?? {};
  const isAtRow = base_url && baseOf(base_url, endpoint.api === "ollama") === endpoint.base_url;
  const isChosen = settings.headers && endpointOf(settings)?.base_url === endpoint.base_url;
  return { ...isAtRow && headers, ...isChosen && settings.headers };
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
  if (!granted({ name: "net", host })) {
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
    const limits = "with no login or query but api-version";
    throw new UsageError(`The base URL must look like http://HOST:PORT/v1, ${limits}.`);
  }
  if (isOllama && isBare && !/:\d/.test(pasted)) url.port = OLLAMA_PORT;
  // A server listens on this address, but Windows cannot connect to it.
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  const path = url.pathname.replace(/(\/chat\/completions|\/responses)?\/*$/, "");
  return url.origin + (isOllama ? path.replace(/\/(v1|api(\/chat|\/generate)?)$/, "") : path);
}

/** The key and the headers' values, the longest first. A token may be echoed without its scheme. */
export function secretsOf({ key = "", headers }: Pick<Endpoint, "key" | "headers">): string[] {
  const values = Object.values(headers ?? {}).map((value) => value.trim());
  return [key, ...values, ...values.map((value) => value.replace(/^(Bearer|Basic) +/i, ""))]
    .filter((secret) => secret.length >= MIN_KEY_LENGTH).sort((a, b) => b.length - a.length);
}

/** A key that is a plain word stays in a path, where hiding it would break a true citation. */
export function hideKey(text: string, endpoint: Endpoint): string {
  return secretsOf(endpoint).reduce((rest, secret) => {
    const isWord = /^[a-z_-]+$/i.test(secret);
    // Not after a slash, nor before a slash, an extension or a line number.
    const found = isWord ? RegExp(`(?<!/)${secret}(?![\\w-]{0,99}(/|\\.\\w|:\\d))`, "g") : secret;
    return rest.replaceAll(found, "[key]");
  }, text);
}
