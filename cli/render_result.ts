/** How a finished turn looks in a terminal. */
import { faultOf, isFaulty, type Reference } from "../agent/citations.ts";
import type { Check } from "../agent/events.ts";
import type { TurnResult } from "../agent/result.ts";
import type { Hit } from "../rag.ts";
import { citationOf, formatExcerpt } from "../tools/format.ts";
import { changedPaths, type Patch } from "../tools/patch.ts";
import { clip, count } from "../workspace/text.ts";
import { renderDiff, renderExcerpts, renderToolText } from "./render.ts";
import { cyan, dim, green, red, yellow } from "./terminal.ts";

const MAX_QUOTE_LENGTH = 160;

/** How each verdict is marked, under the answer and in it. */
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

export function renderResult(result: TurnResult, question: string): string {
  const { answer, references, patches, check } = result;
  const isUnfounded = references.length + patches.length === 0;
  const parts = result.mode === "evidence"
    ? renderEvidence(answer, references as Hit[], question)
    : [
      withMarks(answer, references),
      isUnfounded ? yellow("This answer cites no code.") : renderSources(references),
      ...renderPatches(patches),
      check && renderCheck(check),
    ];
  return parts.filter(Boolean).join("\n\n");
}

/** Each reference with its verdict, and under it the lines that show its claim. */
export function renderSources(references: Reference[]): string {
  return references.flatMap((reference) => {
    const verdict = verdictOf(reference);
    const { mark, colour } = VERDICTS[verdict];
    const remark = isFaulty(reference) ? colour(` ${verdict}: ${faultOf(reference)}`) : dim(
      verdict === "unchecked"
        ? " unchecked: the claim has no name, number or quote to look for"
        : "",
    );
    const origin = reference.origin === "ibid" && reference.found.length > 0
      ? dim(" found by ibid")
      : "";
    const quotes = reference.quotes.map(({ line, text }) => {
      return dim(`  ${String(line).padStart(4)} │ ${clip(text.trim(), MAX_QUOTE_LENGTH)}`);
    });
    return [`${colour(mark)} ${cyan(citationOf(reference))}${origin}${remark}`, ...quotes];
  }).join("\n");
}

export function renderCost({ steps, usage }: TurnResult): string {
  const tokens = `${usage.prompt_tokens} tokens in, ${usage.completion_tokens} out`;
  return `${count(steps, "step")}, ${usage.total_tokens > 0 ? tokens : "token use not reported"}`;
}

/** The answer is the excerpts as plain text, and then anything else, such as a map. */
function renderEvidence(answer: string, references: Hit[], question: string): string[] {
  // A header is a reference of its own, and is shown with its excerpt.
  const hits: Hit[] = [];
  let rest = answer;
  for (const hit of references) {
    if (!rest.startsWith(formatExcerpt(hit))) break;
    rest = rest.slice(formatExcerpt(hit).length).trimStart();
    hits.push(hit);
  }
  return [renderExcerpts(hits, question), renderToolText(rest)];
}

/** Colours each citation, and flags in place those that failed the check. */
function withMarks(answer: string, references: Reference[]): string {
  const places = references.flatMap((one) => one.spans.map((span) => ({ span, one })));
  let [marked, done] = ["", 0];
  for (const { span: [start, end], one } of places.sort((a, b) => a.span[0] - b.span[0])) {
    if (start < done) continue;
    // The flag goes after whatever closes a link or a code span.
    const cited = answer.slice(start, end) + answer.slice(end, end + 3).match(/^[`*)]*/)![0];
    marked += answer.slice(done, start);
    marked += isFaulty(one)
      ? VERDICTS[verdictOf(one)].colour(`${cited} [${verdictOf(one)}]`)
      : cyan(cited);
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
  return [
    diffs.length > 0 ? `${yellow("Not applied:")}\n${diffs.join("\n")}` : "",
    changed.size > 0 ? `Changed ${[...changed].join(", ")}. To put that back: ibid undo` : "",
  ];
}

function renderCheck({ command, passed, outcome, output }: Check): string {
  if (passed) return green(`✓ The check passed: ${command}`);
  return `${output}\n${red(`✗ The check failed (${outcome}): ${command}`)}`.trimStart();
}
