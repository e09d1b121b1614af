/** How a finished turn looks in a terminal. */
import { CAUSES, isVerified, type Reference } from "../agent/citations.ts";
import type { Check } from "../agent/events.ts";
import type { TurnResult } from "../agent/result.ts";
import type { Hit } from "../rag.ts";
import { citationOf, formatExcerpt } from "../tools/format.ts";
import { changedPaths, type Patch } from "../tools/patch.ts";
import { count } from "../workspace/text.ts";
import { renderDiff, renderExcerpts, renderToolText } from "./render.ts";
import { cyan, green, red, yellow } from "./terminal.ts";

const STATUS = {
  verified: { mark: "✓", colour: green },
  unread: { mark: "?", colour: yellow },
  missing: { mark: "✗", colour: red },
};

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

export function renderSources(references: Reference[]): string {
  return references.map((reference) => {
    const { mark, colour } = STATUS[reference.status];
    const meaning = isVerified(reference)
      ? ""
      : ` ${reference.status}: ${CAUSES[reference.status]}`;
    return `${colour(mark)} ${cyan(citationOf(reference))}${colour(meaning)}`;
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
  const places = references.flatMap(({ spans, status }) => spans.map((span) => ({ span, status })));
  let [marked, done] = ["", 0];
  for (const { span: [start, end], status } of places.sort((a, b) => a.span[0] - b.span[0])) {
    if (start < done) continue;
    // The flag goes after whatever closes a link or a code span.
    const cited = answer.slice(start, end) + answer.slice(end, end + 3).match(/^[`*)]*/)![0];
    marked += answer.slice(done, start);
    marked += status === "verified" ? cyan(cited) : STATUS[status].colour(`${cited} [${status}]`);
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
