/** A series of questions. Each is one turn, which is answered with a model or without, and saved. */
import { answerQuestion } from "../../agent.ts";
import editingPrompt from "../../prompts/editing.md" with { type: "text" };
import noEditPrompt from "../../prompts/no_edit.md" with { type: "text" };
import type { CodeIndex } from "../../rag.ts";
import { Editor } from "../../tools.ts";
import {
  type AgentEvent,
  type Answer,
  type Events,
  type RankedExcerpts,
  warning,
  withWarningEvents,
} from "../agent/events.ts";
import { cutExcerpt, fitExcerpts, roomFor } from "../agent/excerpts.ts";
import type { AgentOptions } from "../agent/run.ts";
import { startsWithoutTools } from "../agent/small_models.ts";
import { isSuggestion, UNCITED } from "../citations/references.ts";
import { Seen } from "../citations/seen.ts";
import { budgetOf, sizeOf } from "../model/context_window.ts";
import type { Model } from "../model/messages.ts";
import { intentOf } from "../rewrite/task.ts";
import { Failure, Interrupted, UsageError } from "../system/errors.ts";
import { Masking } from "../system/masking.ts";
import { fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { Access } from "../tools/access.ts";
import type { Approver } from "../tools/approval.ts";
import { approveTogether } from "../tools/batch.ts";
import { CommandRunner } from "../tools/commands.ts";
import { changedPaths } from "../tools/diff.ts";
import { Guides } from "../tools/guides.ts";
import { toolsFor } from "../tools/table.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { UndoLog } from "../workspace/writes.ts";
import { attachmentsOf } from "./attachments.ts";
import { failedEdits } from "./failed_edits.ts";
import { firstMessages, withGuides } from "./first_messages.ts";
import { needsNoSearch } from "./follow_ups.ts";
import { historyFor, roomForHistory } from "./history.ts";
import { answerWithoutModel } from "./no_model.ts";
import { checkAhead, requireUsableCheck, runCheck } from "./project_check.ts";
import { save, TurnRecord, withoutKey } from "./record.ts";
import { addEvent, emptyResult, type TurnResult, UNCHANGED } from "./result.ts";
import {
  checkQuestion,
  type PastTurn,
  type Summary,
  type Turn,
  turnIdOf,
  type TurnOptions,
  turnsOutside,
} from "./turn.ts";

/** The last event of a turn. With no model, `evidence` holds the excerpts of the answer. */
export type TurnEnd = { type: "done"; result: TurnResult; evidence?: RankedExcerpts };
export type TurnEvent = AgentEvent | TurnEnd;

const GUIDE_ROOM = { share: 0.1, most: 6000 };

export class Conversation {
  readonly seen = new Seen();
  readonly turns: PastTurn[] = [];
  summary?: Summary;
  readonly #masking: Masking;

  constructor(readonly index: CodeIndex, readonly id: string = newId()) {
    this.#masking = new Masking(index.workspace.settings.mask_secrets);
  }

  /** Runs one turn, and yields its events. The last event holds the result. */
  async *ask(question: string, options: TurnOptions): AsyncGenerator<TurnEvent> {
    const { seen } = this;
    const { model } = options;
    const index = model ? this.index.masked : this.index;
    checkQuestion(question, index.workspace.settings.input_limit);
    const result = emptyResult(model ? "model" : "evidence");
    const approve: Approver | undefined = options.approve && (async (request) => {
      const decision = await options.approve!(request);
      record.addDecision(request, decision);
      return decision;
    });
    const turn: Turn = {
      ...options,
      approve,
      steering: () => {
        const lines = options.steering?.() ?? [];
        for (const line of lines) record.addLine(line);
        turn.access.questions.push(...lines);
        return lines;
      },
      id: crypto.randomUUID().slice(0, 8),
      question,
      session: this.id,
      index,
      seen,
      result,
      masking: this.#masking,
      access: new Access(
        index.workspace,
        [...this.turns.map(({ messages }) => messages[0].content), question],
        seen,
        approve,
      ),
      earlier: [...this.turns],
      added: [],
      guides: new Guides(
        index.workspace,
        (text) => cutExcerpt(text, roomFor(GUIDE_ROOM, budgetOf(model!))),
      ),
      transcript: [],
    };
    // The record saves the turn as it goes, so that a crash loses little.
    const record = new TurnRecord(turn);
    result.session = record.error === undefined && index.workspace.store.writable ? this.id : null;
    let evidence: RankedExcerpts | undefined;
    let failure: unknown;
    let hasEnded = false;
    try {
      const events = model ? this.#askWithModel(turn, model) : answerWithoutModel(turn);
      for await (const raw of withWarningEvents(events)) {
        const event = raw.type.startsWith("tool_") ? withoutKey(raw, model) : raw;
        if (event.type === "answer") evidence = event.evidence;
        addEvent(result, event);
        record.add(event);
        yield event;
      }
      hasEnded = true;
    } catch (error) {
      failure = error;
    } finally {
      // A caller that stops reading the events has interrupted the turn.
      this.turns.push(record.end(hasEnded ? undefined : failure ?? new Interrupted()));
    }
    if (record.error) {
      result.warnings.push(record.error);
      yield warning(record.error);
    }
    if (!hasEnded) throw failure;
    yield { type: "done", result, evidence };
  }

  /** Replaces the earlier turns with a summary. If that fails, they stay as they are. */
  async *compact(model: Model, signal?: AbortSignal, { keepsRecent = false } = {}): Events<void> {
    const { index, turns } = this;
    if (turnsOutside(this.summary, turns).length === 0) {
      throw new UsageError("There is nothing to compact.");
    }
    await model.prepare?.(signal);
    const { compact } = await import("./compaction.ts");
    const options = { model, index, signal, masking: this.#masking };
    this.summary = yield* compact(turns, this.summary, options, keepsRecent);
    const error = save(options, this.id, { type: "summary", ...this.summary });
    if (error) warn(error);
  }

  /** Summarises the earlier turns if they fill the context window, and then runs the turn. */
  async *#askWithModel(turn: Turn, model: Model): Events<void> {
    const { signal, approve, mustEdit } = turn;
    if (approve) requireUsableCheck(this.index.workspace, mustEdit);
    await model.prepare?.(signal);
    try {
      const isFull = turnsOutside(this.summary, this.turns).length > 0 &&
        sizeOf(historyFor(this.turns, this.summary)) > roomForHistory(model);
      if (isFull) yield* this.compact(model, signal, { keepsRecent: true });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      warn(`The earlier turns could not be summarised. ${error.message}`);
    }
    yield* runTurn({ ...turn, summary: this.summary }, model);
  }
}

/** Answers one question with a model. `answerQuestion` in agent.ts is the loop itself. */
async function* runTurn(turn: Turn, model: Model): Events<void> {
  const { result, skill, index: { workspace } } = turn;
  // 1. Choose the tools, and write the messages that go ahead of the question.
  const { editor, runner } = editorAndRunner(turn);
  turn.transcript.push(...await firstMessages(turn, model));
  const options = await agentOptions(turn, model, editor, runner);
  const wantsChange = !skill && intentOf(turn.question, turn.mustEdit) === "change";
  const mustChange = wantsChange && editor !== undefined;
  // A small model that is told how to edit ends even its answers with a report of its changes.
  if (!wantsChange && startsWithoutTools(turn.question, options)) options.instructions = undefined;
  try {
    // 2. Get the answer. A small model makes a change by rewriting lines, and not by calling tools.
    const rewritten = wantsChange ? yield* rewriteIfSmall(turn, options) : undefined;
    let answer = rewritten ?? (yield* runLoop(turn, options, editor?.approve));
    // 3. If the model has only described the change, ask once more.
    if (mustChange && !rewritten && !answer.isCutShort && !hasTriedToAct(result)) {
      yield { type: "notice", message: "The model has made no edit. Asking for it." };
      answer = yield* answerQuestion(fill(noEditPrompt), { ...options, material: "" });
    }
    yield { type: "answer", ...answer };
    // 4. Run the project's check, such as its tests, and let the model repair what fails.
    if (runner) yield* runCheck(turn, options, runner, rewritten !== undefined);
    // 5. Tell the user what is missing: the change, some of the edits, or any citation.
    if (mustChange && changedPaths(result.patches).size === 0) warn(UNCHANGED);
    if (editor) noteFailedEdits(result, workspace);
    if (!mustChange && !rewritten) noteIfUncited(result);
  } catch (error) {
    const changed = [...changedPaths(result.patches)].join(", ");
    if (changed) warn(`Changed, and not checked: ${changed}. ibid undo puts that back.`);
    throw error;
  } finally {
    runner?.warnOfCommands();
  }
}

/** The editor changes files, and the runner runs commands. Both need a user who can approve. */
function editorAndRunner(turn: Turn): { editor?: Editor; runner?: CommandRunner } {
  const { approve, seen, result, mayProposeCommands, onOutput, index: { workspace } } = turn;
  if (!approve) return {};
  const undo = new UndoLog(workspace, turn.question, turnIdOf(turn.session, turn.id));
  const editor = workspace.writable
    ? new Editor(workspace, approve, seen, result.patches, undo)
    : undefined;
  const runner = new CommandRunner(workspace, approve, editor?.undo, mayProposeCommands, onOutput);
  return { editor, runner };
}

/** Returns everything that the loop needs for this turn, including its tools. */
async function agentOptions(
  turn: Turn,
  model: Model,
  editor?: Editor,
  runner?: CommandRunner,
): Promise<AgentOptions> {
  const { index, index: { workspace }, result: { patches }, approve, signal } = turn;
  const budget = budgetOf(model);
  return {
    model,
    index,
    signal,
    transcript: turn.transcript,
    seen: turn.seen,
    masking: turn.masking,
    access: turn.access,
    guides: turn.guides,
    steering: turn.steering,
    tools: await toolsFor(workspace, { patches, approve, editor, runner, signal }),
    material: await excerptsInsteadOfSearch(turn, budget),
    instructions: editor && [fill(editingPrompt), checkAhead(workspace)].join(" ").trim(),
    attach: async (question) =>
      withGuides(await attachmentsOf({ ...turn, question, input: "" }), turn, budget),
    beforeCalls: editor && ((calls, context) => approveTogether(editor, calls, context)),
    maxSteps: editor && workspace.settings.max_edit_steps,
    mayGoOn: approve && (async (steps) => {
      const action = `The model has used ${steps} steps. Go on`;
      return (await approve({ kind: "steps", action })).approved;
    }),
  };
}

/** Returns a skill's code, "" for a question that needs no search, or undefined to let the loop search. */
async function excerptsInsteadOfSearch(turn: Turn, budget: number): Promise<string | undefined> {
  if (turn.skill) return fitExcerpts(turn.skill.evidence, budget);
  return await needsNoSearch(turn) ? "" : undefined;
}

/** Has a small model rewrite the lines to change. Returns undefined if the loop must do the work. */
async function* rewriteIfSmall(turn: Turn, options: AgentOptions): Events<Answer | undefined> {
  if (!options.model.isSmall || turn.plan || turn.workers) return undefined;
  const { rewrite } = await import("../rewrite/rewrite.ts");
  const lastPatches = turn.earlier.at(-1)?.result?.patches;
  return yield* rewrite(turn.question, options, lastPatches, turn.commands?.at(-1));
}

/** Runs the loop once, or once for each part of a review, step of a plan, or worker's task. */
async function* runLoop(turn: Turn, options: AgentOptions, approve?: Approver): Events<Answer> {
  const { plan, workers, review } = turn;
  const question = turn.skill?.prompt ?? turn.question;
  if (review) return yield* (await import("./review.ts")).runReview(question, options, review);
  if (plan) return yield* (await import("./plan.ts")).runPlan(question, options, approve);
  if (workers) return yield* (await import("./workers.ts")).runWorkers(question, options, workers);
  return yield* answerQuestion(question, options);
}

/** Whether the user was asked about a change, or has declined anything. */
function hasTriedToAct({ patches, tool_calls }: TurnResult): boolean {
  return patches.length > 0 || tool_calls.some(({ skipped }) => skipped === "declined");
}

// These two add to the result and do not call `warn`, so that they are shown under the answer.

function noteFailedEdits(result: TurnResult, workspace: Workspace): void {
  const failed = failedEdits(result, workspace);
  if (failed.length > 0) result.failed_edits = failed;
  result.warnings.push(...failed);
}

function noteIfUncited({ patches, references, warnings }: TurnResult): void {
  if (patches.length === 0 && references.every(isSuggestion)) warnings.push(UNCITED);
}

function newId(): string {
  const day = new Date().toISOString().slice(0, 10).replaceAll("-", "");
  return `${day}-${crypto.randomUUID().slice(0, 8)}`;
}
