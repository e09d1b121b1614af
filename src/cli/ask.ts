/** `ask` and `edit`, which take one turn each. */
import { UNCHANGED } from "../conversation/result.ts";
import { attempt, UsageError } from "../system/errors.ts";
import { warn } from "../system/warnings.ts";
import { NO_TERMINAL } from "../tools/approval.ts";
import { Chat } from "./chat.ts";
import { readAll, readEnds } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { keyboard } from "./keyboard.ts";
import { dim, INTERRUPTED, note } from "./terminal.ts";

const ATTACHES_INPUT = /(?<![\w@])@-(?![\w-])/;

export async function ask(invocation: Invocation): Promise<number> {
  const chat = new Chat(invocation);
  const { question, input } = await questionOf(invocation);
  return chat.exitCodeOf(await chat.takeTurn(question, { input }));
}

export async function edit(invocation: Invocation): Promise<number> {
  const { workspace, settings, flags } = invocation;
  const chat = new Chat(invocation);
  if (!chat.model) {
    throw new UsageError("Editing needs a model. Run ibid config, or add --base-url URL.");
  }
  if (!workspace.writable) throw new UsageError("Cannot edit. Run Deno with --allow-write=.");
  const { question, input } = await questionOf(invocation);
  const result = await chat.takeTurn(question, { input, mayWrite: true, mustEdit: true });
  if (!result) return INTERRUPTED;

  const { tool_calls, patches, check, is_complete, warnings } = result;
  const isDeclined = tool_calls.some(({ skipped }) => skipped === "declined");
  // With no terminal, it was not the user who declined.
  if (!keyboard && (flags.yes ? patches.some(({ is_declined }) => is_declined) : isDeclined)) {
    const cause = flags.yes ? "does not cover a file with hard links" : "was not given";
    warn(
      `${
        flags.yes ? "A change was not" : "Nothing was"
      } written: ${NO_TERMINAL}, and --yes ${cause}.`,
    );
    return 1;
  }
  if (settings.check && !check) warn("The check was not run.");
  const isLeftUndone = warnings.includes(UNCHANGED) && !(keyboard && isDeclined);
  return isLeftUndone || !is_complete ? 1 : chat.exitCodeOf(result);
}

/** Reads standard input only for `-`, or for `@-` in the question, because a calling script may be looping over it. */
async function questionOf(
  { operands, settings }: Invocation,
): Promise<{ question: string; input?: string }> {
  const question = operands.join(" ");
  if (question === "-") {
    return {
      question: await readAll(settings.input_limit, "Shorten the question, or raise input_limit."),
    };
  }
  if (ATTACHES_INPUT.test(question)) return { question, input: await readEnds() };
  if (question && await isPipedByHand()) {
    note(dim("Standard input is not read. To attach it, put @- in the question."));
  }
  return { question };
}

/** Whether a user at a terminal has piped something in. Scripts skip the check, whose module is slow to load. */
async function isPipedByHand(): Promise<boolean> {
  if (Deno.stdin.isTerminal() || !Deno.stderr.isTerminal()) return false;
  const { fstatSync } = await import("node:fs");
  const stdin = attempt(() => fstatSync(0));
  return Boolean(stdin?.isFIFO() || stdin?.isFile());
}
