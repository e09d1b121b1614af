/** What later questions are told of earlier ones: questions and answers, not old tool output. */
import { CANCELLED } from "../tools/dispatch.ts";
import { cutTo, sizeOf } from "./context.ts";
import type { Message } from "./messages.ts";

const SHARE_OF_BUDGET = 0.3;

/**
 * One turn, cut down for keeping. A round of calls stays, without its output, only where the
 * provider wants its reasoning back, or where the model should know that it was interrupted.
 */
export function remembered(question: string, transcript: Message[], answer: string): Message[] {
  const wasCancelled = ({ content }: Message): boolean => content.endsWith(CANCELLED);
  const rounds = transcript.flatMap((message, at) => {
    const results = transcript.slice(at + 1, at + 1 + (message.calls?.length ?? 0));
    if (results.length === 0 || results.some(({ role }) => role !== "tool")) return [];
    const carries = message.carried || message.calls!.some((call) => call.carried);
    if (results.length < message.calls!.length || !(carries || results.some(wasCancelled))) {
      return [];
    }
    const stubs = results.map((result): Message => {
      const content = wasCancelled(result) ? result.content : "[No longer shown.]";
      return { role: "tool", content, answers: result.answers };
    });
    return [message, ...stubs];
  });
  const last = transcript.at(-1);
  const carried = last?.calls ? undefined : last?.carried;
  return [
    { role: "user", content: question },
    ...rounds,
    { role: "assistant", content: answer || "[This turn ended with no answer.]", carried },
  ];
}

/** The latest turns that fit a share of the budget. The very last one is cut to fit if need be. */
export function recent(turns: Message[][], budget: number): Message[] {
  let room = SHARE_OF_BUDGET * budget;
  const last = turns.at(-1) ?? [];
  if (sizeOf(last) > room) {
    return [last[0], last.at(-1)!].map(({ role, content }) => ({
      role,
      content: cutTo(content, room / 2),
    }));
  }
  const tooOld = turns.findLastIndex((turn) => (room -= sizeOf(turn)) < 0);
  return turns.slice(tooOld + 1).flat();
}
