/** A series of questions. For each it gathers the tools and the background, and runs the loop. */
import editingPrompt from "../../prompts/editing.md" with { type: "text" };
import {
  type AgentEvent,
  type Events,
  type Strategy,
  warning,
  withWarningEvents,
} from "../agent/events.ts";
import { formatEvidence, withHeaders } from "../agent/first_hits.ts";
import { referenceTo } from "../citations/references.ts";
import { Seen } from "../citations/seen.ts";
import { budgetOf } from "../model/context_window.ts";
import type { Message, Model } from "../model/messages.ts";
import type { CodeIndex } from "../rag/code_index.ts";
import { UsageError } from "../system/errors.ts";
import { citationOf, type Evidence, formatExcerpt } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { Editor } from "../tools/edit.ts";
import type { Approver, Tool } from "../tools/tool.ts";
import { historyOf, recentTurns } from "./history.ts";
import { addEvent, changedPaths, emptyResult, type TurnResult } from "./result.ts";

/** With no model, an answer is this many lines, with so many in each excerpt. */
const EVIDENCE = { budget: 82, lines: 20 };

export type TurnEvent = AgentEvent | { type: "done"; result: TurnResult };

export interface TurnOptions {
  /** With none, the answer is the best evidence. */
  model?: Model;
  signal?: AbortSignal;
  /** With it, the model is also offered the writing tools that Deno's permissions allow. */
  approve?: Approver;
  /** Whether the turn was asked to edit, so that a set check runs even if nothing changed. */
  mustEdit?: boolean;
  /** What `@-` in the question stands for. */
  input?: string;
  /** A skill's prompt, and its subject's code, which takes the place of the search hits. */
  skill?: { prompt: string; evidence: Evidence };
  /** Wraps the loop for this turn alone, inside the extras' own `around` hooks. */
  around?(run: Strategy): Strategy;
  /** The command's flags, for the extras that added them. */
  flags?: Record<string, unknown>;
}

/** One question as the extras see it. */
export interface Turn extends TurnOptions {
  question: string;
  index: CodeIndex;
  conversation: Conversation;
  /** The sum of the events so far. */
  result: TurnResult;
  /** What the conversation keeps of it. It is filled in when the turn ends. */
  past: PastTurn;
  /** Present where the turn may change files. */
  editor?: Editor;
}

/** What an extra can add to a turn. */
export interface TurnHooks {
  tools?(turn: Turn): Tool[] | Promise<Tool[]>;
  /** More for the first request, or for an answer with no model. */
  material?(turn: Turn): Promise<Evidence | undefined>;
  /** Wraps the loop, to prepare it, to run it several times, or to do something after it. */
  around?(run: Strategy, turn: Turn): Strategy | Promise<Strategy>;
  /** Passes on the events of the whole turn, with or without a model. */
  watch?(events: Events<void>, turn: Turn): Events<void>;
}

/** What answers questions. It is passed in, since only the top-level modules know the extras. */
export interface Agent {
  runAgent: Strategy;
  readTools: readonly Tool[];
  extras: TurnHooks[];
}

export interface PastTurn {
  question: string;
  /** What later questions are told of this one. */
  messages: Message[];
  /** Absent if the turn failed or was interrupted. */
  result?: TurnResult;
}

export class Conversation {
  readonly seen = new Seen();
  readonly turns: PastTurn[] = [];

  constructor(readonly agent: Agent, readonly index: CodeIndex, readonly id: string = newId()) {}

  async *ask(question: string, options: TurnOptions): AsyncGenerator<TurnEvent> {
    const { index, index: { workspace }, agent: { extras } } = this;
    const { model, approve } = options;
    checkQuestion(question, workspace.settings.input_limit);
    const result = emptyResult(model ? "model" : "evidence");
    const past = { question, messages: [] };
    const turn: Turn = { ...options, question, index, conversation: this, result, past };
    if (approve && workspace.writable) {
      turn.editor = new Editor(workspace, approve, this.seen, result.patches);
    }
    let events = this.#run(turn);
    for (const extra of extras) events = extra.watch?.(events, turn) ?? events;
    for await (const event of withWarningEvents(events)) {
      if (event.type === "notice" && result.warnings.includes(event.message)) continue;
      const shown = event.type.startsWith("tool_") ? withoutKey(event, model) : event;
      addEvent(result, shown);
      yield shown;
    }
    yield { type: "done", result };
  }

  async *#run(turn: Turn): Events<void> {
    const { question, model, result, past } = turn;
    const transcript: Message[] = [];
    try {
      // The warnings must have reached the result before the turn is over.
      const events = model ? this.#askModel(turn, model, transcript) : this.#showEvidence(turn);
      yield* withWarningEvents(events);
    } catch (error) {
      const changed = [...changedPaths(result.patches)].join(", ");
      if (changed) yield warning(`Changed, and not checked: ${changed}. ibid undo puts that back.`);
      throw error;
    } finally {
      const said = model ? result.answer : result.references.map(citationOf).join(", ");
      const earlier = new Set(this.turns.flatMap(({ messages }) => messages));
      past.messages = historyOf(question, transcript.filter((one) => !earlier.has(one)), said);
      if (result.answer) past.result = result;
      this.turns.push(past);
    }
  }

  async *#askModel(turn: Turn, model: Model, transcript: Message[]): Events<void> {
    const { index, seen, agent: { extras, runAgent, readTools } } = this;
    const { question, signal, approve, skill, editor } = turn;
    await model.prepare?.(signal);
    const budget = budgetOf(model);
    const tools = [...readTools, ...editor ? [editor.editFile] : []];
    for (const extra of extras) tools.push(...await extra.tools?.(turn) ?? []);

    transcript.push(...recentTurns(this.turns.map(({ messages }) => messages), budget));
    const content = formatEvidence(await this.#evidenceFor(turn), budget);
    if (content) transcript.push({ role: "material", content });

    let run = turn.around?.(runAgent) ?? runAgent;
    for (const extra of extras) run = await extra.around?.(run, turn) ?? run;
    yield* run(skill?.prompt ?? question, {
      model,
      index,
      tools,
      transcript,
      signal,
      seen,
      material: skill && formatEvidence(skill.evidence, budget),
      instructions: editor && fill(editingPrompt),
      maxSteps: editor && index.workspace.settings.max_edit_steps,
      mayGoOn: approve && (async (steps) => {
        const action = `The model has used ${steps} steps. Go on`;
        return (await approve({ kind: "steps", action })).approved;
      }),
    });
  }

  async *#showEvidence(turn: Turn): Events<void> {
    const { question, skill, signal } = turn;
    const { excerpts, notes } = skill?.evidence ?? await this.#evidenceFor(turn);
    const hits = skill ? [] : await this.index.search(question, { ...EVIDENCE, signal });
    const shown = [...excerpts, ...hits];
    const text = [...shown.map(formatExcerpt), ...notes].join("\n\n") ||
      "Nothing in this folder matches.";
    const references = withHeaders(shown)
      .map((hit) => ({ ...hit, ...referenceTo(hit, "verified", "ibid") }));
    yield { type: "answer", text, references, unplaced: [] };
  }

  async #evidenceFor(turn: Turn): Promise<Evidence> {
    const evidence: Evidence = { excerpts: [], notes: [] };
    for (const extra of this.agent.extras) {
      const more = await extra.material?.(turn);
      evidence.excerpts.push(...more?.excerpts ?? []);
      evidence.notes.push(...more?.notes ?? []);
    }
    return evidence;
  }
}

function newId(): string {
  const day = new Date().toISOString().slice(0, 10).replaceAll("-", "");
  return `${day}-${crypto.randomUUID().slice(0, 8)}`;
}

/** A copy with the key hidden in every text. A patch must still apply, so it stays as it is. */
export function withoutKey<Data>(data: Data, model?: Model): Data {
  if (!model?.hideKey) return data;
  return JSON.parse(JSON.stringify(data), (field, value) => {
    return typeof value === "string" && field !== "diff" ? model.hideKey?.(value) : value;
  });
}

export function checkQuestion(question: string, limit: number): void {
  if (!question.trim()) {
    throw new UsageError('The question is empty. Try: ibid ask "where is main?"');
  }
  if (limit === 0 || question.length <= limit) return;
  const advice = "Shorten it, or raise input_limit.";
  throw new UsageError(`The question is over the limit of ${limit} characters. ${advice}`);
}
