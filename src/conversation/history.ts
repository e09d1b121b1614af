/** What later questions are told of the earlier turns. */
import { cutTo, sizeOf } from "../model/context_window.ts";
import type { Message } from "../model/messages.ts";
import { warn } from "../system/warnings.ts";

const SHARE_FOR_HISTORY = 0.3;

/**
 * One turn, cut down for keeping. A round of calls stays, without its output, only where the
 * provider wants its reasoning back, or where the model should know that it was interrupted.
 */
export function historyOf(question: string, transcript: Message[], answer: string): Message[] {
  const wasCancelled = ({ skipped }: Message): boolean => skipped === "cancelled";
  const rounds = transcript.flatMap((message, at) => {
    const { calls = [] } = message;
    const results = transcript.slice(at + 1, at + 1 + calls.length).filter((one) => one.answers);
    const isWanted = [message, ...calls].some((one) => one.providerData) ||
      results.some(wasCancelled);
    if (calls.length === 0 || results.length < calls.length || !isWanted) return [];
    const stubs = results.map((result): Message => {
      const content = wasCancelled(result) ? result.content : "[No longer shown.]";
      return { role: "tool", content, answers: result.answers };
    });
    return [message, ...stubs];
  });
  const last = transcript.at(-1);
  const providerData = last?.calls ? undefined : last?.providerData;
  return [
    { role: "user", content: question },
    ...rounds,
    { role: "assistant", content: answer || "[This turn ended with no answer.]", providerData },
  ];
}

/** The latest turns that fit a share of the budget. The very last one is cut to fit if need be. */
export function recentTurns(turns: Message[][], budget: number): Message[] {
  const room = SHARE_FOR_HISTORY * budget;
  const last = turns.at(-1) ?? [];
  if (sizeOf(last) > room) {
    const ends = [last[0], last[last.length - 1]];
    return ends.map(({ role, content }) => ({ role, content: cutTo(content, room / 2) }));
  }
  // Half of the room is freed at a time, so that most turns start as the one before them did.
  let first = 0;
  let size = 0;
  turns.forEach((turn, at) => {
    size += sizeOf(turn);
    if (size <= room) return;
    while (size > room / 2 && first < at) size -= sizeOf(turns[first++]);
  });
  if (first > 0) {
    warn("The oldest turns of this conversation no longer fit, so the model does not get them.");
  }
  return turns.slice(first).flat();
}
