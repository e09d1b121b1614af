/** How results look in a terminal: answers, excerpts and diffs. */
import type { RankedExcerpts } from "../agent/events.ts";
import { UNCITED } from "../citations/references.ts";
import type { TurnEnd } from "../conversation/conversation.ts";
import { type TurnResult, UNCHANGED } from "../conversation/result.ts";
import type { Excerpt } from "../system/excerpts.ts";
import { count } from "../system/text.ts";
import type { Check } from "../tools/commands.ts";
import { changedPaths, type Patch } from "../tools/diff.ts";
import { fitToScreen, renderExcerpts } from "./excerpts.ts";
import { keyboard } from "./keyboard.ts";
import { renderMarkdown } from "./markdown.ts";
import { wrapLine } from "./rows.ts";
import { bold, canRedraw, cyan, dim, green, red, screenSize, yellow } from "./terminal.ts";
import { renderBriefly, renderLegend, withMarks } from "./verdicts.ts";

const VERBS = { edit: "Changed", move: "Moved to", delete: "Deleted" };

export interface ResultOptions {
  question: string;
  /** The repository's folder, which citations link into. */
  root: string;
  /** How to get the excerpts that do not fit on the screen. Without it, all are shown. */
  howToSeeAll?: string;
  /** The marks that were explained under earlier answers. */
  explained: Set<string>;
}

export function renderResult(
  { result, evidence }: TurnEnd,
  { question, root, howToSeeAll, explained }: ResultOptions,
): string {
  const { answer, references, patches, check, warnings, failed_edits } = result;
  if (evidence) return renderWithoutModel(evidence, question, howToSeeAll);
  return [
    // A terminal has just shown this warning. A pipe gets no warnings, and must not miss this one.
    warnings.includes(UNCHANGED) && !Deno.stdout.isTerminal() && UNCHANGED,
    canRedraw(Deno.stdout)
      ? renderMarkdown(answer, references, screenSize().columns, root)
      : withMarks(answer, references),
    warnings.includes(UNCITED) && references.length === 0 && yellow(UNCITED),
    renderBriefly(references, root),
    renderLegend(references, explained),
    ...renderPatches(patches),
    check && renderCheck(check),
    failed_edits?.map((failure) => red(`✗ ${failure}`)).join("\n"),
  ].filter(Boolean).join("\n\n");
}

export function renderCost({ steps, usage }: TurnResult): string {
  const tokens = `${usage.prompt_tokens} tokens in, ${usage.completion_tokens} out`;
  return `${count(steps, "step")}, ${usage.total_tokens > 0 ? tokens : "token use not reported"}`;
}

/** Shows the diffs that were not applied. An applied one is only named, since the user saw it at the prompt. */
function renderPatches(patches: Patch[]): string[] {
  const changed = changedPaths(patches);
  // What was declined or proposed for a file that then changed no longer applies.
  const open = patches.filter(({ path }) => !changed.has(path));
  // A user who declined a diff has just seen it. A pipe has not.
  const wasSeen = ({ is_declined }: Patch): boolean =>
    Boolean(is_declined && keyboard && Deno.stdout.isTerminal());
  const declined = [...new Set(open.filter(wasSeen).map(({ path }) => path))];
  const diffs = [...new Set(open.filter((one) => !wasSeen(one)).map(({ diff }) => diff))].map(
    renderDiff,
  );
  const done = [...Map.groupBy(patches.filter(({ applied }) => applied), ({ kind }) => VERBS[kind])]
    .map(
      ([verb, group]) => `${verb} ${[...changedPaths(group)].join(", ")}.`,
    );
  return [
    diffs.length > 0 ? `${yellow("Not applied:")}\n${diffs.join("\n")}` : "",
    declined.length > 0 ? yellow(`Not applied: ${declined.join(", ")}.`) : "",
    done.length > 0 ? `${done.join(" ")} To put that back: ibid undo` : "",
  ];
}

function renderCheck({ command, passed, outcome, output }: Check): string {
  if (passed) return green(`✓ The check passed: ${command}`);
  // A terminal has just shown the output, while the check ran.
  return `${Deno.stdout.isTerminal() ? "" : output}\n${
    red(`✗ The check failed (${outcome}): ${command}`)
  }`.trimStart();
}

/** With no model, the answer is excerpts. An overview's notes follow the lines that say what the project is. */
function renderWithoutModel(
  { excerpts, notes, given, isOverview }: RankedExcerpts,
  question: string,
  howToSeeAll?: string,
): string {
  const render = (shown: Excerpt[]): string => {
    const isAboveNotes = ({ path }: Excerpt): boolean =>
      !isOverview || (path === shown[0].path && /readme/i.test(path));
    const { above = [], below = [] } = Object.groupBy(
      shown,
      (one) => isAboveNotes(one) ? "above" : "below",
    );
    const query = isOverview ? "" : question;
    return [
      renderExcerpts(above, query),
      ...notes.map(isOverview ? renderLayout : renderToolText),
      renderExcerpts(below, query),
    ].filter(Boolean).join("\n\n");
  };
  return fitToScreen(excerpts, render, howToSeeAll, given + 1);
}

/** An overview's lists, such as `Folders: docs/, src/`. A terminal gets them wrapped and indented. */
function renderLayout(text: string): string {
  if (!canRedraw(Deno.stdout)) return text;
  return text.split("\n").map((list) =>
    wrapLine(list, screenSize().columns - 2).join("\n  ").replace(/^.+?:(?= )/, bold)
  ).join("\n");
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
  // The file's names are bold, as in `git diff`, so that they do not look like a change.
  const firstHunk = diff.indexOf("\n@@");
  return diff.replace(/\n$/, "").replace(
    rows,
    (row, at) => at < firstHunk ? bold(row) : styles[row[0]]?.(row) ?? row,
  );
}

/** Rows of two columns. */
export function renderPairs(pairs: string[][]): string {
  const width = Math.max(...pairs.map(([name]) => name.length));
  return pairs.map(([name, value]) => `${dim(name.padEnd(width))}  ${value}`).join("\n");
}
