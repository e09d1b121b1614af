/** Shows one turn in the terminal: a live trace and draft on standard error, then the result. */
import { CAUSES, isVerified, type Reference } from "../agent/citations.ts";
import type { TurnEvent, TurnResult } from "../agent/conversation.ts";
import type { CallSummary } from "../agent/events.ts";
import type { Hit } from "../rag.ts";
import { citationOf } from "../tools/format.ts";
import { clip, count } from "../workspace/text.ts";
import type { Invocation } from "./invocation.ts";
import { renderExcerpts } from "./render.ts";
import { cyan, dim, green, note, red, screenSize, showLive, warn, yellow } from "./terminal.ts";

const STATUS = {
  verified: { mark: "✓", colour: green },
  unread: { mark: "?", colour: yellow },
  missing: { mark: "✗", colour: red },
};

/** Runs a turn until it ends or the user presses Ctrl-C, and then there is no result. */
export async function showTurn(
  invocation: Invocation,
  question: string,
  start: (signal: AbortSignal) => AsyncIterable<TurnEvent>,
): Promise<TurnResult | undefined> {
  // Indexing never yields to a listener, so it runs while Ctrl-C still ends the process.
  invocation.index.refresh();
  const turn = new AbortController();
  const interrupt = (): void => turn.abort();
  Deno.addSignalListener("SIGINT", interrupt);
  try {
    const result = await follow(start(turn.signal));
    invocation.output(result, () => render(result, question));
    if (result.mode === "model" && !invocation.flags.json) note(dim(cost(result)));
    return result;
  } catch (error) {
    if (!turn.signal.aborted) throw error;
    warn("Interrupted.");
  } finally {
    Deno.removeSignalListener("SIGINT", interrupt);
  }
}

async function follow(events: AsyncIterable<TurnEvent>): Promise<TurnResult> {
  let draft = "";
  let result: TurnResult | undefined;
  for await (const event of events) {
    if (event.type === "done") result = event.result;
    else if (event.type === "notice") warn(event.message);
    else if (event.type === "tool_end") note(renderCall(event, event.error));
    // A screenful of the draft is all that can be shown.
    draft = event.type === "answer_delta" ? (draft + event.text).slice(-20_000) : "";
    if (event.type === "tool_start") showLive([renderCall(event)]);
    else showLive(draft ? wrapped(draft) : [dim("Thinking…")]);
  }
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

function render({ mode, answer, references }: TurnResult, question: string): string {
  if (mode === "evidence") return renderExcerpts(references as Hit[], question) || answer;
  if (references.length === 0) return `${answer}\n\n${yellow("This answer cites no code.")}`;
  return `${withMarks(answer, references)}\n\n${renderSources(references)}`;
}

export function renderSources(references: Reference[]): string {
  return references.map((reference) => {
    const { mark, colour } = STATUS[reference.status];
    const meaning = isVerified(reference)
      ? ""
      : ` ${reference.status}: ${CAUSES[reference.status]}`;
    return `${colour(mark)} ${cyan(citationOf(reference))}${colour(meaning)}`;
  }).join("\n");
}

/** Colours each citation, and flags in place those that failed the check. */
function withMarks(answer: string, references: Reference[]): string {
  const places = references.flatMap(({ spans, status }) => spans.map((span) => ({ span, status })));
  let [marked, done] = ["", 0];
  for (const { span: [start, end], status } of places.sort((a, b) => a.span[0] - b.span[0])) {
    if (start < done) continue;
    // The flag goes after whatever closes a link or a code span.
    const closing = answer.slice(end, end + 3).match(/^[`*)]*/)![0];
    const cited = answer.slice(start, end) + closing;
    marked += answer.slice(done, start);
    marked += status === "verified" ? cyan(cited) : STATUS[status].colour(`${cited} [${status}]`);
    done = end + closing.length;
  }
  return marked + answer.slice(done);
}

function cost({ steps, usage }: TurnResult): string {
  const tokens = `${usage.prompt_tokens} tokens in, ${usage.completion_tokens} out`;
  return `${count(steps, "step")}, ${usage.total_tokens > 0 ? tokens : "token use not reported"}`;
}
