/** Tool calling for any model: the tools go into the prompt, and calls and results into the text. */
import instructions from "../../prompts/text_protocol.md" with { type: "text" };
import resultPrompt from "../../prompts/text_result.md" with { type: "text" };
import type { Settings } from "../settings/shape.ts";
import { fill } from "../system/text.ts";
import { CALL_FORMS, type FoundCall } from "./call_forms.ts";
import type { Message, ToolCall } from "./messages.ts";
import { withCodeBlanked } from "./reasoning.ts";
import { signatureOf, type ToolDescription } from "./tool_description.ts";

export function describeInText(tools: readonly ToolDescription[]): string {
  const rows = tools.map((tool) => `- ${signatureOf(tool)}: ${tool.description}`);
  return tools.length > 0 ? `\n\n${fill(instructions, { tools: rows.join("\n") })}` : "";
}

export function asText(messages: Message[], tools: readonly ToolDescription[]): Message[] {
  return messages.map(({ calls = [], answers, ...message }) => {
    const { role, content } = message;
    if (role === "system") return { role, content: content + describeInText(tools) };
    const result = answers && fill(resultPrompt, { name: answers.name, result: content });
    if (result) return { ...message, role: "user", content: result };
    const lines = calls.map((call) => `tool: ${call.name}(${call.arguments})`);
    return { ...message, content: [content, ...lines].join("\n").trim() };
  });
}

const ANY_OPENING = new RegExp(CALL_FORMS.map(({ opening }) => opening.source).join("|"), "gim");
const WRAPPER_AT_END = /(```\w*|\[|<tool_call>|<｜[^<>]*>)$/;
const OPENS_WITH_QUOTED_CALL = /^(?:```\w*\s+|`)(?:tool:|[<[{])/i;

/**
 * The calls in `text`, and the prose before them. What follows a call is made up, so it goes.
 * A model with native tools is only quoting a call that it sets as code, unless the `protocol` is
 * auto and the reply holds nothing else.
 */
export function findTextCalls(
  text: string,
  offered: string[],
  protocol: Settings["protocol"],
): { prose: string; calls: ToolCall[] } {
  const calls: ToolCall[] = [];
  const outsideCode = withCodeBlanked(text);
  const isAllCalls = OPENS_WITH_QUOTED_CALL.test(text) && !/[^.\s]/.test(outsideCode);
  const runsQuoted = protocol === "text" || (protocol === "auto" && isAllCalls);
  let prose = text;
  let done = 0;
  for (const { index } of text.matchAll(ANY_OPENING)) {
    // After a backtick in mid-sentence, the model is talking about a call.
    if (index < done || text[index - 1] === "`") continue;
    const isInCode = outsideCode[index] !== text[index];
    if (isInCode && !runsQuoted && calls.length === 0) continue;
    const found = readCall(text, index);
    if (!found) continue;
    done = found.end;
    // A name that was not offered is a mistaken call only where real arguments follow it.
    if (!offered.includes(found.name) && (isInCode || !found.isUnmistakable)) continue;
    if (calls.length === 0) {
      prose = text.slice(0, index).trimEnd().replace(WRAPPER_AT_END, "").trim();
    }
    calls.push({ id: "", name: found.name || "(unreadable call)", arguments: found.arguments });
  }
  return { prose, calls };
}

function readCall(text: string, at: number): FoundCall | undefined {
  for (const { opening, read, ambiguous } of CALL_FORMS) {
    opening.lastIndex = at;
    const match = opening.exec(text);
    if (!match) continue;
    const found = read(text, opening.lastIndex, match[1]);
    const hasArguments = found.arguments.startsWith("{") && found.end > opening.lastIndex;
    return { ...found, isUnmistakable: hasArguments && !ambiguous };
  }
}
