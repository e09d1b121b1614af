/**
 * Shows a reply as it streams. That means knowing what chat templates make a model write, and a server
 * may fail to take out: reasoning, and calls in the forms that the model was trained on.
 */
import type { AgentEvent } from "../../agent/events.ts";
import type { Extra } from "../../extra.ts";
import type { Draft, Markup } from "../../model/dialect.ts";
import { secretsOf } from "../../model/endpoint.ts";
import { FORMS } from "./calls.ts";
import {
  CLOSING,
  OPENING,
  ReasoningFilter,
  withoutChannels,
  withoutReasoning,
} from "./reasoning.ts";
import { VisibleText } from "./visible.ts";

/** Models whose templates are known to open a block of reasoning. Others show it in a reply. */
const OPENS_REASONING = /deepseek-r1|qwq|qwen3\.5|thinking/i;
const CALL_MARKS = ["\ntool:", "<tool_call>", "<function=", "[TOOL_", "<｜", "\n{", "```json"];
const CHANNEL_MARKS = ["<|", "\nanalysis"];

export const templates: Extra = {
  connect(client): void {
    const model = { opensReasoning: false };
    client.markupFor = (draft) => {
      model.opensReasoning ||= OPENS_REASONING.test(client.endpoint.model ?? "");
      return markupFor(draft, secretsOf(client.endpoint), model);
    };
  },
};

/** Where a template opens a block of reasoning, only the end of that block shows. */
export function markupFor(
  draft: Draft,
  secrets: string[],
  model = { opensReasoning: false },
): Markup {
  const reasoning = new ReasoningFilter();
  // A key is held back like a call, since it cannot be hidden a piece at a time.
  const visible = new VisibleText([...CALL_MARKS, ...CHANNEL_MARKS, OPENING, CLOSING, ...secrets]);
  return {
    forms: FORMS,
    show(piece): string {
      // If the server has set any reasoning apart, the text is the answer.
      const isFirst = piece && !draft.content && Object.keys(draft.providerData).length === 0;
      return visible.push(
        reasoning.push(isFirst && model.opensReasoning ? OPENING + piece : piece),
      );
    },
    split(): { content: string; answer: string } {
      const content = withoutChannels(draft.content);
      return { content, answer: withoutReasoning(content) };
    },
    finish(text): AgentEvent[] {
      const events: AgentEvent[] = [];
      if (draft.content.includes(CLOSING) && !text.startsWith(visible.shown.trim())) {
        model.opensReasoning = true;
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
