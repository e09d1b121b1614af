/** What later questions are told of the earlier turns. */
import actionsPrompt from "../../prompts/actions.md" with { type: "text" };
import { budgetOf } from "../model/context_window.ts";
import type { Message, Model } from "../model/messages.ts";
import { fill } from "../system/text.ts";
import { changedPaths } from "../tools/diff.ts";
import { type PastTurn, type Summary, turnsOutside } from "./turn.ts";

/** History may fill the window, except for what one turn needs: its tools, its hits and a few reads. */
const HISTORY = { share: 0.7, reservedBytes: 6000, leastShare: 0.2 };

export function roomForHistory(model: Model): number {
  const budget = budgetOf(model);
  return Math.max(HISTORY.leastShare * budget, HISTORY.share * budget - HISTORY.reservedBytes);
}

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

/** The summary, if there is one, and the turns that it does not stand for. */
export function historyFor(turns: PastTurn[], summary?: Summary): Message[] {
  // The summary is sent as the user's message, so the citation check never counts its lines as seen.
  const start: Message[] = summary ? [{ role: "user", content: summary.text, pinned: true }] : [];
  return [
    ...start,
    ...turnsOutside(summary, turns).flatMap((turn) => [...turn.messages, ...actionsOf(turn)]),
  ];
}

/** What a turn changed, ran and was refused, which its answer may leave out or get wrong. */
function actionsOf({ result, unfinished, refusals, outputs = [] }: PastTurn): Message[] {
  const { patches = [], tool_calls = [] } = result ?? unfinished ?? {};
  const changed = [...changedPaths(patches)];
  const actions = [
    ...refusals,
    ...changed.length > 0 ? [`Changed ${changed.join(", ")}.`] : [],
    ...tool_calls.flatMap(({ name, arguments: args, error }, at) => {
      return name === "run_command" && !error
        ? `Ran ${args?.command}. ${outputs[at]?.split("\n")[0]}`
        : [];
    }),
    ...result?.check
      ? [`The check, ${result.check.command}, ${result.check.passed ? "passed" : "failed"}.`]
      : [],
  ];
  return actions.length > 0
    ? [{ role: "material", content: fill(actionsPrompt, { actions: actions.join("\n") }) }]
    : [];
}
