/** All that the loop has to say. The terminal, `--json` and the HTTP stream read these. */
import type { CommandResult } from "../tools/command.ts";
import type { ToolResult } from "../tools/dispatch.ts";
import { onWarning } from "../workspace/warnings.ts";
import type { Reference } from "./citations.ts";

export interface Usage {
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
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
export interface Check extends CommandResult {
  command: string;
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
export type Working<Result> = AsyncGenerator<AgentEvent, Result>;

/** Passes on the events of `work`, with each warning that it raises as a `notice` among them. */
export async function* withWarningEvents<Result>(work: Working<Result>): Working<Result> {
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
