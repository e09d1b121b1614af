/** How excerpts and answers look in a terminal. */
import { type Excerpt, numberedLines } from "../rag/excerpt.ts";
import { Matcher } from "../rag/matcher.ts";
import { parseQuery } from "../rag/query.ts";
import { WORD } from "../rag/words.ts";
import { citationOf } from "../tools/format.ts";
import { bold, cyan, dim, green, red, yellow } from "./terminal.ts";

/** Numbered lines under a clickable `path:line`, with the words that match `query` highlighted. */
export function renderExcerpts(excerpts: Excerpt[], query: string): string {
  const matcher = new Matcher(parseQuery(query));
  const highlight = (word: string): string => matcher.match(word).exact ? bold(yellow(word)) : word;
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

/** Rows of two columns. */
export function renderPairs(pairs: string[][]): string {
  const width = Math.max(...pairs.map(([name]) => name.length));
  return pairs.map(([name, value]) => `${dim(name.padEnd(width))}  ${value}`).join("\n");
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
