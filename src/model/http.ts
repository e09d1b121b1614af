/** The only module that calls `fetch`: one request, and the values or the error in its reply. */
import type { AgentOptions, IncomingMessage } from "node:http";
import { attempt, messageOf } from "../system/errors.ts";
import { env, granted } from "../system/permissions.ts";
import { clip, formatBytes } from "../system/text.ts";
import { type Endpoint, hideKey } from "./endpoint.ts";
import { diagnose } from "./retries.ts";
import { ServerError } from "./server_error.ts";

/** How an event stream says that it is complete. */
export const DONE = "[DONE]";

const MAX_REPLY_BYTES = 64_000_000;
const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"]
  .flatMap((name) => [name, name.toLowerCase()]);

type Sending = { body?: string; headers: Record<string, string> };

interface RequestOptions {
  body?: object;
  signal?: AbortSignal;
  /** The headers that carry the key, where an API has its own. */
  keyHeaders?: Record<string, string>;
}

/** POSTs `body`, or GETs without one, and yields each JSON value of the reply as it arrives. */
export async function* request<Value>(
  endpoint: Endpoint,
  path: string,
  { body, signal, keyHeaders = bearerHeader(endpoint) }: RequestOptions,
): AsyncGenerator<Value | typeof DONE> {
  const stop = new AbortController();
  const silence = `${endpoint.base_url} was silent for ${endpoint.timeout_seconds} s.` +
    (body ? " For a slow machine, raise timeout_seconds." : "");
  const watch = (): ReturnType<typeof setTimeout> =>
    setTimeout(() => stop.abort(new ServerError(silence)), endpoint.timeout_seconds * 1000);
  let timer = watch();
  let response: Response | undefined;
  try {
    const url = new URL(endpoint.base_url + path);
    if (endpoint.apiVersion) url.searchParams.set("api-version", endpoint.apiVersion);
    const send = LOOPBACK.test(url.hostname) && mayHaveProxy() ? fetchDirectly : fetch;
    response = await send(url, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: { "content-type": "application/json", ...keyHeaders, ...endpoint.headers },
      redirect: "manual", // code goes to the host that the user named, and to no other
      signal: AbortSignal.any([stop.signal, ...signal ? [signal] : []]),
    });
    yield* valuesIn<Value>(response, endpoint, () => {
      clearTimeout(timer);
      timer = watch();
    });
  } catch (error) {
    signal?.throwIfAborted();
    stop.signal.throwIfAborted();
    if (error instanceof ServerError) throw error;
    const causes = messageOf((error as Error).cause ?? error);
    const cause = causes.split(": ").at(-1);
    if (response) throw new ServerError(`The reply was cut off: ${cause}.`, "retryable");
    const advice = /certificate|UnknownIssuer/i.test(causes)
      ? "If its certificate is from a private authority, set DENO_CERT to that authority's PEM file."
      : "Start the server, or correct the base URL.";
    throw new ServerError(
      `Cannot reach ${endpoint.base_url}: ${cause}.\n${advice}`,
      /reset|closed|hang up/i.test(cause ?? "") ? "retryable" : "final",
    );
  } finally {
    clearTimeout(timer);
  }
}

function bearerHeader({ key, apiVersion }: Endpoint): Record<string, string> {
  if (!key) return {};
  return apiVersion ? { "api-key": key } : { authorization: `Bearer ${key}` };
}

/** A variable that we may not read counts as set, because Deno still obeys it. */
function mayHaveProxy(): boolean {
  return PROXY_VARIABLES.some((variable) => env(variable) || !granted({ name: "env", variable }));
}

/** `fetch` cannot be told to bypass a proxy. `node:http` can, but it is slow to load. */
async function fetchDirectly(url: URL, { body, ...options }: Sending): Promise<Response> {
  const http = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  // Without an empty proxyEnv, NODE_USE_ENV_PROXY would bring the proxy back.
  const agent = new http.Agent({ proxyEnv: {} } as AgentOptions);
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    http.request(url, { ...options, agent }, resolve).on("error", reject).end(body);
  });
  const init = { status: reply.statusCode, headers: reply.headers as Record<string, string> };
  const response = new Response(ReadableStream.from(reply), init);
  return Object.defineProperty(response, "url", { value: url.href });
}

/** A pipe of transform streams could do this, but it adds 3% to the time of a short run. */
async function* linesOf({ body }: Response): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let room = MAX_REPLY_BYTES;
  let unfinished = "";
  for await (const bytes of body ?? []) {
    if ((room -= bytes.length) < 0) {
      throw new ServerError(`The reply has no end after ${formatBytes(MAX_REPLY_BYTES)}.`);
    }
    const lines = decoder.decode(bytes, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop()!;
    yield* lines;
  }
  yield unfinished + decoder.decode();
}

/**
 * Reads server-sent events, JSON lines and plain JSON alike, since servers mislabel them.
 * `onData` is called for each line of data. That includes pings, which are all that a model sends
 * while it thinks in private, but not comments, which a proxy sends even if the model has stopped.
 */
async function* valuesIn<Value>(
  response: Response,
  endpoint: Endpoint,
  onData: () => void,
): AsyncGenerator<Value | typeof DONE> {
  const refuse = (body: string): ServerError => {
    // Some servers escape `/` or `=` in JSON, and a key written that way would not be found.
    const plain = attempt(() => JSON.stringify(JSON.parse(body))) ?? body;
    return diagnose(hideKey(plain, endpoint), response);
  };
  if (!response.ok) throw refuse((await Array.fromAsync(linesOf(response))).join("\n"));
  /** The lines of a value that takes several. They are parsed once, when their event has ended. */
  let pending: string[] = [];
  let isEvent = false;
  let event = "";

  function parse(json: string): Value | undefined {
    const value = attempt(() => JSON.parse(json));
    // The Responses API echoes the request beside its error, so only the error itself is classified.
    if (value?.response?.error) throw refuse(JSON.stringify(value.response.error));
    const error = value?.error ?? value?.[0]?.error ?? value?.choices?.[0]?.error;
    if (error || event === "error" || value?.object === "error") throw refuse(json);
    return value;
  }
  function* takePending(): Generator<Value> {
    if (pending.length === 0) return;
    const value = parse(pending.join(""));
    if (!value) throw new ServerError("The reply was cut off, or is not JSON.", "retryable");
    pending = [];
    yield value;
  }

  for await (const line of linesOf(response)) {
    const [prefix = "", field] = line.match(/^(data|error|event|id|retry|):/) ?? [];
    const data = line.slice(prefix.length).trim();
    if (field === "event") event = data;
    if (field === "error") throw refuse(data);
    if (!line.trim()) {
      if (isEvent) yield* takePending();
      event = "";
    }
    if (!data || (prefix && field !== "data")) continue;
    onData();
    if (event === "ping") continue;
    isEvent = field === "data";
    if (data === DONE) {
      yield* takePending();
      return yield DONE;
    }
    const value = pending.length === 0 ? parse(data) : undefined;
    if (value) yield value;
    if (value !== undefined) continue;
    if (!isEvent && pending.length === 0 && !/^[[{]/.test(data)) {
      const start = clip(hideKey(data, endpoint), 80);
      throw new ServerError(`${response.url} is no model server: ${start}\nCheck the base URL.`);
    }
    pending.push(data);
  }
  yield* takePending();
}
