/** Repairs calls for the strictest APIs, because another provider may have made them. */
import type { ToolCall } from "../messages.ts";
import { parseArguments } from "../tool_description.ts";
import type { Turn } from "../turns.ts";

const PLAIN_ID = /^[\w-]{1,64}$/;

/** Gives each call a plain name, arguments that parse, and a plain ID that no other call has. */
export function withValidCalls(turns: Turn[]): Turn[] {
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
  return turns.map(({ calls, answers, ...turn }) => ({
    ...turn,
    calls: calls?.map(repair),
    answers: answers && { ...answers, id: latest.get(answers.id) ?? answers.id },
  }));
}
