/** What the loop deals in: messages, the model that answers them, the events that it yields, their sum. */
import type { CodeIndex, Hit } from "../rag/index.ts";
import type { Tool, ToolOutput, ToolResult } from "../tools/tool.ts";
import { onWarning } from "../workspace/errors.ts";
import type { NumberedLine } from "../workspace/text.ts";
import type { Span } from "./find_citations.ts";
import type { Seen } from "./seen.ts";

export interface ToolCall {
  id: string;
  name: string;
  /** JSON as the model wrote it, which may be malformed. */
  arguments: string;
  /** What the provider wants back with this call, such as a signature. */
  providerData?: Record<string, unknown>;
}

export interface Message {
  /** `material` is the repository's text, sent as the user's. Like a tool's result, it may shrink. */
  role: "system" | "user" | "material" | "assistant" | "tool";
  content: string;
  /** Never dropped to save room. */
  pinned?: boolean;
  /** Of an assistant: the calls that it makes. */
  calls?: ToolCall[];
  /** Of an assistant: what the provider wants back as it came, such as reasoning. `from` names it. */
  providerData?: Record<string, unknown>;
  /** Of a tool: the call that this answers. */
  answers?: Pick<ToolCall, "id" | "name">;
  /** Of a tool: what a model that can see is shown. It goes when the result shrinks. */
  images?: NonNullable<ToolOutput["image"]>[];
}

export function isResult({ role }: Message): boolean {
  return role === "tool" || role === "material";
}

export interface ModelRequest {
  messages: Message[];
  tools: readonly Tool[];
  /** False when the model must answer now. The tools are still sent, to keep the prefix the same. */
  mayCall: boolean;
  /** True to send no tools. Calls that the model writes all the same are still told from its answer. */
  hidesTools?: boolean;
  signal?: AbortSignal;
}

export interface Reply {
  /** The text for the user, without reasoning or calls. */
  text: string;
  calls?: ToolCall[];
  /** What the transcript keeps of a reply with calls, if that is not `text`. */
  content?: string;
  providerData?: Message["providerData"];
  /** Whether the output limit ended it. */
  isCut?: boolean;
  /** The messages as the model got them, if they were cut to fit its context window. */
  sent?: Message[];
}

/** All that the loop needs of a model. `connect` makes one for a server, and a program may bring its own. */
export interface Model {
  /** A generator can stream the text as `answer_delta` events before it returns the reply. */
  reply(request: ModelRequest): Promise<Reply> | Events<Reply>;
  /** How many bytes a request may hold. */
  readonly budget?: number;
  /** Whether it does better with excerpts alone than with tools. */
  readonly isSmall?: boolean;
  /** Is called before each question, to learn the two above. */
  prepare?(signal?: AbortSignal): Promise<void>;
  /** `text` with the API key hidden, for whatever is shown or saved. */
  hideKey?(text: string): string;
}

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

export interface Usage {
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
  /** How many of the prompt's tokens the server took from its cache. */
  cached_tokens: number;
}

export interface Reference {
  path: string;
  start_line: number;
  end_line: number;
  /**
   * `verified`: the model was shown these lines, and they have not changed since.
   * `unread`: they exist, but it was not. `missing`: there is no such file, or no such lines.
   * `exists`: they exist, and the text that cites them came from no model of ours.
   */
  status: "verified" | "unread" | "missing" | "exists";
  /**
   * `supported`: the names, numbers and quoted text of its claim are in the lines. `unsupported`:
   * one is not. `unchecked`: the claim has nothing to look for, or the lines are unread or missing.
   */
  support: "supported" | "unsupported" | "unchecked";
  /** The terms of the claim that were not found. */
  lacking: string[];
  /** The terms that were. */
  found: string[];
  /** The one or two lines that show the most of them. */
  quotes: NumberedLine[];
  /** `ibid` where ibid found the lines for a claim that cited none. */
  origin: "model" | "ibid";
  /** Each place in the answer that cites them. */
  spans: Span[];
}

/** Whether a reference gets a tick. */
export function isTicked({ status, support }: Reference): boolean {
  return (status === "verified" || status === "exists") && support === "supported";
}

export function isFaulty({ status, support }: Reference): boolean {
  return status === "unread" || status === "missing" || support === "unsupported";
}

/** What is wrong with a reference, for the model and the user alike. */
export function faultOf({ status, lacking }: Reference): string {
  if (status === "missing") return "there is no such file or line";
  if (status === "unread") return "the model was not shown all these lines";
  return `these lines do not have ${lacking.join(", ")}`;
}

export interface Answer {
  text: string;
  references: Reference[];
  /** What looks like a line reference, and cannot be tied to a file. */
  unplaced: string[];
  /** Whether a limit forced the answer, or ended it early. */
  isCutShort?: boolean;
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

/** One run of the project's check. */
export interface Check {
  command: string;
  passed: boolean;
  /** Such as "exit code 1". */
  outcome: string;
  output: string;
}

/** What the pieces of `answer_delta` add up to is a draft: `thinking` and `notice` start it anew. */
export type AgentEvent =
  | { type: "thinking" }
  | { type: "answer_delta"; text: string }
  | { type: "notice"; message: string; isWarning?: boolean }
  | { type: "usage"; usage: Usage }
  | { type: "tool_start" } & CallSummary
  | { type: "tool_end" } & CallSummary & ToolResult
  | { type: "tasks"; tasks: Task[] }
  | { type: "check" } & Check
  | { type: "answer" } & Answer;

/** Work that reports as it goes, and ends with a `Result`. */
export type Events<Result> = AsyncGenerator<AgentEvent, Result>;

/** `runAgent`, or something that calls it, such as a plan. */
export type Strategy = (question: string, options: AgentOptions) => Events<Answer>;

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
    if (!raised.has(message)) waiting.push({ type: "notice", message, isWarning: true });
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

export interface Patch {
  path: string;
  diff: string;
  applied: boolean;
  /** Why it could not be written, if it was approved. */
  error?: string;
}

export function changedPaths(patches: Patch[]): Set<string> {
  return new Set(patches.filter(({ applied }) => applied).map(({ path }) => path));
}

/** What `--json` prints. */
export interface TurnResult {
  answer: string;
  mode: "model" | "evidence";
  session: string | null;
  steps: number;
  references: (Reference & Partial<Hit>)[];
  tool_calls: (CallSummary & { error: string | null })[];
  patches: Patch[];
  usage: Usage;
  /** Whatever was skipped, cut or stopped early. */
  warnings: string[];
  /** False if a limit forced the answer or ended it early. */
  is_complete: boolean;
  /** The last run of the project's check, if there was one. */
  check?: Check;
  /** The steps of a plan, or the parts that workers took. */
  tasks?: Task[];
}

/** The counts come from a server, so they may be anything. */
export function usageOf(prompt: unknown, completion: unknown, cached?: unknown): Usage {
  const prompt_tokens = Number(prompt) || 0;
  const completion_tokens = Number(completion) || 0;
  const total_tokens = prompt_tokens + completion_tokens;
  return { prompt_tokens, completion_tokens, total_tokens, cached_tokens: Number(cached) || 0 };
}

export function emptyResult(mode: TurnResult["mode"]): TurnResult {
  const lists = { references: [], tool_calls: [], patches: [], warnings: [] };
  return {
    answer: "",
    mode,
    session: null,
    is_complete: true,
    steps: 0,
    ...lists,
    usage: usageOf(0, 0),
  };
}

export function addEvent(result: TurnResult, event: AgentEvent): void {
  if (event.type === "thinking") result.steps++;
  else if (event.type === "notice" && event.isWarning) result.warnings.push(event.message);
  else if (event.type === "tasks") result.tasks = event.tasks;
  else if (event.type === "usage") {
    result.usage = usageOf(
      result.usage.prompt_tokens + event.usage.prompt_tokens,
      result.usage.completion_tokens + event.usage.completion_tokens,
      result.usage.cached_tokens + (event.usage.cached_tokens ?? 0),
    );
  } else if (event.type === "tool_end") {
    result.tool_calls.push({ name: event.name, arguments: event.arguments, error: event.error });
  } else if (event.type === "check") {
    const { type: _, ...check } = event;
    result.check = check;
  } else if (event.type === "answer") {
    result.answer = event.text;
    result.references = event.references;
    result.is_complete &&= !event.isCutShort;
  }
}
