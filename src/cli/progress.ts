/** Shows a turn while it runs, on standard error. */
import type { AgentEvent, CallSummary, Task } from "../agent/events.ts";
import type { TurnEnd, TurnEvent } from "../conversation/conversation.ts";
import type { Usage } from "../model/messages.ts";
import { clip } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { ToolResult } from "../tools/tool.ts";
import { renderMarkdown } from "./markdown.ts";
import {
  canRedraw,
  dim,
  green,
  isHeld,
  note,
  red,
  screenSize,
  showLive,
  yellow,
} from "./terminal.ts";
import type { TypeAhead } from "./type_ahead.ts";

const FRAME_MS = 100;
const SILENCE_MS = 1000;
/** A screenful of the draft is all that can be shown. */
const MAX_DRAFT_LENGTH = 20_000;

const BOXES = {
  waiting: dim("[ ]"),
  running: yellow("[>]"),
  done: green("[✓]"),
  failed: red("[✗]"),
};

/** Prints a turn's calls, notices and checklist. It returns the end, and the last request's usage. */
export async function follow(
  events: AsyncIterable<TurnEvent>,
  typeAhead?: TypeAhead,
): Promise<TurnEnd & { lastUsage?: Usage } | undefined> {
  using live = canRedraw(Deno.stderr) ? new LiveRows(typeAhead) : undefined;
  let lastUsage: Usage | undefined;
  for await (const event of events) {
    if (event.type === "notice" && event.isWarning) warn(event.message);
    else if (event.type === "notice") note(yellow(event.message));
    else if (event.type === "tool_end") note(renderCall(event) + renderOutcome(event));
    else if (event.type === "check") note(dim(`→ ${event.command}: ${event.outcome}`));
    else if (event.type === "usage") lastUsage = event.usage;
    else if (event.type === "done") {
      const { tasks = [] } = event.result;
      if (tasks.length > 0) note(`${tasks.map(renderTask).join("\n")}\n`);
      return { ...event, lastUsage };
    }
    live?.add(event);
  }
}

/** The rows that are redrawn in place: the checklist, the draft, and what is being waited for. */
class LiveRows {
  #checklist: string[] = [];
  #activity = dim("Thinking…");
  #draft = "";
  #drawn = "";
  #heardAt = performance.now();
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS);

  constructor(readonly typeAhead?: TypeAhead) {}

  add(event: AgentEvent): void {
    this.#heardAt = performance.now();
    if (event.type === "tasks") this.#checklist = event.tasks.map(renderTask);
    this.#activity = event.type === "tool_start" ? renderCall(event) : dim("Thinking…");
    this.#draft = event.type === "answer_delta"
      ? (this.#draft + event.text).slice(-MAX_DRAFT_LENGTH)
      : "";
    this.#drawn = "";
    if (!this.#draft) this.#draw();
  }

  #draw(): void {
    if (isHeld) this.#heardAt = performance.now(); // The user's time at a prompt is no wait.
    const draft = this.#draft;
    const silence = performance.now() - this.#heardAt;
    const waited = silence < SILENCE_MS ? "" : dim(` ${Math.floor(silence / 1000)} s`);
    const status = this.#activity + waited;
    const typed = this.typeAhead?.rows ?? [];
    if (this.#drawn === draft + status + typed) return;
    this.#drawn = draft + status + typed;
    const rows = draft ? [renderMarkdown(draft, [], screenSize().columns)] : [];
    showLive([...this.#checklist, ...rows, ...draft && !waited ? [] : [status], ...typed]);
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    showLive([]);
  }
}

function renderCall({ name, arguments: args }: CallSummary): string {
  // The diff shows the text of an edit.
  const { old: _old, new: _new, content: _content, ...rest } = args;
  const values = Object.values(rest).map((value) => clip(JSON.stringify(value), 60));
  return dim(`→ ${clip([name, ...values].join(" "), 200)}`);
}

/** The user sees how a command ended, whatever the model goes on to say of it. */
function renderOutcome({ name, text, error }: CallSummary & ToolResult): string {
  const outcome = clip((error ?? text).split("\n")[0], 200);
  if (error) return ` ${red(outcome)}`;
  return name === "run_command" ? ` ${outcome}` : "";
}

function renderTask({ title, status }: Task): string {
  return `${BOXES[status]} ${title}`;
}
