/** What the strict chat APIs need of a history, which another provider may have written. */
import { parseArguments } from "../../tools/tool.ts";
import type { Message, ToolCall } from "../messages.ts";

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
