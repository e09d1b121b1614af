/** What chat templates make a model write, and a server may fail to take out: reasoning and calls. */
import type { Extra } from "../../extra.ts";
import type { Draft, Markup } from "../../model/dialect.ts";
import { FORMS } from "./calls.ts";
import {
  CLOSING,
  OPENING,
  ReasoningFilter,
  withoutChannels,
  withoutReasoning,
} from "./reasoning.ts";

/** Models whose templates are known to open a block of reasoning. Others show it in a reply. */
const OPENS_REASONING = /deepseek-r1|qwq|qwen3\.5|thinking/i;
const CALL_MARKS = ["<tool_call>", "<function=", "[TOOL_", "<｜", "\n{", "```json"];
const CHANNEL_MARKS = ["<|", "\nanalysis"];

export const templates: Extra = {
  connect(client): void {
    const model = { opensReasoning: false };
    client.markupFor = (draft) => {
      model.opensReasoning ||= OPENS_REASONING.test(client.endpoint.model ?? "");
      return markupFor(draft, model);
    };
  },
};

/** Where a template opens a block of reasoning, only the end of that block shows. */
export function markupFor(draft: Draft, model = { opensReasoning: false }): Markup {
  const reasoning = new ReasoningFilter();
  return {
    forms: FORMS,
    marks: [...CALL_MARKS, ...CHANNEL_MARKS, OPENING, CLOSING],
    filter(piece): string {
      // If the server has set any reasoning apart, the text is the answer.
      const isFirst = piece && !draft.content && Object.keys(draft.providerData).length === 0;
      return reasoning.push(isFirst && model.opensReasoning ? OPENING + piece : piece);
    },
    split(): { content: string; answer: string } {
      const content = withoutChannels(draft.content);
      return { content, answer: withoutReasoning(content) };
    },
    explainRetraction(): string | undefined {
      if (!draft.content.includes(CLOSING)) return;
      model.opensReasoning = true;
      return "That was the model's reasoning. It is hidden from now on.";
    },
  };
}
