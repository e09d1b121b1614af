/** Markdown for a terminal: styled, and wrapped at words. */
import type { Reference } from "../citations/references.ts";
import { type Node, parseMarkdown } from "../system/markdown.js";
import { visible, widthOf } from "./rows.ts";
import { bold, dim, style, yellow } from "./terminal.ts";
import { colourOf, flagOf, linked } from "./verdicts.ts";

type Style = (text: string) => string;
/** Some text in one style. A style is applied to each row's part, so it never spans a row's end. */
type Run = { text: string; style: Style };
type Row = { text: string; width: number };

const MIN_WIDTH = 10;
const plain: Style = (text) => text;
const underline = style(4, 24);
const STYLES: Record<string, Style> = {
  strong: bold,
  emphasis: style(3, 23),
  strike: style(9, 29),
  code: yellow,
  link: underline,
};
/** These nodes keep their Markdown marks when colours are off, or their meaning would be lost. */
const MARKS: Record<string, string> = Deno.noColor ? { code: "`", strike: "~~" } : {};
/** A line end, a space or a word. Chinese and Japanese have no spaces, and may break anywhere. */
const WORD =
  /\n| +|[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}][、。，）」]?|[^ \n\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]+/gu;

export function renderMarkdown(
  text: string,
  references: Reference[],
  columns: number,
  root?: string,
): string {
  function runsOf(nodes: Node[], outer = plain): Run[] {
    return nodes.flatMap(({ type, children, text = "", reference, isLast, url, path }): Run[] => {
      if (type === "text") return [{ text, style: outer }];
      if (type === "citation") {
        const style: Style = (part) => outer(linked(colourOf(reference)(part), reference, root));
        return [{ text: text + (isLast ? flagOf(reference) : ""), style }];
      }
      const mark = { text: MARKS[type] ?? "", style: outer };
      const runs = [mark, ...runsOf(children, (part) => outer(STYLES[type](part))), mark];
      // The address is always shown, so that a label cannot disguise it.
      const address = url ?? path;
      const hasLabel = address && runs.map(({ text }) => text).join("") !== address;
      return hasLabel ? [...runs, { text: ` (${address})`, style: dim }] : runs;
    });
  }

  function blocks(nodes: Node[], width: number, gap = [""]): string[] {
    return nodes.flatMap((node, at) => [...at > 0 ? gap : [], ...block(node, width)]);
  }

  function block({ type, children, level = 1, number, label = [] }: Node, width: number): string[] {
    const prose = (style: Style): string[] =>
      wrap(runsOf(children, style), width).map(({ text }) => text);
    if (type === "heading") return prose(level < 3 ? (text) => bold(underline(text)) : bold);
    if (type === "rule") return [dim("─".repeat(Math.max(width, MIN_WIDTH)))];
    if (type === "quote") return blocks(children, width - 2).map((row) => `${dim("│")} ${row}`);
    if (type === "list") return blocks(children, width, []);
    if (type === "table") return table(children, width);
    if (type === "item") {
      const marker = number === undefined ? "• " : `${number}. `;
      const [first = "", ...rest] = blocks(children, width - marker.length, []);
      return [marker + first, ...rest.map((row) => row && " ".repeat(marker.length) + row)];
    }
    if (type !== "fence") return prose(plain);
    // Code is neither wrapped nor decorated, so that it can be copied.
    const literal = (runs: Run[]): string => runs.map(({ text, style }) => style(text)).join("");
    const code = literal(runsOf(children)).split("\n");
    return [dim("```") + literal(runsOf(label, dim)), ...code, dim("```")];
  }

  function table(rows: Node[], width: number): string[] {
    const cells = rows.map(({ children }, at) => {
      return children.map((cell) => runsOf(cell.children, at === 0 ? bold : plain));
    });
    const wanted: number[] = [];
    for (const row of cells) {
      row.forEach((runs, at) => {
        wanted[at] = Math.max(wanted[at] ?? 1, ...wrap(runs, Infinity).map(({ width }) => width));
      });
    }
    // Narrow the widest columns first. If that is not enough, each cell gets a row of its own.
    const fits = (most: number): boolean =>
      wanted.reduce((sum, one) => sum + Math.min(one, most) + 3, -3) <= width;
    let most = width;
    while (most >= MIN_WIDTH && !fits(most)) most--;
    if (most < MIN_WIDTH) {
      const stacked = (runs: Run[]): string[] => wrap(runs, width).map(({ text }) => text);
      return cells.flatMap((row) => [...row.flatMap(stacked), dim("─".repeat(MIN_WIDTH))]);
    }
    const widths = wanted.map((one) => Math.min(one, most));
    const rule = dim(widths.map((one) => "─".repeat(one)).join("─┼─"));
    return cells.flatMap((row, at) => {
      const wrapped = row.map((runs, column) => wrap(runs, widths[column]));
      const length = Math.max(0, ...wrapped.map((cell) => cell.length));
      const lines = Array.from({ length }, (_, line) => {
        return wrapped.map((cell, column) => {
          return pad(cell[line], widths[column], rows[at].children[column].align);
        }).join(dim(" │ ")).trimEnd();
      });
      return at === 0 ? [...lines, rule] : lines;
    });
  }

  return blocks(parseMarkdown(text, references), columns).join("\n");
}

function pad(row: Row = { text: "", width: 0 }, width: number, align?: string): string {
  const spare = Math.max(0, width - row.width);
  const left = align === "right" ? spare : align === "center" ? Math.floor(spare / 2) : 0;
  return " ".repeat(left) + row.text + " ".repeat(spare - left);
}

/** Wraps at words. A word may span several runs, as a citation in brackets does, and is split only if it is too long. */
function wrap(runs: Run[], columns: number): Row[] {
  const limit = Math.max(columns, MIN_WIDTH);
  const rows: Run[][] = [[]];
  const widths = [0];
  const newRow = (): void => {
    rows.push([]);
    widths.push(0);
  };
  const room = (): number => limit - widths[widths.length - 1];
  const put = (text: string, style: Style): void => {
    const row = rows[rows.length - 1];
    if (row.at(-1)?.style === style) row[row.length - 1].text += text;
    else row.push({ text, style });
    widths[widths.length - 1] += widthOf(text);
  };

  const shown = runs.map(({ text }) => visible(text));
  const styles = shown.flatMap((text, at) => new Array<Style>(text.length).fill(runs[at].style));
  let space: Run | undefined;
  for (const { 0: word, index } of shown.join("").matchAll(WORD)) {
    if (word.startsWith(" ")) {
      space = { text: word, style: styles[index] };
      continue;
    }
    const needed = widthOf(word) + (space?.text.length ?? 0);
    if (word === "\n" || (needed > room() && room() < limit)) newRow();
    else if (space) put(space.text, space.style);
    space = undefined;
    for (const { 0: character, index: offset } of word.matchAll(/[^\n]/gu)) {
      if (widthOf(character) > room()) newRow();
      put(character, styles[index + offset]);
    }
  }
  return rows.map((row, at) => {
    return { text: row.map(({ text, style }) => style(text)).join(""), width: widths[at] };
  });
}
