/** The only module that calls `fetch`: one request, its stream, and what a server's error means. */
import { attempt, Failure, messageOf } from "../workspace/errors.ts";
import { clip, formatBytes } from "../workspace/text.ts";
import type { Endpoint } from "./endpoint.ts";

/** How an event stream says that it is complete. */
export const DONE = "[DONE]";

const MAX_REPLY_LENGTH = 64_000_000;
const MAX_RETRIES = 3;
const FIRST_WAIT_MS = 500;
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
  const silence = `${endpoint.base_url} was silent for ${endpoint.timeout_seconds} s. ` +
    "For a slow machine, raise timeout_seconds.";
  const watch = (): ReturnType<typeof setTimeout> =>
    setTimeout(
      () => stop.abort(new ServerError(silence, "final")),
      endpoint.timeout_seconds * 1000,
    );
  let timer = watch();
  let response: Response | undefined;
  try {
    response = await fetch(endpoint.base_url + path, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: {
        "content-type": "application/json",
        ...endpoint.dialectHeaders ?? (endpoint.key && { authorization: `Bearer ${endpoint.key}` }),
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
    if (error instanceof ServerError) throw error;
    const cause = messageOf((error as Error).cause ?? error).split(": ").at(-1);
    if (response) throw new ServerError(`The reply was cut off: ${cause}.`, "retryable");
    throw new ServerError(
      `Cannot reach ${endpoint.base_url}: ${cause}.\nStart the server, or correct the base URL.`,
      /reset|closed/i.test(cause ?? "") ? "retryable" : "final",
    );
  } finally {
    clearTimeout(timer);
  }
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
  const refuse = (body: string): ServerError => serverError(hideKey(body, endpoint), response);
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
  if (!(error instanceof ServerError) || error.kind !== "retryable") return undefined;
  if (retriesSoFar >= MAX_RETRIES) return undefined;
  return error.waitMs ?? FIRST_WAIT_MS * 2 ** retriesSoFar * (1 - Math.random() / 4);
}

export function secretOf({ key }: Endpoint): string | undefined {
  return key && key.length >= MIN_KEY_LENGTH ? key : undefined;
}

export function hideKey(text: string, endpoint: Endpoint): string {
  const key = secretOf(endpoint);
  return key ? text.replaceAll(key, "[key]") : text;
}

export type ErrorKind = "effort" | "no_tools" | "no_usage" | "too_long" | "retryable" | "final";

const MAX_WAIT_MS = 60_000;

/** The first row that matches the body decides, whatever the status: some of these come as 500. */
const WORDINGS: [ErrorKind, RegExp][] = [
  ["final", /insufficient.(quota|balance|credits)|"code":\s*"?(1113|1308)\b/i],
  ["final", /image input|multimodal|mmproj/i], // some refuse an image with a 500
  ["retryable", /rate.limit/i],
  ["effort", /tools with reasoning_effort/i],
  ["no_usage", /stream_options/i],
  ["too_long", /context.(length|window|size)|(prompt|input).{0,20}(too long|exceed)|n_keep/i],
  ["too_long", /keep the first \d+ tokens|range of input length|exceeded model token limit/i],
  ["too_long", /input token count|too.large|no user query found|"code":\s*"?1261\b/i],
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
  if (worded && worded !== "retryable") return new ServerError(message, worded);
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
  return new ServerError(message, mayPass ? "retryable" : "final", waitMs);
}

function messageInBody(body: string): string {
  const [value] = [attempt(() => JSON.parse(body))].flat();
  const message = (value?.choices?.[0] ?? value)?.error?.message ?? value?.error ?? value?.message;
  return typeof message === "string" ? message : body;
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
