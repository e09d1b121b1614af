/** Reads one streamed reply, and makes sense of it once the stream has ended. */
import type { Settings } from "../config.ts";
import type { Tool } from "../tools/tool.ts";
import { attempt } from "../workspace/errors.ts";
import { sizeOf } from "./context.ts";
import type { Draft } from "./dialect.ts";
import type { Working } from "./events.ts";
import { DONE, hideKey, request, secretOf } from "./http.ts";
import type { Message } from "./messages.ts";
import type { Model, ModelRequest } from "./model.ts";
import { ServerError } from "./refusals.ts";
import { findTextCalls } from "./text_calls.ts";
import { VisibleText, withoutReasoning } from "./visible.ts";

const ORDINARY_ENDINGS = ["stop", "end", "eos", "tool_calls", "function_call"];
/** No tokenizer packs code this tightly, so fewer tokens mean that the server dropped some text. */
const MAX_BYTES_PER_TOKEN = 10;
const MIN_BYTES_TO_JUDGE = 8000;

export interface Reply {
  message: Message;
  /** The text for the user, without reasoning or calls. */
  text: string;
  /** Whether the output limit ended it. */
  isCut: boolean;
  /** The messages as the model got them, after fitting its window. */
  sent: Message[];
}

export async function* streamReply(
  { endpoint, dialect, trace }: Model,
  body: object,
  sent: Message[],
  { tools, signal }: ModelRequest,
  protocol: Settings["protocol"],
): Working<Reply> {
  trace?.(`POST ${endpoint.base_url}${dialect.chatPath}`, hideKey(JSON.stringify(body), endpoint));
  const draft: Draft = { content: "", calls: [], carried: {} };
  const read = dialect.reader(draft);
  const visible = new VisibleText(secretOf(endpoint));
  let pieces = 0;
  for await (const piece of request<never>(endpoint, dialect.chatPath, body, signal)) {
    pieces++;
    if (piece === DONE) draft.finish ??= "stop";
    const text = piece === DONE ? "" : attempt(() => read(piece));
    if (typeof text !== "string") throw new ServerError("The reply is malformed.", "passing");
    draft.content += text;
    const shown = visible.push(text);
    if (shown) yield { type: "answer_delta", text: shown };
  }
  if (pieces === 0) draft.finish = "stop"; // empty, which is not the same as cut off
  const json = attempt(() => JSON.stringify(draft));
  if (!json) throw new ServerError("The reply is nested too deeply.", "passing");
  trace?.("Reply", hideKey(json, endpoint));
  if (draft.usage) yield { type: "usage", usage: draft.usage };
  const warnings = checkEnding(draft, sizeOf(sent)).map((warning) => hideKey(warning, endpoint));
  const { message, prose } = messageFrom(draft, tools, protocol);
  // A server can echo the key. Calls stay as they came, since a key may be an ordinary word.
  const text = hideKey(prose, endpoint);
  const rest = text.startsWith(visible.shown) && text.slice(visible.shown.length);
  if (rest) yield { type: "answer_delta", text: rest };
  for (const warning of warnings) yield { type: "notice", message: warning, isWarning: true };
  return { message, text, isCut: draft.finish === "length", sent };
}

/** Throws if the reply is not whole. Else it returns what the user should be warned of. */
function checkEnding(
  { finish, content, calls, carried, usage }: Draft,
  sentBytes: number,
): string[] {
  const isEmpty = !content && calls.length === 0 && Object.keys(carried).length === 0;
  if (!finish || /error|abort|insufficient/.test(finish)) {
    throw new ServerError("The reply was cut off before its end.", "passing");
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
): { message: Message; prose: string } {
  const offered = tools.map(({ name }) => name);
  const written = findTextCalls(withoutReasoning(draft.content), offered, protocol);
  const isNative = draft.calls.length > 0;
  const ids = new Set([""]);
  const calls = (isNative ? draft.calls : written.calls).map((call) => {
    // Nine letters and digits are what the strictest chat template accepts.
    const id = ids.has(call.id) ? crypto.randomUUID().slice(-9) : call.id;
    ids.add(id);
    return { ...call, id };
  });
  const message: Message = {
    role: "assistant",
    content: isNative ? draft.content : written.prose,
    ...calls.length > 0 && { calls },
    ...Object.keys(draft.carried).length > 0 && { carried: draft.carried },
  };
  return { message, prose: written.prose };
}
