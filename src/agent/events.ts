/** What the loop is given, such as its model, and the events that it yields. */
import type { Checked } from "../citations/references.ts";
import type { Seen } from "../citations/seen.ts";
import type { Message, Model, ModelEvent, ModelRequest, Reply } from "../model/messages.ts";
import type { CodeIndex } from "../rag/code_index.ts";
import type { Evidence } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { onWarning } from "../system/warnings.ts";
import type { Check } from "../tools/commands.ts";
import type { Tool, ToolResult } from "../tools/tool.ts";

export interface AgentOptions {
  model: Model;
  index: CodeIndex;
  /** `READ_TOOLS` unless given. */
  tools?: readonly Tool[];
  /** How many requests may offer tools; the `max_steps` setting unless given. */
  maxSteps?: number;
  /** What the first request shows of the repository; the best search hits unless given. */
  material?: string;
  /** Added to the system prompt. */
  instructions?: string;
  /** The messages so far. The loop adds its own, so pass the same array to go on from there. */
  transcript?: Message[];
  /** @internal The lines that the model was shown so far. */
  seen?: Seen;
  /** Is asked when the steps have run out. If it says yes, the model gets as many again. */
  mayGoOn?: (steps: number) => Promise<boolean>;
  signal?: AbortSignal;
}

/** The state of one question. */
export interface Run extends AgentOptions {
  question: string;
  tools: readonly Tool[];
  maxSteps: number;
  transcript: Message[];
  seen: Seen;
  steps: number;
  stepLimit: number;
  repeats: number;
  /** Why the model may call no more tools, once that is so. */
  stop?: "steps" | "repeats" | "empty reply";
  /** Each call so far with its result, to notice when one comes again. */
  outcomes: Set<string>;
}

export interface Answer extends Checked {
  text: string;
  /** Whether a limit forced the answer, or ended it early. */
  isCutShort?: boolean;
  /** @internal With no model, the parts that `text` is made of. */
  evidence?: Evidence;
}

export interface CallSummary {
  name: string;
  /** Empty if the model's JSON was malformed. */
  arguments: Record<string, unknown>;
}

/** A step of a plan, or a worker's part of a question. */
export interface Task {
  title: string;
  status: "waiting" | "running" | "done" | "failed";
  report?: string;
}

/** `thinking` comes before each request, and starts the draft of the answer anew. */
export type AgentEvent =
  | { type: "thinking" }
  | ModelEvent
  | { type: "tool_start" } & CallSummary
  | { type: "tool_end" } & CallSummary & ToolResult
  | { type: "tasks"; tasks: Task[] }
  | { type: "check" } & Check
  | { type: "answer" } & Answer;

/** Work that reports as it goes, and ends with a `Result`. */
export type Events<Result> = AsyncGenerator<AgentEvent, Result>;

export function warning(message: string): AgentEvent {
  return { type: "notice", message, isWarning: true };
}

/** The system prompt is the user's own, or else `prompt`. */
export function systemMessage({ index, instructions }: AgentOptions, prompt: string): Message {
  const parts = [index.workspace.settings.system_prompt ?? fill(prompt), instructions];
  return { role: "system", content: parts.filter(Boolean).join("\n\n"), pinned: true };
}

export async function* askModel(model: Model, request: ModelRequest): Events<Reply> {
  request.signal?.throwIfAborted();
  yield { type: "thinking" };
  const reply = await model.reply(request);
  return Symbol.asyncIterator in reply ? yield* reply : reply;
}

/** Passes on the events of `work`, with each warning that it raises as a `notice` among them. */
export async function* withWarningEvents<Result>(work: Events<Result>): Events<Result> {
  const raised = new Set<string>();
  const waiting: AgentEvent[] = [];
  const listener = (message: string): void => {
    if (!raised.has(message)) waiting.push(warning(message));
    raised.add(message);
  };
  try {
    while (true) {
      let next: IteratorResult<AgentEvent, Result>;
      try {
        next = await onWarning(listener, () => work.next());
      } finally {
        yield* waiting.splice(0);
      }
      if (next.done) return next.value;
      yield next.value;
    }
  } finally {
    await work.return(undefined as Result);
  }
}
