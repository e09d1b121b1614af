/** Shows the user what a tool is about to do, and asks. */
import { Interrupted } from "../system/errors.ts";
import type { ApprovalRequest, Approver, Decision } from "../tools/approval.ts";
import { readLine } from "./input.ts";
import { discardTyped, keyboard } from "./keyboard.ts";
import { renderDiff } from "./render.ts";
import { bold, dim, note } from "./terminal.ts";

export const NO_TERMINAL = "there is no terminal to ask in, and --yes was not given.";
const CHOICES = "[y]es, [n]o and why, [a]ll: ";

/** Makes the approver for one `turn`, which Ctrl-C at the prompt ends. */
export function approver(yes: boolean, turn: AbortController): Approver {
  const allowed = new Set<ApprovalRequest["kind"]>(yes ? ["edit", "command", "note", "plan"] : []);
  return async ({ kind, action, diff, reason, details }) => {
    // The bar keeps the model's words from passing for a diff or a prompt.
    if (reason?.trim()) note(reason.trim().replace(/^/gm, dim("│ ")));
    if (details) note(details);
    if (diff) note(renderDiff(diff));
    if (allowed.has(kind) || (kind === "plan" && !keyboard)) return { approved: true };
    if (!keyboard) {
      return { approved: false, reason: yes ? "there is no terminal to ask in." : NO_TERMINAL };
    }
    await discardTyped();
    note(bold(`${action}?`));
    try {
      const choices = kind === "guess" || kind === "steps" ? "[y]es, [n]o: " : CHOICES;
      const { all, ...decision } = await askUser(choices, turn.signal);
      if (all) allowed.add(kind);
      return decision;
    } catch (error) {
      if (error instanceof Interrupted) turn.abort();
      throw error;
    }
  };
}

async function askUser(
  choices: string,
  signal: AbortSignal,
): Promise<Decision & { all?: boolean }> {
  while (true) {
    const typed = (await readLine(choices, { signal }))?.trim();
    if (typed === undefined) return { approved: false };
    if (/^(y|yes|a|all)$/i.test(typed)) return { approved: true, all: /^a/i.test(typed) };
    const [isNo, reason] = typed.match(/^no?\b[\s,.:]*(.*)/is) ?? [];
    if (!isNo) continue;
    if (reason || choices !== CHOICES) return { approved: false, reason };
    return { approved: false, reason: await readLine("Why? (optional) ", { signal }) };
  }
}
