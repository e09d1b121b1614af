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
import { warn } from "../workspace/warnings.ts";
import { Seen } from "./seen.ts";
import type { Reference } from "./citations.ts";
import { type AgentEvent, type Answer, withWarningEvents, type Working } from "./events.ts";
import { recent, remembered } from "./history.ts";
import { hideKey } from "./http.ts";
import { attachments, background, type Evidence, pipedMaterial, present } from "./material.ts";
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
  /** What `@-` in the question stands for. */
  input?: string;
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
    for await (const event of withWarningEvents(this.#turn(question, options, result))) {
      // A warning comes from the loop as an event, and from anywhere else by a call of `warn`.
      const isRepeat = event.type === "notice" && event.isWarning &&
        result.warnings.includes(event.message);
      if (isRepeat) continue;
      const shown = model && event.type.startsWith("tool_") ? withoutKey(event, model) : event;
      tally(result, shown);
      yield shown;
    }
    yield { type: "done", result };
  }

  async *#turn(question: string, options: TurnOptions, result: TurnResult): Working<void> {
    const { model } = options;
    if (this.#save({ question }, model)) result.session = this.id;
    const transcript = model ? recent(this.turns.map((turn) => turn.messages), model.budget) : [];
    const earlier = transcript.length;
    try {
      if (model) {
        yield* withWarningEvents(this.#work(question, model, options, transcript, result.patches));
      } else yield* withWarningEvents(this.#evidence(question, options));
    } catch (error) {
      const changed = [...changedPaths(result.patches)].join(", ");
      if (changed) warn(`Changed, and not checked: ${changed}. ibid undo puts that back.`);
      throw error;
    } finally {
      const said = model ? result.answer : result.references.map(citationOf).join(", ");
      const messages = remembered(question, transcript.slice(earlier), said);
      const shown = this.#seen.takeUnsaved();
      this.turns.push({ question, messages, shown, result: result.answer ? result : undefined });
      this.#save(this.turns.at(-1)!, model);
    }
  }

  async *#work(
    question: string,
    model: Model,
    { signal, strategy = runAgent, approve, mustEdit, skill, input }: TurnOptions,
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
    const mayGoOn = approve && (async (steps: number): Promise<boolean> => {
      return (await approve({ kind: "steps", action: `The model has used ${steps} steps. Go on` }))
        .approved;
    });
    const options = {
      model,
      index,
      tools,
      instructions,
      signal,
      transcript,
      mayGoOn,
      seen: this.#seen,
    };

    const known = await background(question, index, model.budget);
    const attached = present(await attachments(question, index, input), model.budget);
    const piped = input === undefined ? "" : pipedMaterial(input, model.budget);
    for (const content of [known, attached, piped]) {
      if (content) transcript.push({ role: "material", content });
    }
    const material = skill && present(skill.evidence, model.budget);
    yield* strategy(skill?.prompt ?? question, { ...options, material });

    const hasEdits = patches.some(({ applied }) => applied);
    if (approve && (hasEdits || (mustEdit && index.workspace.settings.check))) {
      yield* (await import("./check.ts")).checkAndRepair(options, approve);
    }
  }

  async *#evidence(question: string, options: TurnOptions): Working<void> {
    const { skill, signal, input } = options;
    const { excerpts, notes } = skill?.evidence ?? await attachments(question, this.index, input);
    const hits = skill ? [] : await this.index.search(question, { ...EVIDENCE, signal });
    const shown = [...excerpts, ...hits];
    const text = [...shown.map(formatExcerpt), ...notes].join("\n\n") ||
      "Nothing in this folder matches.";
    const references = withHeaders(shown).map((hit) => ({ ...hit, ...AS_EVIDENCE }));
    yield { type: "answer", text, references, unplaced: [] };
  }

  /** Whether it was saved. A full disk must not cost the user the answer. */
  #save(turn: Parameters<typeof saveTurn>[2], model?: Model): boolean {
    const { store } = this.index.workspace;
    if (!store.writable) return false;
    try {
      saveTurn(store, this.id, model ? withoutKey(turn, model) : turn);
      return true;
    } catch (error) {
      warn(`The conversation was not saved: ${messageOf(error)}`);
      return false;
    }
  }
}

/** A copy with the key hidden in every text. A patch must still apply, so it stays as it is. */
function withoutKey<Data>(data: Data, model: Model): Data {
  return JSON.parse(JSON.stringify(data), (field, value) => {
    return typeof value === "string" && field !== "diff" ? hideKey(value, model.endpoint) : value;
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
