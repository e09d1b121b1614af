/** Shows a turn while it runs, on standard error: calls, the checklist, and the answer's draft. */
import type { TurnEvent } from "../agent/conversation.ts";
import type { CallSummary, Task } from "../agent/events.ts";
import type { TurnResult } from "../agent/result.ts";
import { clip } from "../workspace/text.ts";
import { dim, green, note, red, screenSize, showLive, warn, yellow } from "./terminal.ts";

/** A screenful of the draft is all that can be shown. */
const MAX_DRAFT_LENGTH = 20_000;
const BOXES = {
  waiting: dim("[ ]"),
  running: yellow("[>]"),
  done: green("[✓]"),
  failed: red("[✗]"),
};

/** `onRequest` is called before each request to the model. */
export async function follow(
  events: AsyncIterable<TurnEvent>,
  onRequest: () => void,
): Promise<TurnResult> {
  let draft = "";
  let checklist: string[] = [];
  let result: TurnResult | undefined;
  for await (const event of events) {
    if (event.type === "done") result = event.result;
    else if (event.type === "thinking") onRequest();
    else if (event.type === "notice") warn(event.message);
    else if (event.type === "tool_end") note(renderCall(event, event.error));
    else if (event.type === "tasks") checklist = event.tasks.map(renderTask);
    else if (event.type === "check") note(dim(`→ ${event.command}: ${event.outcome}`));
    draft = event.type === "answer_delta" ? (draft + event.text).slice(-MAX_DRAFT_LENGTH) : "";
    const activity = event.type === "tool_start" ? renderCall(event) : dim("Thinking…");
    showLive([...checklist, ...draft ? wrapped(draft) : [activity]]);
  }
  if (checklist.length > 0) note(`${checklist.join("\n")}\n`);
  return result!;
}

function wrapped(text: string): string[] {
  if (!Deno.stderr.isTerminal()) return [];
  return text.match(new RegExp(`[^\\n]{1,${screenSize().columns}}|(?<=\\n)(?=\\n)`, "gu")) ?? [];
}

function renderCall({ name, arguments: args }: CallSummary, error?: string | null): string {
  const values = Object.values(args).map((value) => clip(JSON.stringify(value), 60));
  const call = dim(`→ ${clip([name, ...values].join(" "), 200)}`);
  return error ? `${call} ${red(clip(error.split("\n")[0], 200))}` : call;
}

function renderTask({ title, status }: Task): string {
  return `${BOXES[status]} ${title}`;
}
