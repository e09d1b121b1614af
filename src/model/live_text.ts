/** Decides what can be shown of a reply while it streams: neither reasoning, nor a call, nor a key. */
import { secretsOf } from "../settings/keys.ts";
import type { Draft } from "./dialects/dialect.ts";
import type { Endpoint } from "./endpoint.ts";
import { CLOSING, LEADING_REASONING, OPENING } from "./reasoning.ts";

/** Models whose templates are known to open a block of reasoning. For other models, we learn it from a reply. */
const OPENS_REASONING = /deepseek-r1|qwq|qwen3\.5|thinking/i;
const CALL_MARKS = ["\ntool:", "<tool_call>", "<function=", "[TOOL_", "<｜", "\n{", "```json"];
const CHANNEL_MARKS = ["<|", "\nanalysis"];
/** A word may end in the first letters of a key by chance. This many are safe to show. */
const MAX_SHOWN_OF_KEY = 3;

export class LiveText {
  shown = "";
  /** The strings that start a call, reasoning or a key. Text is shown up to the first, which may span two pieces. */
  readonly #marks: string[];
  readonly #secrets: string[];
  readonly #opensReasoning: boolean;
  /** Text that may be the start of a mark, or an open block of reasoning. Undefined after a mark. */
  #pending?: string = "\n";

  /** With `opensReasoning`, the chat template has opened a block, so only the end of that comes. */
  constructor(readonly draft: Draft, endpoint: Endpoint, opensReasoning = false) {
    this.#opensReasoning = opensReasoning || OPENS_REASONING.test(endpoint.model ?? "");
    // A key is held back like a call, since it cannot be hidden a piece at a time.
    this.#secrets = secretsOf(endpoint);
    this.#marks = [...CALL_MARKS, ...CHANNEL_MARKS, OPENING, CLOSING, ...this.#secrets];
  }

  /** Takes the next piece, before it is added to the draft, and returns what can now be shown. */
  show(piece: string): string {
    if (this.#pending === undefined) return "";
    // If the server has set any reasoning apart, the text is the answer.
    const isFirst = piece && !this.draft.content &&
      Object.keys(this.draft.providerData).length === 0;
    const opening = isFirst && this.#opensReasoning ? OPENING : "";
    let text = this.#pending + opening + piece;
    if (!this.shown) {
      const last = [...text.matchAll(LEADING_REASONING)].at(-1);
      if (last && !last[1]) {
        // The block is still open. Only its end is kept, since the closing tag may be split.
        this.#pending = OPENING + text.slice(-CLOSING.length);
        return "";
      }
      text = text.replace(LEADING_REASONING, "\n");
    }
    let at = 0;
    const mayBeMark = (mark: string): boolean => mark.startsWith(text.slice(at, at + mark.length));
    while (at < text.length && !this.#marks.some(mayBeMark)) at++;
    const isMark = this.#marks.some((mark) => text.startsWith(mark, at));
    this.#pending = isMark ? undefined : text.slice(at);
    const visible = this.shown ? text.slice(0, at) : text.slice(0, at).trimStart();
    this.shown += visible;
    return visible;
  }

  /** What was held back when a stream broke off, unless it is reasoning or the start of a key. */
  rest(): string {
    const held = this.#pending?.trimEnd() ?? "";
    const isKey = held.length > MAX_SHOWN_OF_KEY &&
      this.#secrets.some((key) => key.startsWith(held));
    return isKey || held.startsWith(OPENING) ? "" : held;
  }
}
