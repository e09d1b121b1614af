/** The only module that calls `fetch`: one request, its stream, and what a server's error means. */
import type { AgentOptions, IncomingMessage } from "node:http";
import { attempt, Failure, messageOf } from "../workspace/errors.ts";
import { env, granted } from "../workspace/system.ts";
import { clip, formatBytes } from "../workspace/text.ts";
import type { Endpoint } from "./endpoint.ts";

/** How an event stream says that it is complete. */
export const DONE = "[DONE]";

const MAX_REPLY_LENGTH = 64_000_000;
/** The wait before each new try, unless the server names one. A throttle's add up to a minute. */
const WAITS_MS: Partial<Record<ErrorKind, number[]>> = {
  retryable: [500, 1000, 2000],
  throttled: [2000, 15_000, 45_000],
};
const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"]
  .flatMap((name) => [name, name.toLowerCase()]);
/** Shorter keys are stand-ins such as "none", which would be found in ordinary text. */
const MIN_KEY_LENGTH = 8;

/** POSTs `body`, or GETs without one, and yields each JSON value of the reply as it arrives. */
export async function* request<Value>(
  endpoint: Endpoint,
  path: string,
  body?: object,
  signal?: AbortSignal,
): AsyncGenerator<Value | typeof DONE> {
  const stop = new AbortController();
  const silence = `${endpoint.base_url} was silent for ${endpoint.timeout_seconds} s.` +
    (body ? " For a slow machine, raise timeout_seconds." : "");
  const watch = (): ReturnType<typeof setTimeout> =>
    setTimeout(
      () => stop.abort(new ServerError(silence, "final")),
      endpoint.timeout_seconds * 1000,
    );
  let timer = watch();
  let response: Response | undefined;
  try {
    const url = new URL(endpoint.base_url + path);
    if (endpoint.apiVersion) url.searchParams.set("api-version", endpoint.apiVersion);
    const send = LOOPBACK.test(url.hostname) && mayHaveProxy() ? fetchDirectly : fetch;
    response = await send(url, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: {
        "content-type": "application/json",
        ...endpoint.dialectHeaders ?? keyHeader(endpoint),
        ...endpoint.headers,
      },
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

function keyHeader({ key, apiVersion }: Endpoint): Record<string, string> {
  if (!key) return {};
  return apiVersion ? { "api-key": key } : { authorization: `Bearer ${key}` };
}

/** Deno obeys these variables even where we may not read them. */
function mayHaveProxy(): boolean {
  return PROXY_VARIABLES.some((variable) => env(variable) || !granted({ name: "env", variable }));
}

/** `fetch` cannot be told to pass a proxy by. This can, but it is slow to load. */
async function fetchDirectly(
  url: URL,
  { body, ...options }: { body?: string; headers: Record<string, string> },
): Promise<Response> {
  const http = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  // Without an empty proxyEnv, NODE_USE_ENV_PROXY would bring the proxy back.
  const agent = new http.Agent({ proxyEnv: {} } as AgentOptions);
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    http.request(url, { ...options, agent }, resolve).on("error", reject).end(
      body,
    );
  });
  const init = { status: reply.statusCode, headers: reply.headers as Record<string, string> };
  const response = new Response(ReadableStream.from(reply), init);
  return Object.defineProperty(response, "url", { value: url.href });
}

/** Only each new piece is searched for line breaks, so a very long line takes linear time. */
async function* linesOf({ body }: Response): AsyncGenerator<string> {
  let received = 0;
  let partial = "";
  for await (const piece of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    received += piece.length;
    if (received > MAX_REPLY_LENGTH) {
      throw new ServerError(
        `The reply has no end after ${formatBytes(MAX_REPLY_LENGTH)}.`,
        "final",
      );
    }
    const lines = piece.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    yield* lines;
  }
  yield partial;
}

/**
 * Reads server-sent events, JSON lines and plain JSON alike, since servers mislabel them.
 * `onData` is called for each line that does more than keep the connection open.
 */
async function* valuesIn<Value>(
  response: Response,
  endpoint: Endpoint,
  onData: () => void,
): AsyncGenerator<Value | typeof DONE> {
  const refuse = (body: string): ServerError => {
    // Some servers escape `/` or `=` in JSON, and a key written that way would not be found.
    const plain = attempt(() => JSON.stringify(JSON.parse(body))) ?? body;
    return serverError(hideKey(plain, endpoint), response);
  };
  if (!response.ok) throw refuse((await Array.fromAsync(linesOf(response))).join("\n"));
  /** The lines of a value that takes several. They are parsed once, when their event has ended. */
  let pending: string[] = [];
  let isEvent = false;
  let event = "";

  function parse(json: string): Value | undefined {
    const value = attempt(() => JSON.parse(json));
    // The Responses API echoes the request beside its error, and those words must not be judged.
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
    if (!data || (prefix && field !== "data") || event === "ping") continue;
    onData();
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
      const message = `${response.url} is no model server: ${start}\nCheck the base URL.`;
      throw new ServerError(message, "final");
    }
    pending.push(data);
  }
  yield* takePending();
}

/** How long to wait before trying again, or undefined if this error is the end. */
export function retryDelay(error: unknown, retriesSoFar: number): number | undefined {
  if (!(error instanceof ServerError)) return undefined;
  const usual = WAITS_MS[error.kind]?.[retriesSoFar];
  return usual && (error.waitMs ?? usual * (1 + Math.random() / 10));
}

export function describeWait(waitMs: number, error: unknown): string {
  return `Trying again in ${Math.ceil(waitMs / 1000)} s. ${messageOf(error)}`;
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
    const found = isWord ? RegExp(`(?<!/)${secret}(?![\\w-]{0,99}(/|\\.\\w|:\\d))`, "g") : secret;
    return rest.replaceAll(found, "[key]");
  }, text);
}

/** `rejected` is a fault in the request that no wording explains. It may be an image. */
export type ErrorKind = Adaptable | "too_long" | "retryable" | "throttled" | "rejected" | "final";
type Adaptable = "effort" | "no_tools" | "no_usage";

const MAX_WAIT_MS = 60_000;

/** The first row that matches the body decides, whatever the status: some of these come as 500. */
const WORDINGS: [ErrorKind, RegExp][] = [
  ["too_long", /request too large/i], // over a whole minute's allowance, so no wait helps
  ["throttled", /#token-limit|(?<!free )allocated quota exceeded/i], // DashScope's insufficient_quota
  ["final", /PerDay|per-day|credit balance is too low/],
  ["final", /insufficient.(quota|balance|credits)|"code":\s*"?(1113|1308)\b/i],
  ["rejected", /image input|multimodal|mmproj/i], // some refuse an image with a 500
  ["throttled", /rate.limit|per.?min/i],
  ["effort", /tools with reasoning_effort/i],
  ["no_usage", /stream_options/i],
  ["too_long", /context.(length|window|size|limit)|(prompt|input).{0,20}(too long|exceed)|n_keep/i],
  ["too_long", /keep the first \d+ tokens|range of input length|exceeded model token limit/i],
  ["too_long", /input token count|too.large|no user query found|"code":\s*"?1261\b/i],
  ["too_long", /maximum (prompt|allowed input) length|reduce the length|prompt token count/i],
  [
    "no_tools",
    /(not|that) support (tool|function)|(unsupported|unknown|unrecognized).{0,30}\btools\b/i,
  ],
  ["no_tools", /tools param requires|tool choice requires|tool.{0,20}(not |un)supported/i],
];

export class ServerError extends Failure {
  /** `waitMs` is how long the server asked us to wait before trying again. */
  constructor(message: string, readonly kind: ErrorKind, readonly waitMs?: number) {
    super(message);
  }
}

/** Reads an error, whether it came as a status or inside a 200. */
export function serverError(body: string, response: Response): ServerError {
  const { headers, url } = response;
  const status = response.ok && Number(body.match(/"code":\s*([45]\d\d)\b/)?.[1]) ||
    response.status;
  const said = clip(messageInBody(body).replace(/\s+/g, " ").trim(), 400) || "(no message)";
  const message = `${url} answered ${status === 200 ? "with an error" : status}: ${said}`;
  if (status === 401 || status === 403) {
    return new ServerError(`${message}\nCheck the API key.`, "final");
  }
  const advice = headers.get("x-should-retry");
  const mayPass = advice
    ? advice === "true"
    : [200, 408, 409, 429].includes(status) || status >= 500;
  const worded = WORDINGS.find(([, wording]) => wording.test(body))?.[0];
  if (worded && worded !== "throttled") return new ServerError(message, worded);
  if (status === 402) return new ServerError(message, "final");
  if (status === 413) return new ServerError(message, "too_long");
  if (status === 404 || status === 405) {
    const advice = /model/i.test(said)
      ? "Run ibid models to see the names that the server knows."
      : "Check the base URL: most end in /v1, and Ollama takes --provider ollama.";
    return new ServerError(`${message}\n${advice}`, "final");
  }
  const waitMs = requestedWait(headers, body);
  if (waitMs !== undefined && waitMs > MAX_WAIT_MS) {
    return new ServerError(
      `${message}\nIt asks for a wait of ${Math.round(waitMs / 1000)} s.`,
      "final",
    );
  }
  if (!mayPass) return new ServerError(message, "rejected");
  return new ServerError(message, worded ?? (status === 429 ? "throttled" : "retryable"), waitMs);
}

function messageInBody(body: string): string {
  const [value] = [attempt(() => JSON.parse(body))].flat();
  const error = (value?.choices?.[0] ?? value)?.error;
  const message = error?.message ?? error ?? value?.message;
  const raw = error?.metadata?.raw; // where OpenRouter puts the cause
  if (typeof message !== "string") return body;
  return raw ? `${message}: ${typeof raw === "string" ? raw : JSON.stringify(raw)}` : message;
}

function requestedWait(headers: Headers, body: string): number | undefined {
  const after = headers.get("retry-after") ?? "";
  const readings = [
    parseFloat(headers.get("retry-after-ms") ?? ""),
    /^[-\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
    Number(body.match(/"retryDelay":\s*"([\d.]+)s"/)?.[1]) * 1000, // Gemini's way
  ];
  return readings.find((ms) => ms >= 0);
}
