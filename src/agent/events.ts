/** The events that the loop yields. The terminal, the JSON and the HTTP stream all read these. */
import type { Checked } from "../citations/references.ts";
import type { ModelEvent } from "../model/messages.ts";
import type { Excerpts } from "../system/excerpts.ts";
import { onWarning } from "../system/warnings.ts";
import type { Check } from "../tools/commands.ts";
import type { ToolResult } from "../tools/tool.ts";

export interface Answer extends Checked {
  text: string;
  /** Whether a limit forced the answer, or ended it early. */
  isCutShort?: boolean;
  /** @internal With no model, the parts that `text` is made of. */
  evidence?: RankedExcerpts;
}

/** Excerpts with the best first. */
export interface RankedExcerpts extends Excerpts {
  /** How many of them the user asked for by name. Those come before the rest. */
  given: number;
  isOverview?: boolean;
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

/** Passes on the events of `work`, and each warning that it raises as a `notice`, once and at once. */
export async function* withWarningEvents<Result>(work: Events<Result>): Events<Result> {
  const raised = new Set<string>();
  const waiting: AgentEvent[] = [];
  let wake = (): void => {};
  const listener = (message: string): void => {
    if (!raised.has(message)) waiting.push(warning(message));
    raised.add(message);
    wake();
  };
  try {
    while (true) {
      let isWorking = true;
      const next = onWarning(listener, () => work.next());
      Promise.allSettled([next]).then(() => {
        isWorking = false;
        wake();
      });
      while (isWorking || waiting.length > 0) {
        if (waiting.length === 0) await new Promise<void>((resolve) => wake = resolve);
        yield* waiting.splice(0);
      }
      const { done, value } = await next;
      if (done) return value;
      yield value;
    }
  } finally {
    await work.return(undefined as Result);
  }
}
