/** Takes a model's reasoning out of its text. */
import { codeFencesIn, withFencesBlanked } from "../system/text.ts";

export const OPENING = "<think>";
export const CLOSING = "</think>";

/** Keeps what gpt-oss meant for the user, and writes its calls as the text protocol does. */
export function withoutChannels(content: string): string {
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

/** The blocks at the start of a text. The group is empty for one that has not been closed. */
export const LEADING_REASONING = /\s*<think>.*?(<\/think>|$)/gsy;
/** A later block starts its own line. Any other opening tag is being talked about. */
const LATER_REASONING = /(?<=\n)<think>.*?(<\/think>|$)/gs;
/** If a template opened the block, only its closing shows: at an end of a line, or between words. */
const LONE_CLOSING = /^<\/think>|<\/think>[ \r]*$|(?<=[\p{L}\d.!?。])<\/think> ?(?=[\p{L}\d])/mu;

export function withoutReasoning(content: string): string {
  let text = content.replace(LEADING_REASONING, "");
  const closing = LONE_CLOSING.exec(text);
  if (closing && text === content) {
    const before = text.slice(0, closing.index);
    const after = text.slice(closing.index + closing[0].length);
    // A tag inside a code block cuts the block in two, so each side is left with an unclosed fence.
    const isInFence = [before, after].every((side) =>
      codeFencesIn(side).some((fence) => !fence.isClosed)
    );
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

const INLINE_CODE = /```.*?```|`[^`\n]*`/gs;

/** Overwrites fenced and inline code with dots. Offsets stay the same. */
export function withCodeBlanked(text: string): string {
  return withFencesBlanked(text, ".").replace(INLINE_CODE, (code) => ".".repeat(code.length));
}
