/** A series of questions. Each is one turn, which is answered with a model or without, and saved. */
import { answerQuestion } from "../../agent.ts";
import editingPrompt from "../../prompts/editing.md" with { type: "text" };
import { toolsFor } from "../../tools.ts";
import {
  type AgentEvent,
  type AgentOptions,
  type Answer,
  type Events,
  warning,
  withWarningEvents,
} from "../agent/events.ts";
import { formatEvidence } from "../agent/material.ts";
import { referenceTo } from "../citations/references.ts";
import { Seen } from "../citations/seen.ts";
import { budgetOf } from "../model/context_window.ts";
import type { Model } from "../model/messages.ts";
import type { CodeIndex } from "../rag/code_index.ts";
import { Interrupted } from "../system/errors.ts";
import { type Evidence, type Excerpt, formatExcerpt } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import type { Approver } from "../tools/approval.ts";
import { CommandRunner } from "../tools/commands.ts";
import { changedPaths } from "../tools/diff.ts";
import { Editor } from "../tools/edit.ts";
import { attachmentsOf } from "./attachments.ts";
import { requireRunnableCheck, runCheck } from "./check.ts";
import { firstMessages } from "./first_messages.ts";
import { needsNoSearch } from "./follow_ups.ts";
import { TurnRecord, withoutKey } from "./record.ts";
import { addEvent, emptyResult, type TurnResult } from "./result.ts";
import { checkQuestion, type PastTurn, type Turn, type TurnOptions } from "./turn.ts";

/** With no model, an answer is this many lines, with so many in each excerpt. */
const EVIDENCE = { budget: 82, lines: 20 };

/** With no model, `evidence` has the parts that the answer is made of. */
export type TurnEnd = { type: "done"; result: TurnResult; evidence?: Evidence };
export type TurnEvent = AgentEvent | TurnEnd;

export class Conversation {
  readonly seen = new Seen();
  readonly turns: PastTurn[] = [];

  constructor(readonly index: CodeIndex, readonly id: string = newId()) {}

  /** Yields what happens in a turn, and last its result. */
  async *ask(question: string, options: TurnOptions): AsyncGenerator<TurnEvent> {
    const { index, seen } = this;
    checkQuestion(question, index.workspace.settings.input_limit);
    const result = emptyResult(options.model ? "model" : "evidence");
    const turn = {
      ...options,
      question,
      index,
      seen,
      result,
      earlier: [...this.turns],
      transcript: [],
    };
    let evidence: Evidence | undefined;
    for await (const event of withWarningEvents(this.#runAndSave(turn))) {
      if (event.type === "notice" && result.warnings.includes(event.message)) continue;
      if (event.type === "answer") evidence = event.evidence;
      const shown = event.type.startsWith("tool_") ? withoutKey(event, options.model) : event;
      addEvent(result, shown);
      yield shown;
    }
    yield { type: "done", result, evidence };
  }

  async *#runAndSave(turn: Turn): Events<void> {
    const { model, result } = turn;
    const record = new TurnRecord(turn, this.id);
    if (record.isSaved) result.session = this.id;
    // A caller that stops reading the events has interrupted the turn.
    let failure: unknown = new Interrupted();
    try {
      // The turn's warnings must be in its result before that is saved.
      for await (
        const event of withWarningEvents(model ? askWithModel(turn, model) : showEvidence(turn))
      ) {
        record.add(event);
        yield event;
      }
      failure = undefined;
    } catch (error) {
      failure = error;
      const changed = [...changedPaths(result.patches)].join(", ");
      if (changed) yield warning(`Changed, and not checked: ${changed}. ibid undo puts that back.`);
      throw error;
    } finally {
      this.turns.push(record.end(failure));
    }
  }
}

/** Gathers the messages and the tools, runs the loop, and then the project's check. */
async function* askWithModel(turn: Turn, model: Model): Events<void> {
  const { index, index: { workspace }, seen, transcript, result: { patches } } = turn;
  const { signal, approve, skill, mustEdit } = turn;
  if (mustEdit) requireRunnableCheck(workspace);
  await model.prepare?.(signal);
  const budget = budgetOf(model);
  const editor = approve && workspace.writable
    ? new Editor(workspace, approve, seen, patches)
    : undefined;
  const runner = approve && new CommandRunner(workspace, approve, editor?.undo);

  transcript.push(...await firstMessages(turn, budget));
  const options: AgentOptions = {
    model,
    index,
    transcript,
    seen,
    signal,
    tools: await toolsFor(workspace, { patches, approve, editor, runner, signal }),
    material: skill ? formatEvidence(skill.evidence, budget) : needsNoSearch(turn) ? "" : undefined,
    instructions: editor && fill(editingPrompt),
    maxSteps: editor && workspace.settings.max_edit_steps,
    mayGoOn: approve && (async (steps) => {
      const action = `The model has used ${steps} steps. Go on`;
      return (await approve({ kind: "steps", action })).approved;
    }),
  };
  try {
    const answer = yield* answerTurn(turn, options, editor?.approve);
    yield { type: "answer", ...answer };
    if (runner) yield* runCheck(turn, options, runner);
  } finally {
    runner?.warnOfCommands();
  }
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

async function* showEvidence(turn: Turn): Events<void> {
  const { question, index, skill, signal } = turn;
  const given = skill?.evidence ?? await attachmentsOf(turn);
  const hits = skill ? [] : await index.search(question, { ...EVIDENCE, signal });
  const excerpts = [...given.excerpts, ...hits];
  const isEmpty = excerpts.length + given.notes.length === 0;
  const notes = isEmpty ? ["Nothing in this folder matches."] : given.notes;
  const text = [...excerpts.map(formatExcerpt), ...notes].join("\n\n");
  const references = withHeaders(excerpts)
    .map((hit) => ({ ...hit, ...referenceTo(hit, "verified", "ibid") }));
  yield { type: "answer", text, references, unplaced: [], evidence: { excerpts, notes } };
}

/** The excerpts, and after them the headers that are shown with them, since those are cited too. */
function withHeaders(excerpts: Excerpt[]): Excerpt[] {
  const all = [...excerpts];
  for (const { header, ...excerpt } of excerpts) {
    if (!header) continue;
    const ofFile = all.filter(({ path }) => path === excerpt.path);
    if (ofFile.some((one) => one.start_line <= header.line && header.line <= one.end_line)) {
      continue;
    }
    all.push({ ...excerpt, start_line: header.line, end_line: header.line, snippet: header.text });
  }
  return all;
}

function newId(): string {
  const day = new Date().toISOString().slice(0, 10).replaceAll("-", "");
  return `${day}-${crypto.randomUUID().slice(0, 8)}`;
}
