/** Reads the text of one reply: what can be shown at once, what is reasoning, and what is a call. */
import { VisibleText } from "../../extras/templates/visible.ts";
import type { AgentEvent } from "../agent/events.ts";
import type { Draft, Markup } from "./dialects/dialect.ts";
import { type Endpoint, secretsOf } from "./endpoint.ts";
import {
  CLOSING,
  OPENING,
  ReasoningFilter,
  withoutChannels,
  withoutReasoning,
} from "./reasoning.ts";
import { FORMS } from "./text_calls.ts";

/** Models whose templates are known to open a block of reasoning. Others show it in a reply. */
const OPENS_REASONING = /deepseek-r1|qwq|qwen3\.5|thinking/i;
const CALL_MARKS = ["\ntool:", "<tool_call>", "<function=", "[TOOL_", "<｜", "\n{", "```json"];
const CHANNEL_MARKS = ["<|", "\nanalysis"];

/** The endpoints whose template opens a block of reasoning, so that only the end of it shows. */
const opensReasoning = new WeakSet<Endpoint>();

export function markupFor(draft: Draft, endpoint: Endpoint): Markup {
  if (OPENS_REASONING.test(endpoint.model ?? "")) opensReasoning.add(endpoint);
  const reasoning = new ReasoningFilter();
  // A key is held back like a call, since it cannot be hidden a piece at a time.
  const visible = new VisibleText([
    ...CALL_MARKS,
    ...CHANNEL_MARKS,
    OPENING,
    CLOSING,
    ...secretsOf(endpoint),
  ]);
  return {
    forms: FORMS,
    show(piece): string {
      // If the server has set any reasoning apart, the text is the answer.
      const isFirst = piece && !draft.content && Object.keys(draft.providerData).length === 0;
      return visible.push(
        reasoning.push(isFirst && opensReasoning.has(endpoint) ? OPENING + piece : piece),
      );
    },
    split(): { content: string; answer: string } {
      const content = withoutChannels(draft.content);
      return { content, answer: withoutReasoning(content) };
    },
    finish(text): AgentEvent[] {
      const events: AgentEvent[] = [];
      if (draft.content.includes(CLOSING) && !text.startsWith(visible.shown.trim())) {
        opensReasoning.add(endpoint);
        visible.shown = "";
        events.push({
          type: "notice",
          message: "That was the model's reasoning. It is hidden from now on.",
        });
      }
      const rest = text.startsWith(visible.shown) && text.slice(visible.shown.length);
      return rest ? [...events, { type: "answer_delta", text: rest }] : events;
    },
  };
}
