/** Tool calling for any model: the tools go into the prompt, and calls and results into the text. */
import instructions from "../../prompts/text_protocol.md" with { type: "text" };
import resultPrompt from "../../prompts/text_result.md" with { type: "text" };
import type { Settings } from "../settings/shape.ts";
import { fill } from "../system/text.ts";
import { signatureOf, type Tool } from "../tools/tool.ts";
import type { Message, ToolCall } from "./messages.ts";

export function describeInText(tools: readonly Tool[]): string {
  const rows = tools.map((tool) => `- ${signatureOf(tool)}: ${tool.description}`);
  return tools.length > 0 ? `\n\n${fill(instructions, { tools: rows.join("\n") })}` : "";
}

export function asText(messages: Message[], tools: readonly Tool[]): Message[] {
  return messages.map(({ calls = [], answers, ...message }) => {
    const { role, content } = message;
    if (role === "system") return { role, content: content + describeInText(tools) };
    const result = answers && fill(resultPrompt, { name: answers.name, result: content });
    if (result) return { ...message, role: "user", content: result };
    const lines = calls.map((call) => `tool: ${call.name}(${call.arguments})`);
    return { ...message, content: [content, ...lines].join("\n").trim() };
  });
}

export interface FoundCall {
  name: string;
  arguments: string;
  end: number;
  isUnmistakable?: boolean;
}

export interface CallForm {
  /** Where a call begins. Its first group is the tool's name, if that stands there. */
  opening: RegExp;
  read(text: string, from: number, name: string): FoundCall;
  /** Ordinary code looks like this too, so it is a call only if it names an offered tool. */
  ambiguous?: boolean;
}

const FORMS: CallForm[] = [
  { opening: /^tool: *([\w.-]+) *\(\s*/imy, read: jsonArguments },
  { opening: /^[ \t`]+tool: *([\w.-]+) *\(\s*/imy, read: jsonArguments, ambiguous: true },
];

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
  protocol: Settings["protocol"] = "text",
  moreForms: CallForm[] = [],
): { prose: string; calls: ToolCall[] } {
  const forms = [...FORMS, ...moreForms];
  const anyOpening = new RegExp(forms.map(({ opening }) => opening.source).join("|"), "gim");
  const calls: ToolCall[] = [];
  const outsideCode = withCodeBlanked(text);
  const isAllCalls = OPENS_WITH_QUOTED_CALL.test(text) && !/[^.\s]/.test(outsideCode);
  const runsQuoted = protocol === "text" || (protocol === "auto" && isAllCalls);
  let prose = text;
  let done = 0;
  for (const { index } of text.matchAll(anyOpening)) {
    // After a backtick in mid-sentence, the model is talking about a call.
    if (index < done || text[index - 1] === "`") continue;
    const isInCode = outsideCode[index] !== text[index];
    if (isInCode && !runsQuoted && calls.length === 0) continue;
    const found = readCall(text, index, forms);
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

function readCall(text: string, at: number, forms: CallForm[]): FoundCall | undefined {
  for (const { opening, read, ambiguous } of forms) {
    opening.lastIndex = at;
    const match = opening.exec(text);
    if (!match) continue;
    const found = read(text, opening.lastIndex, match[1]);
    const hasArguments = found.arguments.startsWith("{") && found.end > opening.lastIndex;
    return { ...found, isUnmistakable: hasArguments && !ambiguous };
  }
}

export function jsonArguments(text: string, from: number, name: string): FoundCall {
  if (text[from] === "{") {
    const end = endOfJson(text, from);
    return { name, arguments: text.slice(from, end), end };
  }
  const [rest] = text.slice(from).split("\n", 1);
  return { name, arguments: rest.replace(/\)[ `]*$/, ""), end: from + rest.length };
}

/** Just past the brace that closes the object at `from`, or the end of the text. */
export function endOfJson(text: string, from: number): number {
  let depth = 0;
  let inString = false;
  for (let at = from; at < text.length; at++) {
    if (inString && text[at] === "\\") at++;
    else if (text[at] === '"') inString = !inString;
    else if (!inString && text[at] === "{") depth++;
    else if (!inString && text[at] === "}" && --depth === 0) return at + 1;
  }
  return text.length;
}

/** A fence runs to the line that closes it, or to the end of the text. */
const FENCE = /^ *(`{3,}|~{3,}(?!~))[^`\n]*\n.*?(?:^ *\1|(?!.))/;
const CODE = new RegExp(`${FENCE.source}|${/```.*?```|`[^`\n]*`/.source}`, "gms");

/** `text` at the same length, with its fenced and inline code turned into dots. */
export function withCodeBlanked(text: string): string {
  return text.replace(CODE, (code) => ".".repeat(code.length));
}
