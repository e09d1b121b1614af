/** Fits the messages of a request into a context window. Sizes are in bytes, not tokens. */
import { Failure, UsageError } from "../system/errors.ts";
import { byteLength, itemsThatFit } from "../system/limits.ts";
import { clip } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { isResult, type Message, type Model } from "./messages.ts";

/** Code with line numbers has about this many bytes in a token. Prose has more, so the estimate is safe. */
const BYTES_PER_TOKEN = 3;
const DEFAULT_CONTEXT_TOKENS = 32_768;
const MAX_REPLY_TOKENS = 8192;
const MESSAGE_OVERHEAD = 20;
/** Providers scale an image down to about a thousand tokens. */
const IMAGE_BYTES = 1000 * BYTES_PER_TOKEN;
/** After a trim, this many requests fit before the next one is needed. */
const STEPS_PER_TRIM = 4;
const MAX_SHRINKS = 4;
const SHRINK_TO = 0.6;
const STUB_BYTES = 200;
const REASONING_KEPT = 1000;
const CUT_NOTE = "[Cut to fit the context window. Read on from there, or ask for less at a time.]";
export const EMPTY_REPLY = "The model's reply was empty.";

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
  /** The shortened form of each trimmed message, or undefined if the message is dropped. */
  readonly #trimmed = new WeakMap<Message, Message | undefined>();
  /** The questions whose turn has filled the window at some step. */
  readonly #filled = new WeakSet<Message>();

  /** How many bytes a request may hold, once the server has refused one as too long. */
  loweredBudget?: number;

  /** Returns the messages to send beside `toolBytes` of tools, and warns the user if any were cut. */
  fitRequest(messages: Message[], toolBytes: number, contextTokens: number): Message[] {
    const sent = this.fit(messages, (this.loweredBudget ?? budgetFor(contextTokens)) - toolBytes);
    if (sizeOf(sent.filter(({ pinned }) => pinned)) + toolBytes > budgetFor(contextTokens)) {
      const cause = `The question does not fit a context window of ${contextTokens} tokens.`;
      throw new UsageError(`${cause} Shorten it, or raise context_tokens.`);
    }
    warnOfLoss(sent, messages);
    return sent;
  }

  /** Lowers the budget below what was `sent` and refused. It throws if nothing more can go, or after several `shrinks`. */
  shrinkAfter(refusal: Error, shrinks: number, sent: Message[], toolBytes: number): void {
    // An empty reply may have any cause, so it is not blamed on the request's length.
    const isEmpty = refusal.message === EMPTY_REPLY;
    const smaller = SHRINK_TO * (sizeOf(sent) + toolBytes);
    const size = sizeOf(new ContextWindow().fit(sent, smaller - toolBytes));
    if (shrinks === MAX_SHRINKS || size >= sizeOf(sent)) {
      if (isEmpty) throw new Failure(`${EMPTY_REPLY} Ask again, or check the server's log.`);
      throw new Failure(
        `${refusal.message}\nRaise the server's context size, or ask a shorter question.`,
      );
    }
    this.loweredBudget = Math.max(smaller, size + toolBytes);
    warn(`${isEmpty ? EMPTY_REPLY : "The request was too long for the model."} Sending less.`);
  }

  /** The messages to send. Pinned ones always stay, so the outcome can still be over the budget. */
  fit(messages: Message[], budget: number): Message[] {
    const excessOver = (target: number): number => sizeOf(this.#current(messages)) - target;
    const question = messages.findLast(({ pinned }) => pinned) ?? messages[0];
    const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
    const newResults = messages.slice(lastReply + 1).filter(isResult);
    const followsCalls = newResults.some(({ role }) => role === "tool");
    const pinnedBytes = sizeOf(messages.filter(({ pinned }) => pinned));
    const bytesPerStep = (budget - pinnedBytes) / (STEPS_PER_TRIM + 1);
    if (excessOver(budget) > 0) this.#filled.add(question);

    // 1. Once a turn has filled the window, each new step is held to an equal share of it.
    if (followsCalls && this.#filled.has(question)) {
      const stepBytes = sizeOf(this.#current(messages.slice(lastReply)));
      this.#shrinkEvenly(newResults, stepBytes - bytesPerStep);
    }
    if (excessOver(budget) <= 0) return this.#current(messages);

    // 2. Old results shrink, the search hits last of all. Between calls, that also frees the room
    // that the next steps will need.
    const target = followsCalls ? budget - (STEPS_PER_TRIM - 1) * bytesPerStep : budget;
    const older = messages.slice(0, Math.max(0, lastReply));
    const { tool = [], material = [] } = Object.groupBy(older, ({ role }) => role);
    for (const result of [...tool, ...material]) this.#shrink(result, excessOver(target));

    // Shorten the search hits and then the earlier answers, before any message of the user is dropped.
    if (!followsCalls) {
      this.#shrinkEvenly(newResults, Math.min(excessOver(budget), sizeOf(newResults) / 2));
    }
    const answers = messages.filter(({ role, calls }) => role === "assistant" && !calls);
    for (const answer of answers) this.#shrink(answer, excessOver(target));

    // 3. Drop whole exchanges, but never the calls whose results are new.
    this.#dropExchanges(
      followsCalls ? older : messages.slice(0, lastReply + 1),
      excessOver(target),
    );

    // 4. If that is not enough, the latest reasoning is cut, and then every result alike.
    const reply = messages[lastReply];
    if (excessOver(budget) > 0 && reply?.calls) this.#trimmed.set(reply, withShortReasoning(reply));
    this.#shrinkEvenly(messages.filter(isResult), excessOver(budget));
    return this.#current(messages);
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

  /** Removes `excess` bytes from the results, from each in proportion to its size. */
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

/** Cuts long reasoning, to leave room for the tool results. Signatures stay whole. */
function withShortReasoning(message: Message): Message {
  const fields = Object.entries(message.providerData ?? {}).map(([field, value]) => {
    return [field, typeof value === "string" ? clip(value, REASONING_KEPT) : value];
  });
  const providerData = message.providerData && Object.fromEntries(fields);
  return { ...message, content: clip(message.content, REASONING_KEPT), providerData };
}

/** Warns if messages were cut or dropped. Results that the model has already replied to do not count. */
function warnOfLoss(sent: Message[], whole: Message[]): void {
  const advice = "to fit the context window. If the model can take more, raise context_tokens.";
  const newest = whole.slice(whole.findLastIndex(({ role }) => role === "assistant") + 1);
  if (newest.length > 0 && sizeOf(sent.slice(-newest.length)) < sizeOf(newest)) {
    warn(`Some of what was read was cut ${advice}`);
  }
  const earlier = whole.slice(0, whole.findLastIndex(({ pinned }) => pinned));
  const kept = new Set(sent);
  if (earlier.some((message) => !isResult(message) && !message.calls && !kept.has(message))) {
    warn(`Earlier turns were cut or left out ${advice}`);
  }
}
