/** Fits a conversation into a model's context window. Sizes are in bytes, which need no tokenizer. */
import { byteLength, itemsThatFit } from "../tools/format.ts";
import { CANCELLED } from "../tools/tool.ts";
import { clip } from "../workspace/text.ts";
import { isResult, type Message, type Model } from "./events.ts";

/** Numbered code takes about this many. Prose takes more, so the estimate errs on the safe side. */
const BYTES_PER_TOKEN = 3;

const DEFAULT_CONTEXT_TOKENS = 32_768;
const MAX_REPLY_TOKENS = 8192;
const MESSAGE_OVERHEAD = 20;
/** Providers scale an image down to about a thousand tokens. */
const IMAGE_BYTES = 1000 * BYTES_PER_TOKEN;
const STUB_BYTES = 200;
const REASONING_KEPT = 1000;
const CUT_NOTE = "[Cut to fit the context window. Ask for fewer lines to see the rest.]";

/** How many bytes a request to a model may hold. */
export function budgetOf(model: Model): number {
  return model.budget ?? budgetFor(DEFAULT_CONTEXT_TOKENS);
}

/** How much of a context window a request may fill, leaving room for the reply. */
export function budgetFor(contextTokens: number): number {
  return (contextTokens - Math.min(contextTokens / 5, MAX_REPLY_TOKENS)) * BYTES_PER_TOKEN;
}

export function sizeOf(messages: Message[]): number {
  return messages.reduce((sum, { content, calls, providerData, images = [] }) => {
    const rest = calls || providerData ? JSON.stringify([calls, providerData]) : "";
    return sum + MESSAGE_OVERHEAD + byteLength(content + rest) + images.length * IMAGE_BYTES;
  }, 0);
}

/**
 * Old results shrink first, then whole exchanges go, and only then do the newest results shrink.
 * What is pinned stays, so the outcome can still be over the budget.
 */
export function fitToWindow(conversation: Message[], budget: number): Message[] {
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
  return [...itemsThatFit(text.split("\n"), room, Infinity), CUT_NOTE].join("\n");
}

/** Long reasoning must not crowd out the results that it asked for. Signatures stay whole. */
function withShortReasoning(message: Message): Message {
  const fields = Object.entries(message.providerData ?? {}).map(([field, value]) => {
    return [field, typeof value === "string" ? clip(value, REASONING_KEPT) : value];
  });
  const providerData = message.providerData && Object.fromEntries(fields);
  return { ...message, content: clip(message.content, REASONING_KEPT), providerData };
}

function canShrink({ content }: Message): boolean {
  return byteLength(content) > STUB_BYTES;
}

const SHARE_OF_BUDGET = 0.3;

/**
 * One turn, cut down for keeping. A round of calls stays, without its output, only where the
 * provider wants its reasoning back, or where the model should know that it was interrupted.
 */
export function historyOf(question: string, transcript: Message[], answer: string): Message[] {
  const wasCancelled = ({ content }: Message): boolean => content.endsWith(CANCELLED);
  const rounds = transcript.flatMap((message, at) => {
    const results = transcript.slice(at + 1, at + 1 + (message.calls?.length ?? 0));
    if (results.length === 0 || results.some(({ role }) => role !== "tool")) return [];
    const carries = message.providerData || message.calls!.some((call) => call.providerData);
    if (results.length < message.calls!.length || !(carries || results.some(wasCancelled))) {
      return [];
    }
    const stubs = results.map((result): Message => {
      const content = wasCancelled(result) ? result.content : "[No longer shown.]";
      return { role: "tool", content, answers: result.answers };
    });
    return [message, ...stubs];
  });
  const last = transcript.at(-1);
  const providerData = last?.calls ? undefined : last?.providerData;
  return [
    { role: "user", content: question },
    ...rounds,
    { role: "assistant", content: answer || "[This turn ended with no answer.]", providerData },
  ];
}

/** The latest turns that fit a share of the budget. The very last one is cut to fit if need be. */
export function recentTurns(turns: Message[][], budget: number): Message[] {
  let room = SHARE_OF_BUDGET * budget;
  const last = turns.at(-1) ?? [];
  if (sizeOf(last) > room) {
    return [last[0], last.at(-1)!].map(({ role, content }) => ({
      role,
      content: cutTo(content, room / 2),
    }));
  }
  const tooOld = turns.findLastIndex((turn) => (room -= sizeOf(turn)) < 0);
  return turns.slice(tooOld + 1).flat();
}
