/** The result of one turn, which is the sum of its events. */
import type { AgentEvent, CallSummary, Task } from "../agent/events.ts";
import type { Reference } from "../citations/references.ts";
import { type Usage, usageOf } from "../model/messages.ts";
import type { Hit } from "../rag/hits.ts";
import type { Check } from "../tools/commands.ts";
import type { Patch } from "../tools/diff.ts";
import type { ToolResult } from "../tools/tool.ts";

/** The warning of a turn that was asked for a change, and made none. */
export const UNCHANGED = "No file was changed.";

/** What `--json` prints. */
export interface TurnResult {
  answer: string;
  mode: "model" | "evidence";
  session: string | null;
  steps: number;
  references: (Reference & Partial<Hit>)[];
  /** What looks like a line reference, and names no file. */
  unplaced: string[];
  tool_calls: (CallSummary & Pick<ToolResult, "error" | "skipped">)[];
  /** The tools add to this list themselves, since a patch changes when it is approved. */
  patches: Patch[];
  usage: Usage;
  /** Whatever was skipped, cut or stopped early. */
  warnings: string[];
  /** False if a limit forced the answer or ended it early. */
  is_complete: boolean;
  /** A sentence on each edit that the model tried and never made, if there is any. */
  failed_edits?: string[];
  /** The last run of the project's check, if there was one. */
  check?: Check;
  /** The steps of a plan, or the parts that workers took. */
  tasks?: Task[];
}

export function emptyResult(mode: TurnResult["mode"]): TurnResult {
  const lists = { references: [], unplaced: [], tool_calls: [], patches: [], warnings: [] };
  const cost = { steps: 0, usage: usageOf(0, 0) };
  return { answer: "", mode, session: null, is_complete: true, ...cost, ...lists };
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
    const { name, arguments: args, error, skipped } = event;
    result.tool_calls.push({ name, arguments: args, error, ...skipped && { skipped } });
  } else if (event.type === "check") {
    const { type: _, ...check } = event;
    result.check = check;
  } else if (event.type === "answer") {
    result.answer = event.text;
    result.references = event.references;
    result.unplaced = event.unplaced;
    result.is_complete &&= !event.isCutShort;
  }
}
