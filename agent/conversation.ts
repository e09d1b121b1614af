/** A series of questions. It runs the loop for each, and sums up its events as one result. */
import { runAgent } from "../agent.ts";
import type { CodeIndex, Hit } from "../rag/index.ts";
import { formatExcerpt } from "../tools/format.ts";
import { UsageError } from "../workspace/errors.ts";
import { type Reference, Seen } from "./citations.ts";
import { usageOf } from "./dialect.ts";
import type { AgentEvent, CallSummary, Usage } from "./events.ts";
import { recent, remembered } from "./history.ts";
import type { Message } from "./messages.ts";
import type { Model } from "./model.ts";

const EVIDENCE = { limit: 5, lines: 12 };

/** What `--json` prints. */
export interface TurnResult {
  answer: string;
  mode: "model" | "evidence";
  session: string | null;
  steps: number;
  references: (Reference & Partial<Hit>)[];
  tool_calls: (CallSummary & { error: string | null })[];
  patches: [];
  usage: Usage;
}

export type TurnEvent = AgentEvent | { type: "done"; result: TurnResult };

export interface TurnOptions {
  /** With none, the answer is the best evidence. */
  model?: Model;
  signal?: AbortSignal;
}

export class Conversation {
  readonly #turns: Message[][] = [];
  readonly #seen = new Seen();

  constructor(readonly index: CodeIndex) {}

  async *ask(question: string, { model, signal }: TurnOptions): AsyncGenerator<TurnEvent> {
    checkQuestion(question, this.index.workspace.settings.input_limit);
    const result = emptyResult(model ? "model" : "evidence");
    if (model) {
      const transcript = recent(this.#turns, model.budget);
      const earlier = transcript.length;
      try {
        const options = { model, index: this.index, signal, transcript, seen: this.#seen };
        for await (const event of runAgent(question, options)) {
          tally(result, event);
          yield event;
        }
      } finally {
        this.#turns.push(remembered(question, transcript.slice(earlier), result.answer));
      }
    } else {
      const hits = await this.index.search(question, { ...EVIDENCE, signal });
      result.answer = hits.map(formatExcerpt).join("\n\n") || "Nothing in this folder matches.";
      result.references = hits.map((hit) => ({ ...hit, status: "verified", spans: [] }));
    }
    yield { type: "done", result };
  }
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

function emptyResult(mode: TurnResult["mode"]): TurnResult {
  const usage = usageOf(0, 0);
  return {
    answer: "",
    mode,
    session: null,
    steps: 0,
    references: [],
    tool_calls: [],
    patches: [],
    usage,
  };
}

function tally(result: TurnResult, event: AgentEvent): void {
  if (event.type === "thinking") result.steps++;
  else if (event.type === "usage") {
    result.usage = usageOf(
      result.usage.prompt_tokens + event.usage.prompt_tokens,
      result.usage.completion_tokens + event.usage.completion_tokens,
    );
  } else if (event.type === "tool_end") {
    result.tool_calls.push({ name: event.name, arguments: event.arguments, error: event.error });
  } else if (event.type === "answer") {
    result.answer = event.text;
    result.references = event.references;
  }
}
