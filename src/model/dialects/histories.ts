/** Gives a history the shape that a chat API insists on. Another provider may have written it. */
import imagePrompt from "../../../prompts/image.md" with { type: "text" };
import { fill } from "../../system/text.ts";
import type { Image, Message, ToolCall } from "../messages.ts";
import { parseArguments } from "../tool_description.ts";

const PLAIN_ID = /^[\w-]{1,64}$/;

/** Gives each call a plain name, arguments that parse, and a plain ID that no other call has. */
export function withValidCalls(messages: Message[]): Message[] {
  const used = new Set<string>();
  const latest = new Map<string, string>();
  const repair = (call: ToolCall): ToolCall => {
    let id = call.id;
    // Counting gives the same ID in every request, which keeps the prefix the same.
    for (let count = used.size; used.has(id) || !PLAIN_ID.test(id); count++) id = `ibid_${count}`;
    used.add(id);
    latest.set(call.id, id);
    const name = call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
    const isWhole = call.arguments.trim() && parseArguments(call.arguments);
    return { ...call, id, name, arguments: isWhole ? call.arguments : "{}" };
  };
  return messages.map(({ calls, answers, ...message }) => ({
    ...message,
    calls: calls?.map(repair),
    answers: answers && { ...answers, id: latest.get(answers.id) ?? answers.id },
  }));
}

/**
 * The positions of the messages that end a prefix which the next turn repeats: the system prompt,
 * the repository's guide, and the question before this one. A provider caches only up to a mark.
 */
export function cachePoints(messages: Message[]): number[] {
  const question = messages.findLastIndex(({ pinned }) => pinned);
  const earlier = messages.findLastIndex(({ role }, at) => role === "user" && at < question);
  return [0, messages[1]?.role === "material" ? 1 : 0, earlier];
}

/** Only a user may send images, so those of a round of results follow it. The turns then alternate. */
export function withImagesFromUser(messages: Message[]): Message[] {
  const moved: Message[] = [];
  let waiting: Image[] = [];
  for (const [at, { images = [], ...message }] of messages.entries()) {
    moved.push(message);
    waiting.push(...images);
    if (waiting.length === 0 || messages[at + 1]?.role === "tool") continue;
    moved.push({ role: "user", content: fill(imagePrompt), images: waiting });
    waiting = [];
  }
  return alternating(moved);
}

/** Joins the user's consecutive messages, since several chat templates insist that turns alternate. */
function alternating(messages: Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const role = message.role === "material" ? "user" : message.role;
    const previous = joined.at(-1);
    if (role === "user" && previous?.role === role) {
      previous.content += `\n\n${message.content}`;
      if (message.images) previous.images = [...previous.images ?? [], ...message.images];
    } else joined.push({ ...message, role });
  }
  return joined;
}
