/** How excerpts look in a terminal: one heading for each file, and as many as fit on the screen. */
import { matchedWords } from "../rag/highlight.ts";
import { WORD } from "../rag/terms.ts";
import { type Excerpt, numberedLines } from "../system/excerpts.ts";
import { count } from "../system/text.ts";
import { besideBar, visible, widthOf } from "./rows.ts";
import { bold, cyan, dim, screenSize, yellow } from "./terminal.ts";

/** The rows that are left for the command above, and for the notes and the prompt below. */
const SPARE_ROWS = 7;

/** Each file's lines in order, under a heading that cites them. The words of `query` are highlighted. */
export function renderExcerpts(excerpts: Excerpt[], query: string): string {
  const matched = new Set(matchedWords(excerpts, query));
  const highlight = (text: string): string =>
    text.replace(WORD, (word) => matched.has(word) ? bold(yellow(word)) : word);
  return [...Map.groupBy(excerpts, ({ path }) => path)].map(([path, ofFile]) => {
    const texts = new Map(ofFile.flatMap(numberedLines).map(({ line, text }) => [line, text]));
    const lines = [...texts.keys()].sort((a, b) => a - b);
    const width = String(lines.at(-1)).length + 2;
    const rows = lines.flatMap((line, at) => {
      const gap = at > 0 && !texts.has(line - 1) ? [dim(`${"…".padStart(width)} ┆`)] : [];
      const label = String(line).padStart(width);
      return [...gap, ...besideBar(label, texts.get(line)!, Deno.stdout, highlight)];
    });
    return [bold(cyan(`${path}:${rangesOf(ofFile)}`)), ...rows].join("\n");
  }).join("\n\n");
}

/** Such as `3-9,20`. Excerpts that touch are one range. */
function rangesOf(excerpts: Excerpt[]): string {
  const ranges: [number, number][] = [];
  for (const { start_line, end_line } of excerpts.toSorted((a, b) => a.start_line - b.start_line)) {
    const last = ranges.at(-1);
    if (last && start_line <= last[1] + 1) last[1] = Math.max(last[1], end_line);
    else ranges.push([start_line, end_line]);
  }
  return ranges.map(([first, last]) => last > first ? `${first}-${last}` : first).join(",");
}

/**
 * Renders as many of the `ranked` excerpts as fit on the screen, and at least `least` of them.
 * `howToSeeAll` ends the note on the rest. A pipe gets them all, and so does a call without it.
 */
export function fitToScreen(
  ranked: Excerpt[],
  render: (shown: Excerpt[]) => string,
  howToSeeAll?: string,
  least = 1,
): string {
  if (!howToSeeAll || !Deno.stdout.isTerminal()) return render(ranked);
  const { columns, rows } = screenSize();
  const heightOf = (text: string): number =>
    text.split("\n").reduce(
      (sum, row) => sum + Math.ceil((widthOf(visible(row)) || 1) / columns),
      0,
    );
  let size = least;
  while (size < ranked.length && heightOf(render(ranked.slice(0, size + 1))) <= rows - SPARE_ROWS) {
    size++;
  }
  const rest = ranked.slice(size);
  if (rest.length === 0) return render(ranked);
  const files = count(new Set(rest.map(({ path }) => path)).size, "file");
  return `${render(ranked.slice(0, size))}\n\n${
    dim(`${count(rest.length, "more excerpt")} in ${files}. ${howToSeeAll}`)
  }`;
}
