/** Reads one streamed reply, and tells the text for the user from its reasoning and its calls. */
import { sizeOf } from "../agent/context.ts";
import { type Events, warning } from "../agent/events.ts";
import type { Message, ModelRequest, Reply, ToolCall, Usage } from "../agent/messages.ts";
import type { Settings } from "../config.ts";
import type { Tool } from "../tools/tool.ts";
import { attempt } from "../workspace/errors.ts";
import type { Endpoint } from "./endpoint.ts";
import { DONE, hideKey, request, secretsOf, ServerError } from "./http.ts";
import { findTextCalls, withCodeBlanked } from "./text_protocol.ts";

const ORDINARY_ENDINGS = ["stop", "end", "eos", "tool_calls", "function_call"];
/** No tokenizer packs code this tightly, so fewer tokens mean that the server dropped some text. */
const MAX_BYTES_PER_TOKEN = 10;
const MIN_BYTES_TO_JUDGE = 8000;
/** Models whose templates are known to open a block of reasoning. Others show it in a reply. */
const OPENS_REASONING = /deepseek-r1|qwq|qwen3\.5|thinking/i;

/** A reply, built up from the pieces of a stream. */
export interface Draft {
  content: string;
  calls: ToolCall[];
  providerData: Record<string, unknown>;
  finish?: string;
  usage?: Usage;
}

/** What one request is made from. */
export interface ChatRequest {
  /** They may have the role `material`, and several in a row may be the user's. */
  messages: Message[];
  tools: readonly Tool[];
  endpoint: Endpoint;
  temperature: number | null;
  /** The `reasoning_effort` setting. */
  effort: string | null;
}

export interface ListedModel {
  name: string;
  parameters?: number;
  contextTokens?: number;
  /** False for a model that is known not to chat, such as an embedder. */
  canChat?: boolean;
}

/** One chat API: how its requests are written and its streams are read. */
export interface Dialect {
  chatPath: string;
  /** The headers of each request, if they are not just the key as a bearer token. */
  headers?(key?: string): Record<string, string>;
  /** `get` fetches the JSON at a path. */
  models(get: (path: string) => Promise<unknown>): Promise<ListedModel[]>;
  /** All of the request but `model` and `stream`. A field that is null is left out. */
  body(chat: ChatRequest): object;
  /** Makes the function that adds one piece to `draft`, and returns the piece's text. */
  reader(draft: Draft): (piece: never) => string;
}

/** Each is loaded when a provider first needs it. */
export type Dialects = Record<string, () => Promise<Dialect>>;

/** Is shown each request and reply, with the key hidden. */
export type ExchangeListener = (title: string, json: string) => void;

export async function* streamReply(
  { endpoint, dialect, trace }: { endpoint: Endpoint; dialect: Dialect; trace?: ExchangeListener },
  body: object,
  sent: Message[],
  { tools, signal }: ModelRequest,
  protocol: Settings["protocol"],
): Events<Reply> {
  trace?.(`POST ${endpoint.base_url}${dialect.chatPath}`, hideKey(JSON.stringify(body), endpoint));
  const draft: Draft = { content: "", calls: [], providerData: {} };
  const read = dialect.reader(draft);
  const visible = new VisibleText(...secretsOf(endpoint));
  endpoint.opensReasoning ||= OPENS_REASONING.test(endpoint.model ?? "");
  let pieces = 0;
  for await (const piece of request<never>(endpoint, dialect.chatPath, body, signal)) {
    pieces++;
    if (piece === DONE) draft.finish ??= "stop";
    const text = piece === DONE ? "" : attempt(() => read(piece));
    if (typeof text !== "string") throw new ServerError("The reply is malformed.", "retryable");
    // If the server has set any reasoning apart, the text is the answer.
    const isFirst = text && !draft.content && Object.keys(draft.providerData).length === 0;
    if (isFirst && endpoint.opensReasoning) visible.push(OPENING);
    draft.content += text;
    const shown = visible.push(text);
    if (shown) yield { type: "answer_delta", text: shown };
  }
  if (pieces === 0) draft.finish = "stop"; // empty, which is not the same as cut off
  const json = attempt(() => JSON.stringify(draft));
  if (!json) throw new ServerError("The reply is nested too deeply.", "retryable");
  trace?.("Reply", hideKey(json, endpoint));
  if (draft.usage) yield { type: "usage", usage: draft.usage };
  const warnings = checkEnding(draft, sizeOf(sent)).map((one) => hideKey(one, endpoint));
  // One provider may refuse the reasoning of another, so it is marked with its source.
  if (
    [draft, ...draft.calls].some(({ providerData = {} }) => Object.keys(providerData).length > 0)
  ) {
    draft.providerData.from = sourceOf(endpoint);
  }
  const { prose, ...message } = messageFrom(draft, tools, protocol);
  // A server can echo the key. Calls stay as they came, since a key may be an ordinary word.
  const text = hideKey(prose, endpoint);
  if (draft.content.includes(CLOSING) && !text.startsWith(visible.shown.trim())) {
    endpoint.opensReasoning = true;
    visible.shown = "";
    yield { type: "notice", message: "That was the model's reasoning. It is hidden from now on." };
  }
  const rest = text.startsWith(visible.shown) && text.slice(visible.shown.length);
  if (rest) yield { type: "answer_delta", text: rest };
  yield* warnings.map(warning);
  return { ...message, text, isCut: draft.finish === "length", sent };
}

/** Throws if the reply is not whole. Else it returns what the user should be warned of. */
function checkEnding(
  { finish, content, calls, providerData, usage }: Draft,
  sentBytes: number,
): string[] {
  const isEmpty = !content && calls.length === 0 && Object.keys(providerData).length === 0;
  if (!finish || /error|abort|insufficient/.test(finish)) {
    throw new ServerError("The reply was cut off before its end.", "retryable");
  }
  // An empty 200 is how LM Studio says "too long".
  const isMute = isEmpty && !usage?.completion_tokens && finish !== "content_filter";
  if (finish === "model_context_window_exceeded" || isMute) {
    throw new ServerError(
      "The server sent no whole reply. Its context may be too small.",
      "too_long",
    );
  }
  if (finish === "content_filter") {
    throw new ServerError("The provider's content filter stopped the reply.", "final");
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

/** The message for the history, and the text for the user. */
function messageFrom(
  draft: Draft,
  tools: readonly Tool[],
  protocol: Settings["protocol"],
): Pick<Reply, "content" | "calls" | "providerData"> & { prose: string } {
  const offered = tools.map(({ name }) => name);
  const content = withoutChannels(draft.content);
  const written = findTextCalls(withoutReasoning(content), offered, protocol);
  const isNative = draft.calls.length > 0;
  const ids = new Set([""]);
  const calls = (isNative ? draft.calls : written.calls).map((call) => {
    // Nine letters and digits are what the strictest chat template accepts.
    const id = ids.has(call.id) ? crypto.randomUUID().slice(-9) : call.id;
    ids.add(id);
    // A name may come as `functions.grep`, or as `grep<|channel|>commentary`.
    const [bare] = call.name.split("<|");
    const name = [bare, ...bare.split(/[.:/]/)].find((part) => offered.includes(part)) ?? bare;
    return { ...call, id, name };
  });
  return {
    prose: written.prose,
    content: isNative ? content : written.prose,
    ...calls.length > 0 && { calls },
    ...Object.keys(draft.providerData).length > 0 && { providerData: draft.providerData },
  };
}

/** After any of these, the rest waits until the whole reply shows what it is. */
const CALL_MARKS = ["\ntool:", "<tool_call>", "<function=", "[TOOL_", "<｜", "\n{", "```json"];
const CHANNEL_MARKS = ["<|", "\nanalysis"];
const [OPENING, CLOSING] = ["<think>", "</think>"];

/** Keeps what gpt-oss meant for the user, and writes its calls as the text protocol does. */
function withoutChannels(content: string): string {
  if (!/(^|<\|end\|>)\s*<\|(start|channel)\|>/.test(withCodeBlanked(content))) {
    // A server that drops the marks leaves the channels' names.
    return content.replace(/^analysis.*?assistantfinal|<\|(return|end|im_end|eot_id)\|>$/gs, "");
  }
  return content.split(/<\|(?:end|call|return)\|>/).map((message) => {
    const [header, ...parts] = message.split("<|message|>");
    const text = parts.join("<|message|>");
    const name = header.match(/\bto=(?:functions\.)?([\w.-]+)/)?.[1];
    if (name) return `tool: ${name}(${text})`;
    return header.includes("analysis") ? "" : text;
  }).join("\n").trim();
}

const LEADING_REASONING = /\s*<think>.*?(<\/think>|$)/gsy;
/** A later block starts its own line. Any other opening tag is being talked about. */
const LATER_REASONING = /(?<=\n)<think>.*?(<\/think>|$)/gs;
/** Where a template opened the block, only this shows: at an end of its line, or between words. */
const LONE_CLOSING = /^<\/think>|<\/think>[ \r]*$|(?<=[\p{L}\d.!?。])<\/think> ?(?=[\p{L}\d])/mu;

export function withoutReasoning(content: string): string {
  let text = content.replace(LEADING_REASONING, "");
  const closing = LONE_CLOSING.exec(text);
  if (closing && text === content) {
    const [before, after] = [
      text.slice(0, closing.index),
      text.slice(closing.index + closing[0].length),
    ];
    const isInFence = [before, after].every((side) => side.split("```").length % 2 === 0);
    if (!isInFence && !before.includes(OPENING)) text = after;
  }
  let kept = "";
  let from = 0;
  for (const { index, 0: block } of withCodeBlanked(text).matchAll(LATER_REASONING)) {
    kept += text.slice(from, index);
    from = index + block.length;
  }
  return (kept + text.slice(from)).trim();
}

/** Passes a streamed reply on as it comes. A mark may be split between pieces. */
export class VisibleText {
  shown = "";
  readonly #marks = [...CALL_MARKS, ...CHANNEL_MARKS, OPENING, CLOSING];
  #pending = "\n";
  #state: "prose" | "reasoning" | "held" = "prose";

  /** A secret is held back like a call, since it cannot be hidden a piece at a time. */
  constructor(...secrets: string[]) {
    this.#marks.push(...secrets);
  }

  /** Takes the next piece, and returns what can now be shown. */
  push(piece: string): string {
    // With one block of reasoning to a part, the recursion below stays shallow.
    return piece.split(/(?<=<\/think>)/).map((part) => this.#take(part)).join("");
  }

  #take(piece: string): string {
    if (this.#state === "held") return "";
    const text = this.#pending + piece;
    if (this.#state === "reasoning") {
      const closing = text.indexOf(CLOSING);
      this.#pending = closing < 0 ? text.slice(-CLOSING.length) : "\n";
      if (closing < 0) return "";
      this.#state = "prose";
      return this.#take(text.slice(closing + CLOSING.length));
    }
    let at = 0;
    const mayBeMark = (mark: string): boolean => mark.startsWith(text.slice(at, at + mark.length));
    while (at < text.length && !this.#marks.some(mayBeMark)) at++;
    const mark = this.#marks.find((mark) => text.startsWith(mark, at));
    this.#pending = text.slice(at);
    const visible = this.shown ? text.slice(0, at) : text.slice(0, at).trimStart();
    this.shown += visible;
    if (mark) this.#state = mark === OPENING && !this.shown ? "reasoning" : "held";
    return mark ? visible + this.#take("") : visible;
  }
}

export function sourceOf({ base_url, provider, api = "openai" }: Endpoint): string {
  return `${provider}/${api}/${new URL(base_url).hostname}`;
}
