/** Shows a turn while it runs, on standard error. */
import type { ModelClient } from "../../agent.ts";
import type { AgentEvent, CallSummary, Task } from "../agent/events.ts";
import type { TurnEnd, TurnEvent } from "../conversation/conversation.ts";
import type { Usage } from "../model/messages.ts";
import { TerminalText } from "../system/terminal_text.ts";
import { clip, count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { Check } from "../tools/commands.ts";
import type { ToolResult } from "../tools/tool.ts";
import { renderMarkdown } from "./markdown.ts";
import { besideBar } from "./rows.ts";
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

/** A command's output is folded to this many of its last rows. */
const OUTPUT_ROWS = 10;
const MAX_ROW_LENGTH = 300;
const BYTES_PER_TOKEN = 4;

const BOXES = {
  waiting: dim("[ ]"),
  running: yellow("[>]"),
  done: green("[✓]"),
  failed: red("[✗]"),
};

/** Prints a turn's calls, notices and commands' output, and redraws the rows that say what goes on. */
export class Progress {
  #checklist: string[] = [];
  /** The call that is running, if one is. */
  #call = "";
  #output = new TerminalText(0);
  #draft = "";
  #drawn = "";
  #heardAt = performance.now();
  readonly #timer = canRedraw(Deno.stderr) ? setInterval(() => this.#draw(), FRAME_MS) : undefined;

  constructor(readonly model?: ModelClient, readonly typeAhead?: TypeAhead) {}

  /** Returns the turn's end, and the last request's usage. */
  async follow(
    events: AsyncIterable<TurnEvent>,
  ): Promise<TurnEnd & { lastUsage?: Usage } | undefined> {
    let lastUsage: Usage | undefined;
    for await (const event of events) {
      if (event.type === "notice" && event.isWarning) warn(event.message);
      else if (event.type === "notice") note(yellow(event.message));
      else if (event.type === "tool_end") this.#endCall(event);
      else if (event.type === "check") this.endCommand(event);
      else if (event.type === "usage") lastUsage = event.usage;
      else if (event.type === "done") {
        const { tasks = [] } = event.result;
        if (tasks.length > 0) note(`${tasks.map(renderTask).join("\n")}\n`);
        return { ...event, lastUsage };
      }
      this.add(event);
    }
  }

  add(event: AgentEvent): void {
    this.#heardAt = performance.now();
    if (event.type === "tasks") this.#checklist = event.tasks.map(renderTask);
    if (event.type !== "notice") this.#call = event.type === "tool_start" ? renderCall(event) : "";
    this.#draft = event.type === "answer_delta"
      ? (this.#draft + event.text).slice(-MAX_DRAFT_LENGTH)
      : "";
    this.#drawn = "";
    if (!this.#draft) this.#draw();
  }

  readonly onOutput = (text: string): void => this.#output.add(text);

  /** The user sees how a command ended, whatever the model goes on to say of it. */
  endCommand({ command, passed, outcome }: Omit<Check, "output">, rows = OUTPUT_ROWS): void {
    const ending = (passed ? green : red)(`  ended with ${outcome}`);
    note([dim(`→ ${command}`), ...this.#outputRows(rows), ending].join("\n"));
    this.#output = new TerminalText(0);
  }

  #endCall(event: CallSummary & ToolResult): void {
    const { name, arguments: { command }, text, error } = event;
    const firstLine = clip((error ?? text).split("\n")[0], 200);
    if (name !== "run_command" || error) {
      return note(renderCall(event) + (error ? ` ${red(firstLine)}` : ""));
    }
    const outcome = text.match(/^The command ended with (.*)\.$/m)?.[1] ?? firstLine;
    this.endCommand({ command: `${command}`, passed: outcome === "exit code 0", outcome });
  }

  /** Shows a program's output beside a bar, so that it cannot be mistaken for a diff or a prompt. */
  #outputRows(most: number): string[] {
    const { rows, above } = this.#output.lastRows(most);
    const lines = rows.map((row) => besideBar(" ", clip(row, MAX_ROW_LENGTH), Deno.stderr));
    // A wrapped line takes several rows, so fewer lines fit.
    while (lines.length > 1 && lines.flat().length > most) lines.shift();
    const earlier = above + rows.length - lines.length;
    const folded = earlier > 0 ? [dim(`  ┆ ${count(earlier, "earlier line")}`)] : [];
    return [...folded, ...lines.flat()];
  }

  #draw(): void {
    if (this.#timer === undefined) return;
    if (isHeld) this.#heardAt = performance.now(); // The user's time at a prompt is no wait.
    const draft = this.#draft;
    const silence = performance.now() - this.#heardAt;
    const waited = silence < SILENCE_MS
      ? ""
      : dim(` ${Math.floor(silence / 1000)} s. Ctrl-C stops it.`);
    const status = [
      (this.#call || dim(this.#activity())) + waited,
      ...this.#outputRows(OUTPUT_ROWS),
    ];
    const typed = this.typeAhead?.rows ?? [];
    if (this.#drawn === draft + status + typed) return;
    this.#drawn = draft + status + typed;
    const rows = draft ? [renderMarkdown(draft, [], screenSize().columns)] : [];
    showLive([...this.#checklist, ...rows, ...draft && !waited ? [] : status, ...typed]);
  }

  /** A server sends nothing until the model has read the whole prompt, which on a CPU may take minutes. */
  #activity(): string {
    const bytes = this.model?.replies.unansweredBytes;
    if (!bytes) return "Thinking…";
    return `The model is reading the prompt, about ${
      Math.ceil(bytes / BYTES_PER_TOKEN / 100) * 100
    } tokens…`;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    // A command that was interrupted leaves what it had printed.
    for (const row of this.#outputRows(OUTPUT_ROWS)) note(row);
    showLive([]);
  }
}

function renderCall({ name, arguments: args }: CallSummary): string {
  // The diff shows the text of an edit.
  const { old: _old, new: _new, content: _content, ...rest } = args;
  const values = Object.values(rest).map((value) => clip(JSON.stringify(value), 60));
  return dim(`→ ${clip([name, ...values].join(" "), 200)}`);
}

function renderTask({ title, status }: Task): string {
  return `${BOXES[status]} ${title}`;
}
