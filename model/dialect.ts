/** What ibid must know of one chat API, and of what its models write into their text. */
import type { Message, ToolCall, Usage } from "../agent/messages.ts";
import type { Tool } from "../tools/tool.ts";
import type { Endpoint } from "./endpoint.ts";
import type { CallForm } from "./text_protocol.ts";

/** A reply, built up from the pieces of a stream. */
export interface Draft {
  content: string;
  calls: ToolCall[];
  providerData: Record<string, unknown>;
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

export interface ListedModel {
  name: string;
  parameters?: number;
  contextTokens?: number;
  /** False for a model that is known not to chat, such as an embedder. */
  canChat?: boolean;
}

/** One chat API: how its requests are written and its streams are read. */
export interface Dialect {
  chatPath: string;
  /** The headers of each request, if they are not just the key as a bearer token. */
  headers?(key?: string): Record<string, string>;
  /** Reads the list of models, if it is not as OpenAI's. `get` fetches the JSON at a path. */
  models?(get: (path: string) => Promise<unknown>): Promise<ListedModel[]>;
  /** All of the request but `model` and `stream`. A field that is null is left out. */
  body(chat: ChatRequest): object;
  /** Makes the function that adds one piece to `draft`, and returns the piece's text. */
  reader(draft: Draft): (piece: never) => string;
}

/** Reads the text of one reply, where that holds more than prose and calls of the text protocol. */
export interface Markup {
  forms: CallForm[];
  /** After any of these, the rest waits until the whole reply shows what it is. */
  marks: string[];
  /** What is not reasoning in the next piece of text. */
  filter(piece: string): string;
  /** What the transcript keeps of the whole text, and the part of that which is not reasoning. */
  split(): { content: string; answer: string };
  /** Says why text that was shown is not the start of the answer, if it can. */
  explainRetraction(): string | undefined;
}
