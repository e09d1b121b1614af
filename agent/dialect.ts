/** What the two chat APIs have in common. */
import imagePrompt from "../prompts/image.md" with { type: "text" };
import { schemaOf, type Tool } from "../tools/tool.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Usage } from "./events.ts";
import { fill, type Message, type ToolCall } from "./messages.ts";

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

/**
 * Joins the user's consecutive messages, since several chat templates insist that turns alternate.
 * Only a user may send images, so those of a round of results follow it.
 */
export function alternating(messages: Message[]): Message[] {
  const joined: Message[] = [];
  const add = (message: Message): void => {
    const previous = joined.at(-1);
    if (message.role !== "user" || previous?.role !== "user") return void joined.push(message);
    previous.content += `\n\n${message.content}`;
    previous.images = message.images
      ? [...previous.images ?? [], ...message.images]
      : previous.images;
  };
  let waiting: NonNullable<Message["images"]> = [];
  messages.forEach(({ images = [], ...message }, at) => {
    add({ ...message, role: message.role === "material" ? "user" : message.role });
    waiting.push(...images);
    if (waiting.length === 0 || messages[at + 1]?.role === "tool") return;
    add({ role: "user", content: fill(imagePrompt), images: waiting });
    waiting = [];
  });
  return joined;
}
