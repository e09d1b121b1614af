/** The `Model` interface, the messages that are sent to a model, and its reply. */
import type { ToolDescription } from "./tool_description.ts";

export type Image = { type: string; base64: string };

export interface ToolCall {
  id: string;
  name: string;
  /** JSON as the model wrote it, which may be malformed. */
  arguments: string;
  /** What the provider wants back with this call, such as a signature. */
  providerData?: Record<string, unknown>;
}

export interface Message {
  /** `material` is the repository's text, sent as the user's. Like a tool's result, it may shrink. */
  role: "system" | "user" | "material" | "assistant" | "tool";
  content: string;
  /** Never dropped to save room. */
  pinned?: boolean;
  /** Of an assistant: the calls that it makes. */
  calls?: ToolCall[];
  /** Of an assistant: what the provider wants back as it came, such as reasoning. `from` names it. */
  providerData?: Record<string, unknown>;
  /** Of a tool: the call that this answers. */
  answers?: Pick<ToolCall, "id" | "name">;
  /** Of a tool: whether the call failed. */
  isError?: boolean;
  /** Of a tool: how the user kept the call from running, if they did. */
  skipped?: "declined" | "cancelled";
  /** Of a tool: what a model that can see is shown. Images are dropped when the result is cut. */
  images?: Image[];
}

export function isResult({ role }: Message): boolean {
  return role === "tool" || role === "material";
}

/** All that the loop needs of a model. `connect` makes one for a server, and a program may bring its own. */
export interface Model {
  /** A generator can stream the text as `answer_delta` events before it returns the reply. */
  reply(request: ModelRequest): Promise<Reply> | ModelEvents<Reply>;
  /** How many bytes a request may hold. */
  readonly budget?: number;
  /** Whether it does better with excerpts alone than with tools. */
  readonly isSmall?: boolean;
  /** @internal The model that the user named, and the origin of its server. */
  readonly choice?: { name: string; server: string };
  /** Is called before each question, to learn `budget` and `isSmall`. */
  prepare?(signal?: AbortSignal): Promise<void>;
  /** `text` with the API key hidden, for whatever is shown or saved. */
  hideKey?(text: string): string;
}

/** The `answer_delta` pieces add up to a draft of the answer. After a `notice`, a new draft starts. */
export type ModelEvent =
  | { type: "answer_delta"; text: string }
  | { type: "notice"; message: string; isWarning?: boolean }
  | { type: "usage"; usage: Usage };

export type ModelEvents<Result> = AsyncGenerator<ModelEvent, Result>;

export interface ModelRequest {
  messages: Message[];
  tools: readonly ToolDescription[];
  /** False when the model must answer now. The tools are still sent, for the server's cache. */
  mayCall: boolean;
  /** True to send no tools. Calls that the model writes all the same are still parsed out of its text. */
  hidesTools?: boolean;
  signal?: AbortSignal;
}

export interface Reply {
  /** The text for the user, without reasoning or calls. */
  text: string;
  calls?: ToolCall[];
  /** What the transcript keeps of a reply with calls, if that is not `text`. */
  content?: string;
  providerData?: Message["providerData"];
  /** Whether the output limit ended it. */
  isCut?: boolean;
  /** The messages as the model got them, if they were cut to fit its context window. */
  sent?: Message[];
}

export interface Usage {
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
  /** How many of the prompt's tokens the server took from its cache. */
  cached_tokens: number;
}

/** Builds the usage from a server's counts. One that is missing or is no number becomes 0. */
export function usageOf(prompt: unknown, completion: unknown, cached?: unknown): Usage {
  const prompt_tokens = Number(prompt) || 0;
  const completion_tokens = Number(completion) || 0;
  const total_tokens = prompt_tokens + completion_tokens;
  return { prompt_tokens, completion_tokens, total_tokens, cached_tokens: Number(cached) || 0 };
}
