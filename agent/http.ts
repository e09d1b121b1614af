/** The only module that calls `fetch`. */
import { TextLineStream } from "@std/streams/text-line-stream";
import { attempt, messageOf } from "../workspace/errors.ts";
import { clip } from "../workspace/text.ts";
import type { Endpoint } from "./endpoint.ts";
import { ServerError, serverError } from "./refusals.ts";

/** How an event stream says that it is complete. */
export const DONE = "[DONE]";

const MAX_REPLY_BYTES = 64_000_000;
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
    let received = 0;
    const lines = (response.body ?? new Blob().stream()).pipeThrough(
      new TransformStream<Uint8Array<ArrayBuffer>, BufferSource>({
        transform(chunk, out): void {
          clearTimeout(timer);
          timer = watch();
          received += chunk.length;
          if (received > MAX_REPLY_BYTES) throw new ServerError("The reply has no end.", "final");
          out.enqueue(chunk);
        },
      }),
    ).pipeThrough(new TextDecoderStream()).pipeThrough<string>(new TextLineStream());
    yield* valuesIn<Value>(lines, response, endpoint);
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

/** Reads server-sent events, JSON lines and plain JSON alike, since servers mislabel them. */
async function* valuesIn<Value>(
  lines: ReadableStream<string>,
  response: Response,
  endpoint: Endpoint,
): AsyncGenerator<Value | typeof DONE> {
  const refuse = (body: string): ServerError => serverError(hideKey(body, endpoint), response);
  if (!response.ok) throw refuse((await Array.fromAsync(lines)).join("\n"));
  let [pending, isError] = ["", false];
  for await (const line of lines) {
    isError ||= /^event: ?error/.test(line);
    if (/^(:|event:|id:|retry:|\s*$)/.test(line)) continue;
    const data = line.replace(/^(data|error): ?/, "");
    if (data.trim() === DONE && !pending) return yield DONE;
    pending += data;
    // An indented line is the middle of a value.
    const value = /^\s/.test(data) && pending !== data
      ? undefined
      : attempt(() => JSON.parse(pending));
    const error = value?.error ?? value?.[0]?.error ?? value?.choices?.[0]?.error;
    if (error || isError || line.startsWith("error:") || value?.object === "error") {
      throw refuse(pending);
    }
    if (value === undefined) continue;
    pending = "";
    if (value) yield value;
  }
  if (!pending) return;
  if (/^[[{]/.test(pending)) {
    throw new ServerError("The reply was cut off, or is not JSON.", "passing");
  }
  const start = clip(hideKey(pending, endpoint), 80);
  throw new ServerError(
    `${response.url} is no model server: ${start}\nCheck the base URL.`,
    "final",
  );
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
