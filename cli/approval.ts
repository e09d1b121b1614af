/** Shows what a tool wants to do, and asks the user. */
import type { Approver, Request, Verdict } from "../tools/approval.ts";
import { Interrupted } from "../workspace/errors.ts";
import { discardTyped, readLine } from "./input.ts";
import { renderDiff } from "./render.ts";
import { bold, note } from "./terminal.ts";

export const NO_TERMINAL = "there is no terminal to ask in, and --yes was not given.";

const CHOICES = "[y]es, [n]o and why, [a]ll: ";

/** Makes the approver for one `turn`, which Ctrl-C at the prompt ends. */
export function approver(yes: boolean, turn: AbortController): Approver {
  const allowed = new Set<Request["kind"]>(yes ? ["edit", "command", "note"] : []);
  return async ({ kind, action, diff }) => {
    if (diff) note(renderDiff(diff));
    if (allowed.has(kind)) return { approved: true };
    if (!Deno.stdin.isTerminal()) return { approved: false, reason: NO_TERMINAL };
    await discardTyped();
    note(bold(`${action}?`));
    try {
      const { all, ...verdict } = await askUser(
        kind === "guess" || kind === "steps" ? "[y]es, [n]o: " : CHOICES,
        turn.signal,
      );
      if (all) allowed.add(kind);
      return verdict;
    } catch (error) {
      if (error instanceof Interrupted) turn.abort();
      throw error;
    }
  };
}

async function askUser(choices: string, signal: AbortSignal): Promise<Verdict & { all?: boolean }> {
  while (true) {
    const typed = (await readLine(choices, [], signal))?.trim();
    if (typed === undefined) return { approved: false };
    if (/^(y|yes|a|all)$/i.test(typed)) return { approved: true, all: /^a/i.test(typed) };
    const [isNo, reason] = typed.match(/^no?\b[\s,.:]*(.*)/is) ?? [];
    if (!isNo) continue;
    const wantsReason = !reason && choices === CHOICES;
    return {
      approved: false,
      reason: wantsReason ? await readLine("Why? (optional) ", [], signal) : reason,
    };
  }
}
