/** Reads one streamed reply, and tells the text for the user from its calls. */
import type { Settings } from "../settings/shape.ts";
import { attempt } from "../system/errors.ts";
import { clip } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { sizeOf } from "./context_window.ts";
import type { Dialect, Draft } from "./dialects/dialect.ts";
import { type Endpoint, hideKey } from "./endpoint.ts";
import { DONE, request } from "./http.ts";
import { LiveText } from "./live_text.ts";
import type { ModelEvents, ModelRequest, Reply, ToolCall } from "./messages.ts";
import { CLOSING, withoutChannels, withoutReasoning } from "./reasoning.ts";
import { ServerError } from "./server_error.ts";
import { findTextCalls } from "./text_protocol.ts";

/** Any other ending leaves a reply incomplete. */
const ORDINARY_ENDING =
  /^(stop|end|eos|eos_token|end_turn|stop_sequence|tool_calls|function_call)$/i;
/** No tokenizer packs code this tightly, so fewer tokens mean that the server dropped some text. */
const MAX_BYTES_PER_TOKEN = 10;
const MIN_BYTES_TO_JUDGE = 8000;

/** Is shown each request and reply, with the key hidden. */
export type Trace = (title: string, json: string) => void;

interface Connection {
  endpoint: Endpoint;
  dialect: Dialect;
  protocol: Settings["protocol"];
}

export class ReplyReader {
  /** Whether a reply has shown that the model's chat template opens a block of reasoning. */
  #opensReasoning = false;

  /** The size of a request to which the model has not begun to reply, or 0. */
  unansweredBytes = 0;

  constructor(readonly trace?: Trace) {}

  /** Sends `body`, and yields the reply's text as it comes. */
  async *read(connection: Connection, body: object, asked: ModelRequest): ModelEvents<Reply> {
    const { endpoint, dialect, dialect: { chatPath: path } } = connection;
    const { messages: sent, tools, signal } = asked;
    this.trace?.(`POST ${endpoint.base_url}${path}`, hideKey(JSON.stringify(body), endpoint));
    const draft: Draft = { content: "", calls: [], notes: [], providerData: {} };
    const live = new LiveText(draft, endpoint, this.#opensReasoning);
    const addPiece = dialect.reader(draft, endpoint);
    const keyHeaders = dialect.headers?.(endpoint.key);
    try {
      let pieces = 0;
      this.unansweredBytes = JSON.stringify(body).length;
      for await (const piece of request<never>(endpoint, path, { body, signal, keyHeaders })) {
        pieces++;
        if (piece === DONE) draft.finish ??= "stop";
        const text = piece === DONE ? "" : attempt(() => addPiece(piece));
        if (typeof text !== "string") throw new ServerError("The reply is malformed.", "retryable");
        if (text || draft.calls.length + Object.keys(draft.providerData).length > 0) {
          this.unansweredBytes = 0;
        }
        const shown = live.show(text);
        draft.content += text;
        if (shown) yield { type: "answer_delta", text: shown };
      }
      if (pieces === 0) draft.finish = "stop"; // An empty reply was not cut off.
      const json = attempt(() => JSON.stringify(draft));
      if (!json) throw new ServerError("The reply is nested too deeply.", "retryable");
      this.trace?.("Reply", hideKey(json, endpoint));
      if (draft.usage) yield { type: "usage", usage: draft.usage };
      requireUsable(draft, endpoint);
    } catch (error) {
      const text = live.rest();
      if (text) yield { type: "answer_delta", text };
      throw error;
    } finally {
      this.unansweredBytes = 0;
    }

    const reply = replyOf(draft, connection, tools.map(({ name }) => name));
    const showedReasoning = draft.content.includes(CLOSING) &&
      !reply.text.startsWith(live.shown.trim());
    if (showedReasoning) {
      this.#opensReasoning = true;
      const message = "That was the model's reasoning. It is hidden from now on.";
      yield { type: "notice", message };
    }
    const shown = showedReasoning ? "" : live.shown;
    const rest = reply.text.startsWith(shown) && reply.text.slice(shown.length);
    if (rest) yield { type: "answer_delta", text: rest };
    warnIfCut(draft, endpoint, sizeOf(sent));
    return { ...reply, sent };
  }
}

/** Separates the text for the user from the reasoning and the calls. */
function replyOf(draft: Draft, { endpoint, protocol }: Connection, offered: string[]): Reply {
  const content = withoutChannels(draft.content);
  const written = findTextCalls(withoutReasoning(content), offered, protocol);
  const isNative = draft.calls.length > 0;
  const calls = withUsableIdsAndNames(isNative ? draft.calls : written.calls, offered);
  const hasData = [draft, ...calls].some((one) => Object.keys(one.providerData ?? {}).length > 0);
  return {
    // A server can echo the key. Calls are left alone: a key may be a word that they need.
    text: hideKey([written.prose, ...draft.notes].filter(Boolean).join("\n\n"), endpoint),
    content: isNative ? content : written.prose,
    calls: calls.length > 0 ? calls : undefined,
    // One provider may refuse the reasoning of another, so it is marked with its source.
    providerData: hasData ? { ...draft.providerData, from: sourceOf(endpoint) } : undefined,
    isCut: !ORDINARY_ENDING.test(draft.finish ?? ""),
  };
}

/** Throws if the reply broke off, was refused, or holds nothing. */
function requireUsable(draft: Draft, endpoint: Endpoint): void {
  const { finish, content, calls, providerData, usage } = draft;
  if (!finish || /error|abort|insufficient/.test(finish)) {
    throw new ServerError("The reply was cut off before its end.", "retryable");
  }
  if (finish === "content_filter") {
    const detail = clip(hideKey(draft.finishDetail ?? "", endpoint), 400);
    throw new ServerError(`The provider's content filter stopped the reply. ${detail}`.trim());
  }
  const isEmpty = !content && calls.length === 0 && Object.keys(providerData).length === 0;
  if (isEmpty && !ORDINARY_ENDING.test(finish) && !/length|context/.test(finish)) {
    // A model that has garbled a call may well get it right the next time.
    const kind = /malformed/i.test(finish) ? "retryable" : "final";
    throw new ServerError(`The reply is empty, and ended with "${clip(finish, 80)}".`, kind);
  }
  // An empty 200 is how LM Studio says "too long".
  if (finish === "model_context_window_exceeded" || (isEmpty && !usage?.completion_tokens)) {
    const message = "The server sent no whole reply. Its context may be too small.";
    throw new ServerError(message, "too_long");
  }
}

/** Warns if the server has cut the reply or the prompt short. */
function warnIfCut({ finish = "", usage }: Draft, endpoint: Endpoint, sentBytes: number): void {
  if (finish === "length") warn("The reply hit the model's output limit, and is incomplete.");
  else if (!ORDINARY_ENDING.test(finish)) {
    warn(`The reply ended with "${clip(hideKey(finish, endpoint), 80)}", and is incomplete.`);
  }
  const tokens = usage?.prompt_tokens;
  if (tokens && sentBytes > MIN_BYTES_TO_JUDGE && sentBytes > tokens * MAX_BYTES_PER_TOKEN) {
    warn(
      `The server seems to have cut the prompt: it counted ${tokens} tokens in ${sentBytes} bytes. ` +
        "Raise its context size (for Ollama, use the provider ollama), or lower context_tokens.",
    );
  }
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
