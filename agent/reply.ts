/** Makes sense of a reply once its stream has ended. */
import type { Tool } from "../tools/tool.ts";
import type { Draft } from "./dialect.ts";
import type { Message } from "./messages.ts";
import { ServerError } from "./refusals.ts";
import { findTextCalls } from "./text_calls.ts";
import { withoutReasoning } from "./visible.ts";

const ORDINARY_ENDINGS = ["stop", "end", "eos", "tool_calls", "function_call"];
/** No tokenizer packs code this tightly, so fewer tokens mean that the server dropped some text. */
const MAX_BYTES_PER_TOKEN = 10;
const MIN_BYTES_TO_JUDGE = 8000;

/** Throws if the reply is not whole. Else it returns what the user should be warned of. */
export function checkEnding(
  { finish, content, calls, carried, usage }: Draft,
  sentBytes: number,
): string[] {
  const isEmpty = !content && calls.length === 0 && Object.keys(carried).length === 0;
  if (
    finish === "model_context_window_exceeded" ||
    (isEmpty && !usage?.completion_tokens && finish !== "content_filter")
  ) {
    // An empty 200 is how LM Studio says it.
    throw new ServerError(
      "The server sent no whole reply. Its context may be too small.",
      "too_long",
    );
  }
  if (!finish || finish.includes("error")) {
    throw new ServerError("The reply was cut off before its end.", "passing");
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
export function messageFrom(
  draft: Draft,
  tools: readonly Tool[],
): { message: Message; text: string } {
  const written = findTextCalls(withoutReasoning(draft.content), tools.map(({ name }) => name));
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
  return { message, text: written.prose };
}
