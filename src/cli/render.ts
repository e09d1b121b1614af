/** How answers, excerpts, diffs and a running turn look in a terminal. */
import type { Terminal } from "../../extra.ts";
import type { CallSummary, Check, Task } from "../agent/events.ts";
import { faultOf, isFaulty, type Reference } from "../citations/references.ts";
import type { TurnEvent } from "../conversation/conversation.ts";
import { changedPaths, type Patch, type TurnResult } from "../conversation/result.ts";
import type { Hit } from "../rag/hits.ts";
import { parseQuery } from "../rag/query.ts";
import { termsOf, WORD } from "../rag/terms.ts";
import { citationOf, type Excerpt, formatExcerpt, numberedLines } from "../system/excerpts.ts";
import { clip, count } from "../system/text.ts";
import { bold, cyan, dim, green, note, red, showWarning, yellow } from "./terminal.ts";

const MAX_QUOTE_LENGTH = 160;
const UNCHECKED = " unchecked: the lines exist, and ibid cannot tell if they bear out the claim";

/** The mark of each verdict under the answer, and its colour there and in the answer. */
const VERDICTS = {
  supported: { mark: "✓", colour: green },
  unchecked: { mark: "·", colour: dim },
  unsupported: { mark: "✗", colour: red },
  unread: { mark: "?", colour: yellow },
  missing: { mark: "✗", colour: red },
};

function verdictOf({ status, support }: Reference): keyof typeof VERDICTS {
  return status === "unread" || status === "missing" ? status : support;
}

export function renderResult(result: TurnResult, question: string, terminal: Terminal): string {
  const { renderAnswer = withMarks } = terminal;
  const { answer, references, patches, check } = result;
  const isUnfounded = references.length + patches.length === 0;
  if (result.mode === "evidence") return renderEvidence(answer, references as Hit[], question);
  return [
    renderAnswer(answer, references),
    isUnfounded ? yellow("This answer cites no code.") : renderSources(references, terminal),
    ...renderPatches(patches),
    check && renderCheck(check),
  ].filter(Boolean).join("\n\n");
}

/** Each reference with its verdict, and under it the lines that show its claim. */
export function renderSources(references: Reference[], { link }: Terminal = {}): string {
  return references.flatMap((reference) => {
    const verdict = verdictOf(reference);
    const { mark, colour } = VERDICTS[verdict];
    const fault = isFaulty(reference) ? colour(` ${verdict}: ${faultOf(reference)}`) : "";
    const remark = verdict === "unchecked" ? dim(UNCHECKED) : fault;
    const isFound = reference.origin === "ibid" && reference.found.length > 0;
    const origin = isFound ? dim(" found by ibid") : "";
    const quotes = reference.quotes.map(({ line, text }) => {
      return dim(`  ${String(line).padStart(4)} │ ${clip(text.trim(), MAX_QUOTE_LENGTH)}`);
    });
    const cited = cyan(citationOf(reference));
    return [`${colour(mark)} ${link?.(cited, reference) ?? cited}${origin}${remark}`, ...quotes];
  }).join("\n");
}

export function renderCost({ steps, usage }: TurnResult): string {
  const tokens = `${usage.prompt_tokens} tokens in, ${usage.completion_tokens} out`;
  return `${count(steps, "step")}, ${usage.total_tokens > 0 ? tokens : "token use not reported"}`;
}

/** The answer is the excerpts as plain text, and then anything else, such as a map. */
function renderEvidence(answer: string, references: Hit[], question: string): string {
  // A header is a reference of its own, and is shown with its excerpt.
  const hits: Hit[] = [];
  let rest = answer;
  for (const hit of references) {
    if (!rest.startsWith(formatExcerpt(hit))) break;
    rest = rest.slice(formatExcerpt(hit).length).trimStart();
    hits.push(hit);
  }
  return [renderExcerpts(hits, question), renderToolText(rest)].filter(Boolean).join("\n\n");
}

export function colourOf(reference: Reference): (text: string) => string {
  return isFaulty(reference) ? VERDICTS[verdictOf(reference)].colour : cyan;
}

export function flagOf(reference: Reference): string {
  return isFaulty(reference) ? ` [${verdictOf(reference)}]` : "";
}

/** Colours each citation, and flags in place those that failed the check. */
function withMarks(answer: string, references: Reference[]): string {
  const places = references.flatMap((one) => one.spans.map((span) => ({ span, one })));
  let marked = "";
  let done = 0;
  for (const { span: [start, end], one } of places.sort((a, b) => a.span[0] - b.span[0])) {
    if (start < done) continue;
    // The flag goes after whatever closes a link or a code span.
    const cited = answer.slice(start, end) + answer.slice(end, end + 3).replace(/[^`*)].*/s, "");
    marked += answer.slice(done, start) + colourOf(one)(cited + flagOf(one));
    done = start + cited.length;
  }
  return marked + answer.slice(done);
}

/** What was written was shown when it was approved, so it is only named. */
function renderPatches(patches: Patch[]): string[] {
  const changed = changedPaths(patches);
  // What was declined or proposed for a file that then changed no longer applies.
  const open = patches.filter(({ path }) => !changed.has(path));
  const diffs = [...new Set(open.map(({ diff }) => diff))].map(renderDiff);
  const done = [...Map.groupBy(patches.filter(({ applied }) => applied), verbOf)].map(
    ([verb, group]) => `${verb} ${[...changedPaths(group)].join(", ")}.`,
  );
  return [
    diffs.length > 0 ? `${yellow("Not applied:")}\n${diffs.join("\n")}` : "",
    done.length > 0 ? `${done.join(" ")} To put that back: ibid undo` : "",
  ];
}

function verbOf({ diff }: Patch): string {
  if (/^rename from /m.test(diff)) return "Moved to";
  const isDeletion = /^\+\+\+ \/dev\/null|^deleted file |\/dev\/null differ$/m.test(diff);
  return isDeletion ? "Deleted" : "Changed";
}

function renderCheck({ command, passed, outcome, output }: Check): string {
  if (passed) return green(`✓ The check passed: ${command}`);
  return `${output}\n${red(`✗ The check failed (${outcome}): ${command}`)}`.trimStart();
}

/** Numbered lines under a clickable `path:line`, with the words that match `query` highlighted. */
export function renderExcerpts(excerpts: Excerpt[], query: string): string {
  const { terms } = parseQuery(query);
  const highlight = (word: string): string =>
    termsOf(word).some((term) => terms.has(term)) ? bold(yellow(word)) : word;
  return excerpts.map((excerpt) => {
    const width = String(excerpt.end_line).length + 2;
    const lines = numberedLines(excerpt).map(({ line, text }) => {
      // A broken bar marks a header, after which lines are skipped.
      const bar = line < excerpt.start_line - 1 ? "┆" : "│";
      return `${dim(`${String(line).padStart(width)} ${bar}`)} ${text.replace(WORD, highlight)}`
        .trimEnd();
    });
    return [bold(cyan(citationOf(excerpt))), ...lines].join("\n");
  }).join("\n\n");
}

/** Colours what a tool would tell a model: its paths, line numbers and notes. */
export function renderToolText(text: string): string {
  return text.split("\n").map((row) => {
    if (/^\d+\|/.test(row)) return row.replace(/^\d+\|/, dim);
    if (/^ *\[.*\]$/.test(row)) return dim(row);
    return row.replace(/^.+?:(\d+(-\d+)?(?=:|$)|$)/, cyan);
  }).join("\n");
}

/** The colours come off in a pipe, which leaves a diff that `git apply` takes. */
export function renderDiff(diff: string): string {
  const styles: Record<string, (row: string) => string> = { "+": green, "-": red, "@": cyan };
  const rows = /(?<=^|\n)[^\n]+?(?=\r?\n|\r?$)/g;
  return diff.replace(/\n$/, "").replace(rows, (row) => styles[row[0]]?.(row) ?? row);
}

const BOXES = {
  waiting: dim("[ ]"),
  running: yellow("[>]"),
  done: green("[✓]"),
  failed: red("[✗]"),
};

/** Shows a turn while it runs, on standard error: its calls and notices, and then its checklist. */
export async function follow(events: AsyncIterable<TurnEvent>): Promise<TurnResult> {
  for await (const event of events) {
    if (event.type === "notice" && event.isWarning) showWarning(event.message);
    else if (event.type === "notice") note(yellow(event.message));
    else if (event.type === "tool_end") note(renderCall(event, event.error));
    else if (event.type === "check") note(dim(`→ ${event.command}: ${event.outcome}`));
    else if (event.type === "done") {
      const { tasks = [] } = event.result;
      if (tasks.length > 0) note(`${tasks.map(renderTask).join("\n")}\n`);
      return event.result;
    }
  }
  throw new Error("The turn ended with no result.");
}

export function renderCall({ name, arguments: args }: CallSummary, error?: string | null): string {
  const values = Object.values(args).map((value) => clip(JSON.stringify(value), 60));
  const call = dim(`→ ${clip([name, ...values].join(" "), 200)}`);
  return error ? `${call} ${red(clip(error.split("\n")[0], 200))}` : call;
}

export function renderTask({ title, status }: Task): string {
  return `${BOXES[status]} ${title}`;
}
