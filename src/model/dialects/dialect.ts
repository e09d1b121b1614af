/** What ibid must know of one chat API, and of what its models write into their text. */
import type { AgentEvent } from "../../agent/events.ts";
import type { Tool } from "../../tools/tool.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Message, ToolCall, Usage } from "../messages.ts";
import type { CallForm } from "../text_protocol.ts";

/** A reply, built up from the pieces of a stream. */
export interface Draft {
  content: string;
  calls: ToolCall[];
  providerData: Record<string, unknown>;
  /** In OpenAI's words, such as `stop`, `tool_calls`, `length` or `content_filter`. */
  finish?: string;
  usage?: Usage;
}

/** What one request is made from. */
export interface ChatRequest {
  /** They may have the role `material`, and several in a row may be the user's. */
  messages: Message[];
  tools: readonly Tool[];
  endpoint: Endpoint;
  temperature: number | null;
  /** The `reasoning_effort` setting. */
  effort: string | null;
}

/** One chat API: how its requests are written and its streams are read. */
export interface Dialect {
  chatPath(endpoint: Endpoint): string;
  /** The headers of each request, if they are not just the key as a bearer token. */
  headers?(key?: string): Record<string, string>;
  /** All of the request but `model` and `stream`. A field that is null is left out. */
  body(chat: ChatRequest): Record<string, unknown>;
  /** Makes the function that adds one piece to `draft`, and returns the piece's text. */
  reader(draft: Draft): (piece: never) => string;
}

/** Reads the text of one reply as it comes, where that may hold reasoning and calls of other forms. */
export interface Markup {
  forms: CallForm[];
  /** Takes the next piece of text, and returns what can now be shown. */
  show(piece: string): string;
  /** What the transcript keeps of the whole text, and the part of that which is not reasoning. */
  split(): { content: string; answer: string };
  /** The events that bring what was shown up to the final `text`. */
  finish(text: string): AgentEvent[];
}
