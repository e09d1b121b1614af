/** The result of one turn, which is the sum of its events. */
import type { AgentEvent, CallSummary, Check, Task } from "../agent/events.ts";
import type { Reference } from "../citations/references.ts";
import { type Usage, usageOf } from "../model/messages.ts";
import type { Hit } from "../rag/hits.ts";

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

export function emptyResult(mode: TurnResult["mode"]): TurnResult {
  const lists = { references: [], tool_calls: [], patches: [], warnings: [] };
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
