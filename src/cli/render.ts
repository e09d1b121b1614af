/** How results look in a terminal: answers, excerpts and diffs. */
import { UNCITED } from "../citations/references.ts";
import type { TurnEnd } from "../conversation/conversation.ts";
import { type TurnResult, UNCHANGED } from "../conversation/result.ts";
import { parseQuery } from "../rag/query.ts";
import { termsOf, WORD } from "../rag/terms.ts";
import { citationOf, type Excerpt, numberedLines } from "../system/excerpts.ts";
import { count } from "../system/text.ts";
import type { Check } from "../tools/commands.ts";
import { changedPaths, type Patch } from "../tools/diff.ts";
import { keyboard } from "./keyboard.ts";
import { renderMarkdown } from "./markdown.ts";
import { bold, canRedraw, cyan, dim, green, red, screenSize, yellow } from "./terminal.ts";
import { renderBriefly, withMarks } from "./verdicts.ts";

const VERBS = { edit: "Changed", move: "Moved to", delete: "Deleted" };

/** `root` is the repository's folder, which citations link into. */
export function renderResult(
  { result, evidence }: TurnEnd,
  question: string,
  root: string,
): string {
  const { answer, references, patches, check, warnings, failed_edits } = result;
  if (evidence) {
    const notes = evidence.notes.map(renderToolText);
    return [renderExcerpts(evidence.excerpts, question), ...notes].filter(Boolean).join("\n\n");
  }
  return [
    // A terminal has just shown this warning. A pipe gets no warnings, and must not miss this one.
    warnings.includes(UNCHANGED) && !Deno.stdout.isTerminal() && UNCHANGED,
    canRedraw(Deno.stdout)
      ? renderMarkdown(answer, references, screenSize().columns, root)
      : withMarks(answer, references),
    warnings.includes(UNCITED) && references.length === 0 && yellow(UNCITED),
    renderBriefly(references, root),
    ...renderPatches(patches),
    check && renderCheck(check),
    failed_edits?.map((failure) => red(`✗ ${failure}`)).join("\n"),
  ].filter(Boolean).join("\n\n");
}

export function renderCost({ steps, usage }: TurnResult): string {
  const tokens = `${usage.prompt_tokens} tokens in, ${usage.completion_tokens} out`;
  return `${count(steps, "step")}, ${usage.total_tokens > 0 ? tokens : "token use not reported"}`;
}

/** What was written was shown when it was approved, so it is only named. */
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

/** Rows of two columns. */
export function renderPairs(pairs: string[][]): string {
  const width = Math.max(...pairs.map(([name]) => name.length));
  return pairs.map(([name, value]) => `${dim(name.padEnd(width))}  ${value}`).join("\n");
}
