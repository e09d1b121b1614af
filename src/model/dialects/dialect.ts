/** What ibid must know of one chat API. */
import type { Endpoint, ListedModel } from "../endpoint.ts";
import type { ToolCall, Usage } from "../messages.ts";
import type { ToolDescription } from "../tool_description.ts";
import type { Turn } from "../turns.ts";

/** A reply, built up from the pieces of a stream. */
export interface Draft {
  content: string;
  calls: ToolCall[];
  /** What the model tells the user about its calls, where an API keeps that out of the text. */
  notes: string[];
  providerData: Record<string, unknown>;
  /** In OpenAI's words, such as `stop`, `tool_calls`, `length` or `content_filter`. */
  finish?: string;
  /** The provider's explanation of a refusal. */
  finishDetail?: string;
  usage?: Usage;
}

/** What one request is made from. */
export interface ChatRequest {
  turns: Turn[];
  /** Absent, not empty, if none are offered. */
  tools?: readonly ToolDescription[];
  endpoint: Endpoint;
  temperature: number | null;
  /** The `reasoning_effort` setting. */
  effort: string | null;
}

/** Fetches the JSON at a path under the base URL. */
export type GetJson = (path: string) => Promise<unknown>;

/** One chat API: how its requests are written and its streams are read. */
export interface Dialect {
  chatPath: string;
  /** The headers of each request, if they are not just the key as a bearer token. */
  headers?(key?: string): Record<string, string>;
  /** Whether a tool's result may hold an image. In most APIs only a user's message may. */
  imagesInResults?: boolean;
  /** All of the request but `model` and `stream`. A field that is null is left out. */
  body(chat: ChatRequest): Record<string, unknown>;
  /** Makes the function that adds one piece to `draft`, and returns the piece's text. */
  reader(draft: Draft, endpoint: Endpoint): (piece: never) => string;
  /** Lists the server's models, if it does not do so as OpenAI does. */
  models?(get: GetJson): Promise<ListedModel[]>;
}

/** The size in a name such as `qwen3:1.7b` or `granite-4.0-350m`. */
export function parametersIn(name: string): number | undefined {
  const [, size] = name.match(/(?<![a-z\d.])(\d+(?:\.\d+)?b|\d{2,}m)(?![a-z\d])/i) ?? [];
  return size ? parseFloat(size) * (/b$/i.test(size) ? 1e9 : 1e6) : undefined;
}
