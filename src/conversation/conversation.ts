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
import { UndoLog } from "../workspace/writes.ts";
import { attachmentsOf } from "./attachments.ts";
import { failedEdits } from "./failed_edits.ts";
import { firstMessages } from "./first_messages.ts";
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

/** With no model, `evidence` has the parts that the answer is made of. */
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

  /** Yields what happens in a turn, and last its result. */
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
    const record = new TurnRecord(turn);
    result.session = record.error === undefined && index.workspace.store.writable ? this.id : null;
    let evidence: RankedExcerpts | undefined;
    let failure: unknown;
    let hasEnded = false;
    try {
      for await (
        const raw of withWarningEvents(
          model ? this.#askWithModel(turn, model) : answerWithoutModel(turn),
        )
      ) {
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

/** Gathers the messages and the tools, runs the loop, and then the project's check. */
async function* runTurn(turn: Turn, model: Model): Events<void> {
  const { index, index: { workspace }, seen, transcript, result: { patches } } = turn;
  const { signal, approve, skill } = turn;
  const budget = budgetOf(model);
  const undo = new UndoLog(workspace, turn.question, turnIdOf(turn.session, turn.id));
  const editor = approve && workspace.writable
    ? new Editor(workspace, approve, seen, patches, undo)
    : undefined;
  const runner = approve &&
    new CommandRunner(workspace, approve, editor?.undo, turn.mayProposeCommands, turn.onOutput);

  transcript.push(...await firstMessages(turn, model));
  const options: AgentOptions = {
    model,
    index,
    transcript,
    seen,
    signal,
    masking: turn.masking,
    access: turn.access,
    tools: await toolsFor(workspace, { patches, approve, editor, runner, signal }),
    // With no material the loop searches for its own, and with an empty one it does not.
    material: skill
      ? fitExcerpts(skill.evidence, budget)
      : await needsNoSearch(turn)
      ? ""
      : undefined,
    instructions: editor && [fill(editingPrompt), checkAhead(workspace)].join(" ").trim(),
    guides: turn.guides,
    steering: turn.steering,
    attach: async (question) =>
      fitExcerpts(await attachmentsOf({ ...turn, question, input: "" }), budget),
    beforeCalls: editor && ((calls, context) => approveTogether(editor, calls, context)),
    maxSteps: editor && workspace.settings.max_edit_steps,
    mayGoOn: approve && (async (steps) => {
      const action = `The model has used ${steps} steps. Go on`;
      return (await approve({ kind: "steps", action })).approved;
    }),
  };
  try {
    const isChange = !skill && intentOf(turn.question, turn.mustEdit) === "change";
    const rewritten = isChange && model.isSmall && !turn.plan && !turn.workers
      ? yield* (await import("../rewrite/rewrite.ts")).rewrite(
        turn.question,
        options,
        turn.earlier.at(-1)?.result?.patches,
        turn.commands?.at(-1),
      )
      : undefined;
    let answer = rewritten ?? (yield* answerTurn(turn, options, editor?.approve));
    const mustChange = isChange && editor !== undefined;
    if (mustChange && !rewritten && !answer.isCutShort && !hasTriedToAct(turn)) {
      yield { type: "notice", message: "The model has made no edit. Asking for it." };
      answer = yield* answerQuestion(fill(noEditPrompt), { ...options, material: "" });
    }
    yield { type: "answer", ...answer };
    if (runner) yield* runCheck(turn, options, runner, rewritten !== undefined);
    if (mustChange && changedPaths(patches).size === 0) warn(UNCHANGED);
    // These are shown under the answer, and so are no events.
    const failed = editor ? failedEdits(turn.result, workspace) : [];
    if (failed.length > 0) turn.result.failed_edits = failed;
    turn.result.warnings.push(...failed);
    if (
      !mustChange && !rewritten && patches.length === 0 &&
      turn.result.references.every(isSuggestion)
    ) {
      turn.result.warnings.push(UNCITED);
    }
  } catch (error) {
    const changed = [...changedPaths(patches)].join(", ");
    if (changed) warn(`Changed, and not checked: ${changed}. ibid undo puts that back.`);
    throw error;
  } finally {
    runner?.warnOfCommands();
  }
}

/** Whether a change was put to the user, or the user has declined anything. */
function hasTriedToAct({ result: { patches, tool_calls } }: Turn): boolean {
  return patches.length > 0 || tool_calls.some(({ skipped }) => skipped === "declined");
}

/** Runs the loop once, or several times if the turn asks for that. */
async function* answerTurn(turn: Turn, options: AgentOptions, approve?: Approver): Events<Answer> {
  const { plan, workers, review } = turn;
  const question = turn.skill?.prompt ?? turn.question;
  if (review) return yield* (await import("./review.ts")).runReview(question, options, review);
  if (plan) return yield* (await import("./plan.ts")).runPlan(question, options, approve);
  if (workers) return yield* (await import("./workers.ts")).runWorkers(question, options, workers);
  return yield* answerQuestion(question, options);
}

function newId(): string {
  const day = new Date().toISOString().slice(0, 10).replaceAll("-", "");
  return `${day}-${crypto.randomUUID().slice(0, 8)}`;
}
