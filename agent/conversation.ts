/** A series of questions. For each it gathers the tools and the background, and runs the loop. */
import editingPrompt from "../prompts/editing.md" with { type: "text" };
import type { CodeIndex } from "../rag/index.ts";
import { Editor, proposePatch } from "../tools/edit.ts";
import { citationOf, formatExcerpt } from "../tools/format.ts";
import type { Approver, Tool } from "../tools/tool.ts";
import { Interrupted, messageOf, UsageError, warn } from "../workspace/errors.ts";
import { clip, type Excerpt, fill } from "../workspace/text.ts";
import { budgetOf, historyOf, recentTurns } from "./context.ts";
import {
  addEvent,
  type AgentEvent,
  changedPaths,
  emptyResult,
  type Events,
  type Message,
  type Model,
  type Patch,
  type Reference,
  type Strategy,
  type TurnResult,
  withWarningEvents,
} from "./events.ts";
import {
  attachments,
  type Evidence,
  followUp,
  formatEvidence,
  guideOf,
  pipedMaterial,
} from "./material.ts";
import { Seen } from "./seen.ts";
import { findSession, loadTurns, newSessionId, type SavedTurn, saveTurn } from "./sessions.ts";

const EVIDENCE = { budget: 82, lines: 20 };
/** How many characters are saved of each tool's output, and of an answer that was not finished. */
const SAVED = { output: 4000, draft: 100_000 };

/** A hit makes no claim, so there is nothing to look for in it. */
const AS_EVIDENCE: Omit<Reference, "path" | "start_line" | "end_line"> = {
  status: "verified",
  support: "unchecked",
  lacking: [],
  found: [],
  quotes: [],
  origin: "ibid",
  spans: [],
};

const STOPPED = "Stopped.";

/** What is saved of a turn's events beside its result. */
interface Progress {
  draft: string;
  outputs: string[];
}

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
  runAgent: Strategy;
  readTools: readonly Tool[];
  /** The changes that were made or proposed so far. */
  patches: Patch[];
  /** Present where the turn may change files. */
  editor?: Editor;
}

/** What an extra can add to a turn. */
export interface TurnHooks {
  tools?(turn: Turn): Promise<Tool[]>;
  /** More for the first request, or for an answer with no model. */
  material?(turn: Turn): Promise<Evidence | undefined>;
  /** Wraps the loop, to run it several times or to do something after it. */
  around?(run: Strategy, turn: Turn): Strategy;
}

/** What answers questions. It is passed in, since only the top-level modules know the extras. */
export interface Agent {
  runAgent: Strategy;
  readTools: readonly Tool[];
  extras: TurnHooks[];
}

export class Conversation {
  readonly #seen = new Seen();

  constructor(
    readonly agent: Agent,
    readonly index: CodeIndex,
    readonly id: string = newSessionId(),
    readonly turns: SavedTurn[] = [],
  ) {
    for (const { shown } of turns) this.#seen.restore(shown);
  }

  /** Goes on with a saved session: the latest, if `wanted` is empty. */
  static resume(agent: Agent, index: CodeIndex, wanted: string): Conversation {
    const id = findSession(index.workspace.store, wanted);
    return new Conversation(agent, index, id, loadTurns(index.workspace.store, id));
  }

  async *ask(question: string, options: TurnOptions): AsyncGenerator<TurnEvent> {
    const { index, index: { workspace }, agent: { runAgent, readTools } } = this;
    const { model, approve } = options;
    checkQuestion(question, workspace.settings.input_limit);
    const result = emptyResult(model ? "model" : "evidence");
    const { patches } = result;
    const editor = approve && workspace.writable
      ? new Editor(workspace, approve, this.#seen, patches)
      : undefined;
    const turn = { ...options, question, index, runAgent, readTools, patches, editor };
    const progress: Progress = { draft: "", outputs: [] };
    let isWriting = false;
    for await (const event of withWarningEvents(this.#runAndSave(turn, result, progress))) {
      const isRepeat = event.type === "notice" && event.isWarning &&
        result.warnings.includes(event.message);
      if (isRepeat) continue;
      const shown = event.type.startsWith("tool_") ? withoutKey(event, model) : event;
      addEvent(result, shown);
      if (shown.type === "tool_end") progress.outputs.push(startOf(shown.text, SAVED.output));
      if (shown.type === "answer_delta") {
        progress.draft = (isWriting ? progress.draft : "") + shown.text;
      }
      isWriting = shown.type === "answer_delta";
      yield shown;
    }
    yield { type: "done", result };
  }

  async *#runAndSave(turn: Turn, result: TurnResult, progress: Progress): Events<void> {
    const { question, model } = turn;
    if (this.#save({ question }, model)) result.session = this.id;
    const transcript: Message[] = [];
    // A caller that stops reading ends the turn with no error.
    let cause: string | undefined = STOPPED;
    try {
      // The warnings must have reached the result before it is saved.
      yield* withWarningEvents(
        model ? this.#askModel(turn, model, transcript) : this.#showEvidence(turn),
      );
      cause = undefined;
    } catch (error) {
      if (!turn.signal?.aborted && !(error instanceof Interrupted)) cause = messageOf(error);
      const changed = [...changedPaths(result.patches)].join(", ");
      const message = `Changed, and not checked: ${changed}. ibid undo puts that back.`;
      if (changed) yield { type: "notice", message, isWarning: true };
      throw error;
    } finally {
      const said = model ? result.answer : result.references.map(citationOf).join(", ");
      const earlier = new Set(this.turns.flatMap(({ messages }) => messages));
      const messages = historyOf(question, transcript.filter((one) => !earlier.has(one)), said);
      const saved = {
        question,
        messages,
        shown: this.#seen.takeUnsaved(),
        result: result.answer ? result : undefined,
        unfinished: cause === undefined ? undefined : withoutKey({
          error: cause,
          is_stopped: cause === STOPPED,
          partial_answer: startOf(withoutKey(progress.draft, model), SAVED.draft),
          warnings: result.warnings,
          patches: result.patches,
          tool_calls: result.tool_calls,
        }, model),
        outputs: progress.outputs,
      };
      this.turns.push(saved);
      this.#save(saved, model);
    }
  }

  async *#askModel(turn: Turn, model: Model, transcript: Message[]): Events<void> {
    const { index, index: { workspace }, agent: { extras, runAgent } } = this;
    const { question, signal, approve, skill, input, editor } = turn;
    await model.prepare?.(signal);
    const budget = budgetOf(model);
    const tools = [
      ...turn.readTools,
      proposePatch(turn.patches),
      ...editor ? [editor.editFile, editor.writeFile] : [],
      ...(await Promise.all(extras.map((extra) => extra.tools?.(turn) ?? []))).flat(),
    ];

    // What never changes comes first, so that a server can take it from its cache.
    const guide = await guideOf(workspace, budget);
    if (guide) transcript.push({ role: "material", content: guide });
    transcript.push(...recentTurns(this.turns.map(({ messages }) => messages), budget));
    const { earlier, needsNoSearch } = await followUp(question, this.turns, workspace);
    const material = [
      skill ? "" : earlier,
      formatEvidence(await this.#evidenceFor(turn), budget),
      input === undefined ? "" : pipedMaterial(input, budget),
    ];
    for (const content of material.filter(Boolean)) transcript.push({ role: "material", content });

    const run = extras.reduce(
      (inner, extra) => extra.around?.(inner, turn) ?? inner,
      turn.around?.(runAgent) ?? runAgent,
    );
    yield* run(skill?.prompt ?? question, {
      model,
      index,
      tools,
      transcript,
      signal,
      seen: this.#seen,
      material: skill ? formatEvidence(skill.evidence, budget) : needsNoSearch ? "" : undefined,
      instructions: editor && fill(editingPrompt),
      maxSteps: editor && workspace.settings.max_edit_steps,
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
    const references = withHeaders(shown).map((hit) => ({ ...hit, ...AS_EVIDENCE }));
    yield { type: "answer", text, references, unplaced: [] };
  }

  /** The files that the question attaches, and whatever the extras have for it. */
  async #evidenceFor(turn: Turn): Promise<Evidence> {
    const evidence = await attachments(turn.question, this.index.workspace);
    for (const extra of this.agent.extras) {
      const more = await extra.material?.(turn);
      evidence.excerpts.push(...more?.excerpts ?? []);
      evidence.notes.push(...more?.notes ?? []);
    }
    return evidence;
  }

  /** Whether it was saved. A full disk must not cost the user the answer. */
  #save(turn: Parameters<typeof saveTurn>[2], model?: Model): boolean {
    const { store } = this.index.workspace;
    if (!store.writable) return false;
    try {
      saveTurn(store, this.id, withoutKey(turn, model));
      return true;
    } catch (error) {
      warn(`The conversation was not saved: ${messageOf(error)}`);
      return false;
    }
  }
}

function startOf(text: string, length: number): string {
  return text.length > length ? `${clip(text, length)}\n[The rest was not saved.]` : text;
}

/** A copy with the key hidden in every text. A patch must still apply, so it stays as it is. */
function withoutKey<Data>(data: Data, model?: Model): Data {
  if (!model?.hideKey) return data;
  return JSON.parse(JSON.stringify(data), (field, value) => {
    return typeof value === "string" && field !== "diff" ? model.hideKey?.(value) : value;
  });
}

/** The excerpts, and after them the headers that are shown with them, since those are cited too. */
function withHeaders(excerpts: Excerpt[]): Excerpt[] {
  const all = [...excerpts];
  for (const { header, ...excerpt } of excerpts) {
    const isListed = (line: number): boolean =>
      all.some(({ path, start_line, end_line }) =>
        path === excerpt.path && start_line <= line && line <= end_line
      );
    if (!header || isListed(header.line)) continue;
    all.push({ ...excerpt, start_line: header.line, end_line: header.line, snippet: header.text });
  }
  return all;
}

export function checkQuestion(question: string, limit: number): void {
  if (!question.trim()) {
    throw new UsageError('The question is empty. Try: ibid ask "where is main?"');
  }
  if (limit > 0 && question.length > limit) {
    throw new UsageError(
      `The question is over the limit of ${limit} characters. Shorten it, or raise input_limit.`,
    );
  }
}
