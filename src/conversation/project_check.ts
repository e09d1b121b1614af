/** Runs the project's check once the model says that it is done, and sends failures back to it. */
import { answerQuestion, checkCitations } from "../../agent.ts";
import aheadPrompt from "../../prompts/check_ahead.md" with { type: "text" };
import failedPrompt from "../../prompts/check_failed.md" with { type: "text" };
import type { Events } from "../agent/events.ts";
import type { AgentOptions } from "../agent/run.ts";
import { usualTestOf } from "../structure/overview.ts";
import { Failure, UsageError } from "../system/errors.ts";
import { mayRun } from "../system/permissions.ts";
import { fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { Approver } from "../tools/approval.ts";
import { type Check, type CommandRunner, wordsOf } from "../tools/commands.ts";
import { changedPaths } from "../tools/diff.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Turn } from "./turn.ts";

/** Before any edit, refuses a check that is malformed, or one that must run and cannot. */
export function requireUsableCheck({ settings: { check } }: Workspace, mustRun = false): void {
  const [program] = check ? wordsOf(check) : [];
  if (!program || !mustRun || mayRun(program)) return;
  const advice = `Install ${program}, and run Deno with --allow-run=${program}.`;
  throw new UsageError(`Cannot run the check. ${advice}`);
}

/** Returns the sentence that tells the model which command will check its edits. */
export function checkAhead(workspace: Workspace): string {
  const command = workspace.settings.check ?? usualTestOf(workspace)?.command;
  return command && mayRun(wordsOf(command)[0]) ? fill(aheadPrompt, { command }) : "";
}

/** `options` are those of the turn so far, so that a repair goes on from its transcript.
 * A change that a small model made as a rewrite is repaired by another. */
export async function* runCheck(
  turn: Turn,
  options: AgentOptions,
  runner: CommandRunner,
  isRewrite: boolean,
): Events<void> {
  const { workspace, workspace: { settings } } = turn.index;
  const hasEdited = changedPaths(turn.result.patches).size > 0;
  if (!hasEdited && !(turn.mustEdit && settings.check)) return;
  const command = settings.check ?? await approvedGuess(workspace, runner.approve);
  if (!command) return;
  if (hasEdited) runner.undo?.noteCommand(command);
  for (let repairsLeft = settings.max_repairs;; repairsLeft--) {
    yield { type: "tool_start", name: "check", arguments: { command } };
    // The edits are on disk by now, so whatever fails, the user must still get the turn's result.
    const result = await runner.execute(command, turn.signal).catch((error) => {
      if (!(error instanceof Failure)) throw error;
      repairsLeft = 0;
      return { command, passed: false, outcome: "it could not be started", output: error.message };
    });
    yield { type: "check", ...result };
    if (result.passed || repairsLeft <= 0) return;
    try {
      if (isRewrite) {
        if (!(yield* rewriteAgain(turn, result, options))) return;
        continue;
      }
      const request = fill(failedPrompt, { command, outcome: result.outcome });
      const answer = yield* answerQuestion(request, { ...options, material: result.output });
      // The first answer explains the change, and this one only its repair.
      const text = `${turn.result.answer}\n\nAfter the check failed:\n\n${answer.text}`;
      yield { type: "answer", ...answer, text, ...await checkCitations(text, options) };
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      warn(`The repair after the check failed. ${error.message}`);
      repairsLeft = 0; // It may have edited first, so the check runs once more.
    }
  }
}

/** Returns whether the model changed anything, since otherwise the check would only fail again. */
async function* rewriteAgain(
  { question, result }: Turn,
  check: Check,
  options: AgentOptions,
): Events<boolean> {
  const last = result.patches.findLast(({ applied }) => applied);
  if (!last) return false;
  const { repairRewrite } = await import("../rewrite/rewrite.ts");
  const answer = yield* repairRewrite(question, last, check, options);
  yield {
    type: "answer",
    ...answer,
    text: `${result.answer}\n\nAfter the check failed:\n\n${answer.text}`,
  };
  return result.patches.findLast(({ applied }) => applied) !== last;
}

async function approvedGuess(
  workspace: Workspace,
  approve: Approver,
): Promise<string | undefined> {
  const guess = usualTestOf(workspace);
  if (!guess) return;
  const { command, file } = guess;
  const [program] = wordsOf(command);
  const action = `Check the edits with "${command}", going by ${file}`;
  if (mayRun(program) && (await approve({ kind: "guess", action })).approved) return command;
  const flag = mayRun(program) ? "" : `, and run Deno with --allow-run=${program}`;
  warn(`The edits were not checked. Add --check "${command}"${flag}.`);
}
