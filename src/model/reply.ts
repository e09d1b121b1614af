/** Reads one streamed reply, and tells the text for the user from its calls. */
import { type Events, warning } from "../agent/events.ts";
import type { Settings } from "../settings/shape.ts";
import { attempt } from "../system/errors.ts";
import { sizeOf } from "./context_window.ts";
import type { Dialect, Draft, Markup } from "./dialects/dialect.ts";
import { type Endpoint, hideKey } from "./endpoint.ts";
import { DONE, request, ServerError } from "./http.ts";
import type { ModelRequest, Reply, ToolCall } from "./messages.ts";
import { findTextCalls } from "./text_protocol.ts";

const ORDINARY_ENDINGS = ["stop", "end", "eos", "tool_calls", "function_call"];
/** No tokenizer packs code this tightly, so fewer tokens mean that the server dropped some text. */
const MAX_BYTES_PER_TOKEN = 10;
const MIN_BYTES_TO_JUDGE = 8000;

export interface Connection {
  endpoint: Endpoint;
  protocol: Settings["protocol"];
  /** Is shown each request and reply, with the key hidden. */
  trace?: (title: string, json: string) => void;
  markupFor?: (draft: Draft) => Promise<Markup>;
}

export async function* streamReply(
  { endpoint, protocol, trace, markupFor }: Connection,
  dialect: Dialect,
  body: object,
  { messages: sent, tools, signal }: ModelRequest,
): Events<Reply> {
  const path = dialect.chatPath(endpoint);
  trace?.(`POST ${endpoint.base_url}${path}`, hideKey(JSON.stringify(body), endpoint));
  const draft: Draft = { content: "", calls: [], providerData: {} };
  const read = dialect.reader(draft);
  const markup = await markupFor?.(draft);
  let pieces = 0;
  for await (const piece of request<never>(endpoint, path, body, signal)) {
    pieces++;
    if (piece === DONE) draft.finish ??= "stop";
    const text = piece === DONE ? "" : attempt(() => read(piece));
    if (typeof text !== "string") throw new ServerError("The reply is malformed.", "retryable");
    const shown = markup?.show(text);
    draft.content += text;
    if (shown) yield { type: "answer_delta", text: shown };
  }
  if (pieces === 0) draft.finish = "stop"; // empty, which is not the same as cut off
  const json = attempt(() => JSON.stringify(draft));
  if (!json) throw new ServerError("The reply is nested too deeply.", "retryable");
  trace?.("Reply", hideKey(json, endpoint));
  if (draft.usage) yield { type: "usage", usage: draft.usage };
  const warnings = checkEnding(draft, sizeOf(sent));

  const offered = tools.map(({ name }) => name);
  const { content = draft.content, answer = content.trim() } = markup?.split() ?? {};
  const written = findTextCalls(answer, offered, protocol, markup?.forms);
  // A server can echo the key. Calls stay as they came, since a key may be an ordinary word.
  const text = hideKey(written.prose, endpoint);
  yield* markup?.finish(text) ?? [{ type: "answer_delta", text }];
  yield* warnings.map((message) => warning(hideKey(message, endpoint)));

  const isNative = draft.calls.length > 0;
  const calls = withUsableIdsAndNames(isNative ? draft.calls : written.calls, offered);
  const hasData = [draft, ...calls].some((one) => Object.keys(one.providerData ?? {}).length > 0);
  return {
    text,
    content: isNative ? content : written.prose,
    calls: calls.length > 0 ? calls : undefined,
    // One provider may refuse the reasoning of another, so it is marked with its source.
    providerData: hasData ? { ...draft.providerData, from: sourceOf(endpoint) } : undefined,
    isCut: draft.finish === "length",
    sent,
  };
}

/** Throws if the reply is not whole. Else it returns what the user should be warned of. */
function checkEnding(draft: Draft, sentBytes: number): string[] {
  const { finish, content, calls, providerData, usage } = draft;
  if (!finish || /error|abort|insufficient/.test(finish)) {
    throw new ServerError("The reply was cut off before its end.", "retryable");
  }
  if (finish === "content_filter") {
    throw new ServerError("The provider's content filter stopped the reply.");
  }
  // An empty 200 is how LM Studio says "too long".
  const isEmpty = !content && calls.length === 0 && Object.keys(providerData).length === 0;
  if (finish === "model_context_window_exceeded" || (isEmpty && !usage?.completion_tokens)) {
    const message = "The server sent no whole reply. Its context may be too small.";
    throw new ServerError(message, "too_long");
  }
  const warnings: string[] = [];
  if (finish === "length") {
    warnings.push("The reply hit the model's output limit, and is incomplete.");
  } else if (!ORDINARY_ENDINGS.includes(finish)) warnings.push(`The reply ended with "${finish}".`);
  const tokens = usage?.prompt_tokens;
  if (tokens && sentBytes > MIN_BYTES_TO_JUDGE && sentBytes > tokens * MAX_BYTES_PER_TOKEN) {
    warnings.push(
      `The server seems to have cut the prompt: it counted ${tokens} tokens in ${sentBytes} bytes. ` +
        "Raise its context size (for Ollama, use --provider ollama), or lower context_tokens.",
    );
  }
  return warnings;
}

function withUsableIdsAndNames(calls: ToolCall[], offered: string[]): ToolCall[] {
  const ids = new Set([""]);
  return calls.map((call) => {
    // Nine letters and digits are what the strictest chat template accepts.
    const id = ids.has(call.id) ? crypto.randomUUID().slice(-9) : call.id;
    ids.add(id);
    // A name may come as `functions.grep`, or as `grep<|channel|>commentary`.
    const [bare] = call.name.split("<|");
    const name = [bare, ...bare.split(/[.:/]/)].find((part) => offered.includes(part)) ?? bare;
    return { ...call, id, name };
  });
}

export function sourceOf({ base_url, provider, api = "openai" }: Endpoint): string {
  return `${provider}/${api}/${new URL(base_url).hostname}`;
}
