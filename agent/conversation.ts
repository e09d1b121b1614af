/** A series of questions. For each it gathers the tools and the background, and runs the loop. */
import { type AgentOptions, runAgent } from "../agent.ts";
import editingPrompt from "../prompts/editing.md" with { type: "text" };
import type { Excerpt } from "../rag/excerpt.ts";
import type { CodeIndex } from "../rag/index.ts";
import { READ_TOOLS, type Tool } from "../tools.ts";
import type { Approver } from "../tools/approval.ts";
import type { Readings } from "../tools/edit.ts";
import { citationOf, formatExcerpt } from "../tools/format.ts";
import { changedPaths, type Patch, proposePatch } from "../tools/patch.ts";
import { messageOf, UsageError } from "../workspace/errors.ts";
import { Seen } from "./seen.ts";
import type { Reference } from "./citations.ts";
import type { AgentEvent, Answer, Working } from "./events.ts";
import { recent, remembered } from "./history.ts";
import { hideKey } from "./http.ts";
import { attachments, background, type Evidence, present } from "./material.ts";
import { fill, type Message } from "./messages.ts";
import type { Model } from "./model.ts";
import { emptyResult, tally, type TurnResult } from "./result.ts";
import { findSession, loadTurns, newSessionId, type SavedTurn, saveTurn } from "./sessions.ts";

const EVIDENCE = { budget: 82, lines: 20 };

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

export type TurnEvent = AgentEvent | { type: "done"; result: TurnResult };

/** `runAgent`, or one of its callers. */
export type Strategy = (question: string, options: AgentOptions) => Working<Answer>;

export interface TurnOptions {
  /** With none, the answer is the best evidence. */
  model?: Model;
  signal?: AbortSignal;
  strategy?: Strategy;
  /** With it, the model is also offered the writing tools that Deno's permissions allow. */
  approve?: Approver;
  /** Whether the turn was asked to edit, so that a set check runs even if nothing changed. */
  mustEdit?: boolean;
  /** A skill's prompt, and the subject's code, which takes the place of the search hits. */
  skill?: { prompt: string; evidence: Evidence };
}

export class Conversation {
  readonly #seen = new Seen();
  readonly #readings: Readings = new Map();

  constructor(
    readonly index: CodeIndex,
    readonly id: string = newSessionId(),
    readonly turns: SavedTurn[] = [],
  ) {
    for (const { shown } of turns) this.#seen.restore(shown);
  }

  /** Goes on with a saved session: the latest, if `wanted` is empty. */
  static resume(index: CodeIndex, wanted: string): Conversation {
    const id = findSession(index.workspace.store, wanted);
    return new Conversation(index, id, loadTurns(index.workspace.store, id));
  }

  async *ask(question: string, options: TurnOptions): AsyncGenerator<TurnEvent> {
    const { model } = options;
    checkQuestion(question, this.index.workspace.settings.input_limit);
    const result = emptyResult(model ? "model" : "evidence");
    if (this.#save({ question }, model)) result.session = this.id;
    const transcript = model ? recent(this.turns.map((turn) => turn.messages), model.budget) : [];
    const earlier = transcript.length;
    try {
      if (!model) Object.assign(result, await this.#evidence(question, options));
      const events = model ? this.#work(question, model, options, transcript, result.patches) : [];
      for await (const event of events) {
        tally(result, event);
        yield event;
      }
    } catch (error) {
      const changed = [...changedPaths(result.patches)].join(", ");
      const warning = `Changed, and not checked: ${changed}. ibid undo puts that back.`;
      if (changed) this.index.observer.warn?.(warning);
      throw error;
    } finally {
      const said = model ? result.answer : result.references.map(citationOf).join(", ");
      const messages = remembered(question, transcript.slice(earlier), said);
      const shown = this.#seen.takeUnsaved();
      this.turns.push({ question, messages, shown, result: result.answer ? result : undefined });
      this.#save(this.turns.at(-1)!, model);
    }
    yield { type: "done", result };
  }

  async *#work(
    question: string,
    model: Model,
    { signal, strategy = runAgent, approve, mustEdit, skill }: TurnOptions,
    transcript: Message[],
    patches: Patch[],
  ): Working<void> {
    const { index } = this;
    let tools: Tool[] = [...READ_TOOLS, proposePatch(patches)];
    if (approve) {
      const { withWritingTools } = await import("../tools/writing.ts");
      tools = withWritingTools(tools, index.workspace, approve, this.#readings, patches);
    }
    const instructions = approve && index.workspace.writable ? fill(editingPrompt) : undefined;
    const options = { model, index, tools, instructions, signal, transcript, seen: this.#seen };

    const known = await background(question, index, model.budget);
    const attached = present(await attachments(question, index), model.budget);
    for (const content of [known, attached]) {
      if (content) transcript.push({ role: "material", content });
    }
    const material = skill && present(skill.evidence, model.budget);
    yield* strategy(skill?.prompt ?? question, { ...options, material });

    const hasEdits = patches.some(({ applied }) => applied);
    if (approve && (hasEdits || (mustEdit && index.workspace.settings.check))) {
      yield* (await import("./check.ts")).checkAndRepair(options, approve);
    }
  }

  async #evidence(question: string, { skill, signal }: TurnOptions): Promise<Partial<TurnResult>> {
    const { excerpts, notes } = skill?.evidence ?? await attachments(question, this.index);
    const hits = skill ? [] : await this.index.search(question, { ...EVIDENCE, signal });
    const shown = [...excerpts, ...hits];
    return {
      answer: [...shown.map(formatExcerpt), ...notes].join("\n\n") ||
        "Nothing in this folder matches.",
      references: withHeaders(shown).map((hit) => ({ ...hit, ...AS_EVIDENCE })),
    };
  }

  /** Whether it was saved. A full disk must not cost the user the answer. */
  #save(turn: Parameters<typeof saveTurn>[2], model?: Model): boolean {
    const { store } = this.index.workspace;
    if (!store.writable) return false;
    try {
      const json = JSON.stringify(turn);
      saveTurn(store, this.id, JSON.parse(model ? hideKey(json, model.endpoint) : json));
      return true;
    } catch (error) {
      this.index.observer.warn?.(`The conversation was not saved: ${messageOf(error)}`);
      return false;
    }
  }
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
