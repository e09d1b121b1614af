/** The only module that calls `fetch`. */
import { attempt, messageOf } from "../workspace/errors.ts";
import { clip, formatBytes } from "../workspace/text.ts";
import type { Endpoint } from "./endpoint.ts";
import { ServerError, serverError } from "./refusals.ts";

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
        ...endpoint.key && { authorization: `Bearer ${endpoint.key}` },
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
    if (response) throw new ServerError(`The reply was cut off: ${cause}.`, "passing");
    throw new ServerError(
      `Cannot reach ${endpoint.base_url}: ${cause}.\nStart the server, or correct the base URL.`,
      /reset|closed/i.test(cause ?? "") ? "passing" : "final",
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
    const error = value?.error ?? value?.[0]?.error ?? value?.choices?.[0]?.error;
    if (error || event === "error" || value?.object === "error") throw refuse(json);
    return value;
  }
  function* takePending(): Generator<Value> {
    if (pending.length === 0) return;
    const value = parse(pending.join(""));
    if (!value) throw new ServerError("The reply was cut off, or is not JSON.", "passing");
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
  if (!(error instanceof ServerError) || error.kind !== "passing") return undefined;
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
