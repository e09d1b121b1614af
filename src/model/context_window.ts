/** Fits a turn, and the turns before it, into a context window. Sizes are in bytes, not tokens. */
import type { Model } from "../agent/events.ts";
import { warn } from "../system/errors.ts";
import { byteLength, itemsThatFit } from "../system/excerpts.ts";
import { clip } from "../system/text.ts";
import { CANCELLED } from "../tools/tool.ts";
import { isResult, type Message } from "./messages.ts";

/** Numbered code takes about this many. Prose takes more, so the estimate errs on the safe side. */
const BYTES_PER_TOKEN = 3;
const DEFAULT_CONTEXT_TOKENS = 32_768;
const MAX_REPLY_TOKENS = 8192;
const MESSAGE_OVERHEAD = 20;
/** Providers scale an image down to about a thousand tokens. */
const IMAGE_BYTES = 1000 * BYTES_PER_TOKEN;
/** After a trim, this many requests fit before the next one is needed. */
const STEPS_PER_TRIM = 4;
const SHARE_FOR_HISTORY = 0.3;
const STUB_BYTES = 200;
const REASONING_KEPT = 1000;
const CUT_NOTE = "[Cut to fit the context window. Read on from there, or ask for less at a time.]";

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
 * Keeps a conversation within a context window. A server's cache serves only an unchanged prefix, so
 * what is trimmed stays trimmed, and one trim makes room for several steps.
 */
export class ContextWindow {
  /** What is sent in place of a message: less of it, or nothing. */
  readonly #trimmed = new WeakMap<Message, Message | undefined>();
  /** The questions that have filled the window. */
  readonly #full = new WeakSet<Message>();

  /** The messages to send. What is pinned stays, so the outcome can still be over the budget. */
  fit(conversation: Message[], budget: number): Message[] {
    const excessOver = (target: number): number => sizeOf(this.#current(conversation)) - target;
    const question = conversation.findLast(({ pinned }) => pinned) ?? conversation[0];
    const lastReply = conversation.findLastIndex(({ role }) => role === "assistant");
    const older = conversation.slice(0, Math.max(0, lastReply));
    const newest = conversation.slice(lastReply + 1).filter(isResult);
    const isStep = newest.some(({ role }) => role === "tool");
    const isOver = excessOver(budget) > 0;
    if (isOver) this.#full.add(question);

    // First the new results: once the window has been full, each step gets an equal share of it.
    const share = (budget - sizeOf(conversation.filter(({ pinned }) => pinned))) /
      (STEPS_PER_TRIM + 1);
    if (isStep && this.#full.has(question)) {
      this.#shrinkEvenly(newest, sizeOf(this.#current(conversation.slice(lastReply))) - share);
    }
    if (!isOver) return this.#current(conversation);

    const target = isStep ? budget - (STEPS_PER_TRIM - 1) * share : budget;
    if (excessOver(budget) > 0) {
      // Then old results, of which the search hits last longest, and then whole exchanges.
      const { tool = [], material = [] } = Object.groupBy(older, ({ role }) => role);
      for (const result of [...tool, ...material]) this.#shrink(result, excessOver(target));
      this.#dropExchanges(conversation.slice(0, lastReply + (isStep ? 0 : 1)), excessOver(target));
    }
    // Last of all the latest reasoning, and every result alike.
    const reply = conversation[lastReply];
    if (excessOver(budget) > 0 && reply?.calls) this.#trimmed.set(reply, withShortReasoning(reply));
    this.#shrinkEvenly(conversation.filter(isResult), excessOver(budget));
    return this.#current(conversation);
  }

  #current(messages: Message[]): Message[] {
    return messages.flatMap((one) => this.#trimmed.has(one) ? this.#trimmed.get(one) ?? [] : one);
  }

  #shrink(message: Message, by: number): void {
    const [now] = this.#current([message]);
    if (!now || by <= 0) return;
    const content = cutTo(now.content, sizeOf([now]) - MESSAGE_OVERHEAD - by);
    if (content !== now.content || now.images) {
      this.#trimmed.set(message, { ...now, content, images: undefined });
    }
  }

  /** Each result gives up a part of the `excess` that is in proportion to its size. */
  #shrinkEvenly(results: Message[], excess: number): void {
    const sizeNow = (result: Message): number => sizeOf(this.#current([result]));
    const large = results.filter((result) => excess > 0 && sizeNow(result) > STUB_BYTES);
    const total = sizeOf(this.#current(large));
    for (const result of large) this.#shrink(result, Math.ceil(excess * sizeNow(result) / total));
  }

  /** Drops the oldest questions and replies. A question goes with its answer, and a call with its results. */
  #dropExchanges(messages: Message[], excess: number): void {
    let opener: Message["role"] | undefined; // the role that began the exchange being dropped
    for (const message of messages) {
      const isKept = message.pinned || message.role === "material";
      if (isKept || message.role === opener) opener = undefined;
      if (!opener && excess <= 0) return;
      if (isKept) continue;
      opener ??= message.role;
      excess -= sizeOf(this.#current([message]));
      this.#trimmed.set(message, undefined);
    }
  }
}

/** Whole lines from the start of `text`, and a note if that is not all of it. */
function cutTo(text: string, bytes: number): string {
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

/**
 * One turn, cut down for keeping. A round of calls stays, without its output, only where the
 * provider wants its reasoning back, or where the model should know that it was interrupted.
 */
export function historyOf(question: string, transcript: Message[], answer: string): Message[] {
  const wasCancelled = ({ content }: Message): boolean => content.endsWith(CANCELLED);
  const rounds = transcript.flatMap((message, at) => {
    const { calls = [] } = message;
    const results = transcript.slice(at + 1, at + 1 + calls.length).filter((one) => one.answers);
    const isWanted = [message, ...calls].some((one) => one.providerData) ||
      results.some(wasCancelled);
    if (calls.length === 0 || results.length < calls.length || !isWanted) return [];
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
  const room = SHARE_FOR_HISTORY * budget;
  const last = turns.at(-1) ?? [];
  if (sizeOf(last) > room) {
    const ends = [last[0], last[last.length - 1]];
    return ends.map(({ role, content }) => ({ role, content: cutTo(content, room / 2) }));
  }
  // Half of the room is freed at a time, so that most turns start as the one before them did.
  let first = 0;
  let size = 0;
  turns.forEach((turn, at) => {
    size += sizeOf(turn);
    if (size <= room) return;
    while (size > room / 2 && first < at) size -= sizeOf(turns[first++]);
  });
  if (first > 0) {
    warn("The oldest turns of this conversation no longer fit, so the model does not get them.");
  }
  return turns.slice(first).flat();
}
