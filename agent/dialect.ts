/** What the two chat APIs have in common. */
import { schemaOf, type Tool } from "../tools/tool.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Usage } from "./events.ts";
import type { Message, ToolCall } from "./messages.ts";

/** A reply, built up from the pieces of a stream. */
export interface Draft {
  content: string;
  calls: ToolCall[];
  carried: Record<string, unknown>;
  finish?: string;
  usage?: Usage;
}

export interface Dialect {
  chatPath: string;
  modelsPath: string;
  body(messages: Message[], endpoint: Endpoint, temperature: number | null): object;
  /** Makes the function that adds one piece to `draft`, and returns the piece's text. */
  reader(draft: Draft): (piece: never) => string;
}

export function describeTools(tools: readonly Tool[]): object[] {
  return tools.map((tool) => ({
    type: "function",
    function: { name: tool.name, description: tool.description, parameters: schemaOf(tool) },
  }));
}

export function usageOf(prompt: unknown, completion: unknown): Usage {
  const [prompt_tokens, completion_tokens] = [Number(prompt) || 0, Number(completion) || 0];
  return { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens };
}

/** Joins the user's consecutive messages: several chat templates insist that turns alternate. */
export function alternating(messages: Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const role = message.role === "material" ? "user" : message.role;
    const previous = joined.at(-1);
    if (role === "user" && previous?.role === "user") previous.content += `\n\n${message.content}`;
    else joined.push({ ...message, role });
  }
  return joined;
}
