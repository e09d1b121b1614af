/** Shows the user what a tool is about to do, and asks. */
import { Interrupted } from "../system/errors.ts";
import {
  type ApprovalRequest,
  type Approver,
  type Decision,
  NO_TERMINAL,
} from "../tools/approval.ts";
import { readLine } from "./input.ts";
import { discardTyped, keyboard } from "./keyboard.ts";
import { renderDiff } from "./render.ts";
import { bold, dim, note } from "./terminal.ts";
import type { TypeAhead } from "./type_ahead.ts";

const CHOICES = {
  plain: "[y]es, [n]o: ",
  usual: "[y]es, [n]o and why, [a]ll: ",
  inParts: "[y]es, [n]o and why, [f]ile by file, [a]ll: ",
  unlisted: "[y]es, [n]o and why, [a]lways in this conversation: ",
};

interface Asking {
  yes: boolean;
  /** The running turn, which Ctrl-C or Escape at the prompt aborts. */
  turn: AbortController;
  /** The commands that the user has approved for the whole conversation. */
  trusted: Set<string>;
  typeAhead?: TypeAhead;
}

/** Makes the approver for one turn. */
export function approver({ yes, turn, trusted, typeAhead }: Asking): Approver {
  const allowed = new Set<ApprovalRequest["kind"]>(yes ? ["edit", "command", "note", "plan"] : []);
  return async ({ kind, action, diff, reason, details, hasParts }) => {
    turn.signal.throwIfAborted();
    // Show the model's words beside a bar, so that they cannot be mistaken for a diff or a prompt.
    if (reason?.trim()) note(reason.trim().replace(/^/gm, dim("│ ")));
    if (diff) note(renderDiff(diff));
    if (details) note(details);
    const isCovered = allowed.has(kind) || trusted.has(action) || (kind === "plan" && !keyboard);
    // A message that the user has typed, and the model has not read yet, may forbid this action.
    if (isCovered && !typeAhead?.steering.length) return { approved: true };
    if (!keyboard) {
      return {
        approved: false,
        reason: `${NO_TERMINAL}${yes ? "" : ", and --yes was not given"}.`,
      };
    }
    using _paused = await typeAhead?.pause(turn.signal);
    await discardTyped();
    note(bold(`${action}?`));
    try {
      const isPlain = kind === "guess" || kind === "steps";
      const choices =
        CHOICES[isPlain ? "plain" : kind === "unlisted" ? kind : hasParts ? "inParts" : "usual"];
      const { all, ...decision } = await askUser(choices, turn.signal);
      if (all && kind === "unlisted") trusted.add(action);
      else if (all) allowed.add(kind);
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
    const typed = (await readLine(choices, { signal, isEscapable: true }))?.trim();
    if (typed === undefined) return { approved: false };
    if (/^(y|yes|a|all|always)$/i.test(typed)) return { approved: true, all: /^a/i.test(typed) };
    if (/^f(ile)?$/i.test(typed) && choices === CHOICES.inParts) {
      return { approved: false, byPart: true };
    }
    const [isNo, reason] = typed.match(/^no?\b[\s,.:]*(.*)/is) ?? [];
    if (!isNo) continue;
    if (reason || choices === CHOICES.plain) return { approved: false, reason };
    const why = await readLine("Why? (optional) ", { signal, isEscapable: true });
    return { approved: false, reason: why };
  }
}
