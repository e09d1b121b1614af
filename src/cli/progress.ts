/** Puts the parts together for one command, and shows a turn's progress and totals. */
import type { Invocation, Terminal } from "../../extra.ts";
import { hyperlink, screenSize, showLive } from "../../extras/shared/screen.ts";
import type { Reference } from "../citations/references.ts";
import type { TurnEvent } from "../conversation/conversation.ts";
import type { Usage } from "../model/messages.ts";
import { env } from "../system/permissions.ts";
import { editLine } from "./line_editor.ts";
import { renderMarkdown } from "./markdown.ts";
import { completions, History } from "./recall.ts";
import { renderCall, renderTask } from "./render.ts";
import { dim } from "./terminal.ts";

const FRAME_MS = 100;
const SILENCE_MS = 1000;
/** A screenful of the draft is all that can be shown. */
const MAX_DRAFT_LENGTH = 20_000;

export function terminalFor({ workspace, chat }: Invocation): Terminal {
  let history: History | undefined;
  let isAsking = false;
  let heardAt = 0;
  let lastRequest: (Usage & { cached_tokens?: number }) | undefined;

  const ask: Terminal["editLine"] = async (prompt, signal, commands) => {
    isAsking = true;
    try {
      if (!commands) return await editLine(prompt, signal);
      history ??= new History(workspace.store);
      const complete = (before: string): string[] => completions(before, commands, workspace);
      const line = await editLine(prompt, signal, history.lines, complete);
      if (line?.trim()) history.add(chat.model?.hideKey(line) ?? line);
      return line;
    } finally {
      isAsking = false;
      heardAt = performance.now();
    }
  };

  async function* watch(events: AsyncIterable<TurnEvent>): AsyncGenerator<TurnEvent> {
    let checklist: string[] = [];
    let activity = dim("Thinking…");
    let draft = "";
    let shown = "";
    const draw = (): void => {
      if (isAsking) return;
      const silence = performance.now() - heardAt;
      const waited = silence < SILENCE_MS ? "" : dim(` ${Math.floor(silence / 1000)} s`);
      if (shown === activity + draft + waited) return;
      shown = activity + draft + waited;
      const rows = draft ? [renderMarkdown(draft, [], screenSize().columns)] : [];
      showLive([...checklist, ...rows, ...draft && !waited ? [] : [activity + waited]]);
    };
    lastRequest = undefined;
    heardAt = performance.now();
    const timer = setInterval(draw, FRAME_MS);
    try {
      for await (const event of events) {
        yield event;
        heardAt = performance.now();
        if (event.type === "usage") lastRequest = event.usage;
        if (event.type === "tasks") checklist = event.tasks.map(renderTask);
        activity = event.type === "tool_start" ? renderCall(event) : dim("Thinking…");
        draft = event.type === "answer_delta" ? (draft + event.text).slice(-MAX_DRAFT_LENGTH) : "";
        shown = "";
        if (!draft) draw();
      }
    } finally {
      clearInterval(timer);
      showLive([]);
    }
  }

  function renderTotals(): string {
    if (!lastRequest?.prompt_tokens || !chat.model) return "";
    const { prompt_tokens, cached_tokens } = lastRequest;
    const turns = chat.conversation?.turns ?? [];
    const total = turns.reduce((sum, { result }) => sum + (result?.usage?.total_tokens ?? 0), 0);
    const share = Math.round(100 * prompt_tokens / chat.model.endpoint.context_tokens);
    const cached = cached_tokens ? ` (${cached_tokens} cached)` : "";
    return ` · conversation ${total} · window ${share}% full${cached}`;
  }

  /** A terminal with no links ignores their codes, except for the Linux console. */
  function link(text: string, { path, start_line, status }: Reference): string {
    if (status === "missing" || env("TERM") === "linux") return text;
    const names = `${workspace.root}/${path}`.toWellFormed().split("/").filter(Boolean);
    return hyperlink(text, `file:///${names.map(encodeURIComponent).join("/")}#${+start_line}`);
  }

  const renderAnswer: Terminal["renderAnswer"] = (answer, references) =>
    renderMarkdown(answer, references, screenSize().columns, link);
  return {
    ...Deno.stderr.isTerminal() && { editLine: ask, watch, renderTotals },
    ...Deno.stdout.isTerminal() && { renderAnswer, link },
  };
}
