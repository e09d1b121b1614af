/** Reads one streamed reply, and throws if it is broken. */
import { attempt, messageOf } from "../system/errors.ts";
import { clip } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { EMPTY_REPLY, sizeOf } from "./context_window.ts";
import type { Dialect, Draft } from "./dialects/dialect.ts";
import { describeGuess } from "./discovery.ts";
import { type Endpoint, hideKey } from "./endpoint.ts";
import { DONE, request } from "./http.ts";
import { LiveText } from "./live_text.ts";
import type { Message, ModelEvents, ToolCall } from "./messages.ts";
import { CLOSING } from "./reasoning.ts";
import { CHECK_MODEL_NAME } from "./retries.ts";
import { ServerError } from "./server_error.ts";

/** Any other ending leaves a reply incomplete. */
const ORDINARY_ENDING =
  /^(stop|end|eos|eos_token|end_turn|stop_sequence|tool_calls|function_call)$/i;
/** No tokenizer packs code this tightly, so fewer tokens mean that the server dropped some text. */
const MAX_BYTES_PER_TOKEN = 10;
const MIN_BYTES_TO_JUDGE = 8000;

/** Is called with each request and reply, with the key hidden. */
export type Trace = (title: string, json: string) => void;

/** A reply as the server sent it, and the text of it that was shown while it came. */
interface RawReply {
  draft: Draft;
  shown: string;
}

export class ReplyReader {
  /** Whether a reply has shown that the model's chat template opens a block of reasoning. */
  #opensReasoning = false;

  /** The size of a request to which the model has not begun to reply, or 0. */
  unansweredBytes = 0;

  constructor(readonly trace?: Trace) {}

  /** Sends `body`, and yields the reply's text as it comes. */
  async *read(
    endpoint: Endpoint,
    dialect: Dialect,
    body: object,
    sent: Message[],
    signal?: AbortSignal,
  ): ModelEvents<RawReply> {
    const { chatPath: path } = dialect;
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
        const text = piece === DONE ? "" : textOf(piece, addPiece);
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
      throw withGuessExplained(error, endpoint);
    } finally {
      this.unansweredBytes = 0;
    }

    // This waits for a reply, so that a server which is down gives one error and no warning.
    const guess = describeGuess(endpoint);
    if (guess) warn(guess);
    warnIfCut(draft, endpoint, sizeOf(sent));
    return { draft, shown: live.shown };
  }

  /** Yields what was held back of a reply's final `text`, now that it is known not to be a call or reasoning. */
  async *restOf(text: string, { draft, shown }: RawReply): ModelEvents<void> {
    if (draft.content.includes(CLOSING) && !text.startsWith(shown.trim())) {
      this.#opensReasoning = true;
      yield {
        type: "notice",
        message: "That was the model's reasoning. It is hidden from now on.",
      };
      shown = "";
    }
    const rest = text.startsWith(shown) && text.slice(shown.length);
    if (rest) yield { type: "answer_delta", text: rest };
  }
}

/** If the server refuses a model's name that ibid made up, says why no model was found. */
function withGuessExplained(error: unknown, endpoint: Endpoint): unknown {
  if (!(error instanceof ServerError) || endpoint.guess?.what !== "model") return error;
  if (endpoint.guess.reason.includes(error.message)) return error; // The server is down.
  if (!["final", "rejected"].includes(error.kind) && !/\bmodel\b/i.test(error.message)) {
    return error;
  }
  const refusal = error.message.replace(`\n${CHECK_MODEL_NAME}`, "");
  return new ServerError(`${refusal}\n${describeGuess(endpoint)}`, error.kind, error.waitMs);
}

/** Has the dialect add one piece of a stream to the draft, and returns the piece's text. */
function textOf(piece: never, addPiece: (piece: never) => string): string {
  try {
    const text = addPiece(piece);
    if (typeof text === "string") return text;
    throw new TypeError("its text is no string");
  } catch (cause) {
    throw Object.assign(
      new ServerError(`The reply is malformed: ${clip(messageOf(cause), 200)}.`, "retryable"),
      { cause },
    );
  }
}

export function isCut({ finish = "" }: Draft): boolean {
  return !ORDINARY_ENDING.test(finish);
}

/** Returns what the provider wants back with this reply, such as its reasoning, marked with its source. */
export function providerDataOf(
  draft: Draft,
  calls: ToolCall[],
  endpoint: Endpoint,
): Message["providerData"] {
  const hasData = [draft, ...calls].some((one) => Object.keys(one.providerData ?? {}).length > 0);
  return hasData ? { ...draft.providerData, from: sourceOf(endpoint) } : undefined;
}

/** Removes the reasoning that another model or provider made, because this one may refuse it. */
export function withOwnReasoning(messages: Message[], endpoint: Endpoint): Message[] {
  return messages.map((message) => {
    const { from = serverOf(endpoint), ...providerData } = message.providerData ?? {};
    if (from === sourceOf(endpoint)) return { ...message, providerData };
    // Older releases did not save which model reasoned. Only plain text, which has no signature, is safe to send.
    const plain = Object.entries(providerData).filter(([, value]) => typeof value === "string");
    const kept = from === serverOf(endpoint) ? Object.fromEntries(plain) : undefined;
    const calls = message.calls?.map((call) => ({ ...call, providerData: undefined }));
    return { ...message, calls, providerData: kept };
  });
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
    const message = isEmpty && finish !== "model_context_window_exceeded"
      ? EMPTY_REPLY
      : "The server sent no whole reply. Its context may be too small.";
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

export function withUsableIdsAndNames(calls: ToolCall[], offered: string[]): ToolCall[] {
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

function sourceOf(endpoint: Endpoint): string {
  return `${serverOf(endpoint)}/${endpoint.model}`;
}

function serverOf({ base_url, provider, api = "openai" }: Endpoint): string {
  return `${provider}/${api}/${new URL(base_url).hostname}`;
}
