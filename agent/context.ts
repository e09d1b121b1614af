/** Fits a conversation into a model's window. Sizes are in bytes, which need no tokenizer. */
import { byteLength, fitting } from "../tools/format.ts";
import { clip } from "../workspace/text.ts";
import { isResult, type Message } from "./messages.ts";

/** Numbered code takes about this many. Prose takes more, so the estimate errs on the safe side. */
const BYTES_PER_TOKEN = 3;

const MAX_REPLY_TOKENS = 8192;
const MESSAGE_OVERHEAD = 20;
/** Providers scale an image down to about a thousand tokens. */
const IMAGE_BYTES = 1000 * BYTES_PER_TOKEN;
const STUB_BYTES = 200;
const REASONING_KEPT = 1000;
const CUT_NOTE = "[Cut to fit the context window. Ask for fewer lines to see the rest.]";

/** How much a request may hold, leaving room for the reply. */
export function budgetOf(contextTokens: number): number {
  return (contextTokens - Math.min(contextTokens / 5, MAX_REPLY_TOKENS)) * BYTES_PER_TOKEN;
}

export function sizeOf(messages: Message[]): number {
  return messages.reduce((sum, { content, calls, carried, images = [] }) => {
    const rest = calls || carried ? JSON.stringify([calls, carried]) : "";
    return sum + MESSAGE_OVERHEAD + byteLength(content + rest) + images.length * IMAGE_BYTES;
  }, 0);
}

/**
 * Old results shrink first, then whole exchanges go, and only then do the newest results shrink.
 * What is pinned stays, so the outcome can still be over the budget.
 */
export function fit(conversation: Message[], budget: number): Message[] {
  const messages = [...conversation];
  let excess = sizeOf(messages) - budget;
  const shrink = (at: number, by: number): void => {
    const before = messages[at];
    const room = sizeOf([before]) - MESSAGE_OVERHEAD - by;
    messages[at] = { ...before, content: cutTo(before.content, room), images: undefined };
    excess -= sizeOf([before]) - sizeOf([messages[at]]);
  };
  // Where the results begin that the model has not yet replied to.
  const newest = (): number => messages.findLastIndex(({ role }) => role === "assistant");

  for (let at = 0; excess > 0 && at < newest(); at++) {
    if (isResult(messages[at])) shrink(at, excess);
  }
  while (excess > 0) {
    const first = messages.findIndex(({ role, pinned }) => !pinned && role !== "material");
    // An exchange runs to the next message of its opener's role, so a call keeps its results.
    const next = messages.findIndex(({ role, pinned }, at) => {
      return at > first && (pinned || role === "material" || role === messages[first].role);
    });
    if (first < 0 || next < 0) break;
    excess -= sizeOf(messages.splice(first, next - first));
  }
  if (excess > 0 && messages[newest()]?.calls) {
    const before = messages[newest()];
    messages[newest()] = withShortReasoning(before);
    excess -= sizeOf([before]) - sizeOf([messages[newest()]]);
  }
  const results = [...messages.keys()].filter((at) => isResult(messages[at]));
  const share = Math.min(1, excess / sizeOf(results.map((at) => messages[at]).filter(canShrink)));
  for (const at of excess > 0 ? results : []) {
    shrink(at, Math.ceil(share * (sizeOf([messages[at]]) + STUB_BYTES)));
  }
  return messages;
}

/** Whole lines from the start of `text`, and a note if that is not all of it. */
export function cutTo(text: string, bytes: number): string {
  if (byteLength(text) <= Math.max(bytes, STUB_BYTES)) return text;
  const room = Math.max(bytes, STUB_BYTES) - CUT_NOTE.length;
  return [...fitting(text.split("\n"), room, Infinity), CUT_NOTE].join("\n");
}

/** Long reasoning must not crowd out the results that it asked for. Signatures stay whole. */
function withShortReasoning(message: Message): Message {
  const fields = Object.entries(message.carried ?? {}).map(([field, value]) => {
    return [field, typeof value === "string" ? clip(value, REASONING_KEPT) : value];
  });
  const carried = message.carried && Object.fromEntries(fields);
  return { ...message, content: clip(message.content, REASONING_KEPT), carried };
}

function canShrink({ content }: Message): boolean {
  return byteLength(content) > STUB_BYTES;
}
