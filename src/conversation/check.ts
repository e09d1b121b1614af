/** Runs the project's check once the model says that it is done, and sends failures back to it. */
import failedPrompt from "../../prompts/check_failed.md" with { type: "text" };
import type { AgentOptions, Answer, Events, Strategy } from "../agent/events.ts";
import { attempt, Failure, UsageError } from "../system/errors.ts";
import { mayRun } from "../system/permissions.ts";
import { clip, fill, someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { commandsRun, execute, wordsOf } from "../tools/commands.ts";
import type { Approver } from "../tools/tool.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Turn } from "./conversation.ts";
import { changedPaths } from "./result.ts";

/** Runs the turn, and then the check if it changed a file or was asked to. */
export async function* runAndCheck(
  run: Strategy,
  question: string,
  options: AgentOptions,
  turn: Turn,
  approve: Approver,
): Events<Answer> {
  const { check } = turn.index.workspace.settings;
  // A check that cannot run is refused before any edit.
  const [program] = check ? wordsOf(check) : [];
  if (program && turn.mustEdit && !mayRun(program)) {
    throw new UsageError(
      `Cannot run the check. Install ${program}, and run Deno with --allow-run=${program}.`,
    );
  }
  try {
    const answer = yield* run(question, options);
    const isDue = changedPaths(turn.result.patches).size > 0 || (turn.mustEdit && check);
    if (isDue) yield* checkAndRepair(turn, options, approve);
    return answer;
  } finally {
    const ran = [...commandsRun.get(turn) ?? []].map((command) => clip(command, 60));
    if (ran.length > 0) {
      warn(`${someOf(ran)} ran, and ibid undo cannot take back what a command changes.`);
    }
  }
}

/** `options` are those of the turn so far, so that a repair goes on from its transcript. */
async function* checkAndRepair(
  turn: Turn,
  options: AgentOptions,
  approve: Approver,
): Events<void> {
  const { workspace } = turn.index;
  const command = workspace.settings.check ?? await approvedGuess(workspace, approve);
  if (!command) return;
  if (changedPaths(turn.result.patches).size > 0) {
    turn.editor?.undo.noteCommand(command);
  }
  for (let repairsLeft = workspace.settings.max_repairs;; repairsLeft--) {
    yield { type: "tool_start", name: "check", arguments: { command } };
    // The edits are on disk by now, so whatever fails, the user must still get the turn's result.
    const result = await execute(command, turn).catch((error) => {
      if (!(error instanceof Failure)) throw error;
      repairsLeft = 0;
      return { passed: false, outcome: "it could not be started", output: error.message };
    });
    yield { type: "check", command, ...result };
    if (result.passed || repairsLeft <= 0) return;
    try {
      const request = fill(failedPrompt, { command, outcome: result.outcome });
      yield* turn.conversation.agent.runAgent(request, { ...options, material: result.output });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      warn(`The repair failed. ${error.message}`);
      repairsLeft = 0; // it may have edited first, so the check runs once more
    }
  }
}

async function approvedGuess(
  workspace: Workspace,
  approve: Approver,
): Promise<string | undefined> {
  const guess = workspace.settings.inferred_checks.find(({ file, holding = "" }) => {
    return attempt(() => workspace.readText(file))?.includes(holding);
  });
  if (!guess) return;
  const { command, file } = guess;
  const [program] = wordsOf(command);
  const action = `Check the edits with "${command}", going by ${file}`;
  if (mayRun(program) && (await approve({ kind: "guess", action })).approved) return command;
  const flag = mayRun(program) ? "" : `, and run Deno with --allow-run=${program}`;
  warn(`The edits were not checked. Add --check "${command}"${flag}.`);
}
