/** Measures plain text as a terminal shows it, and breaks it into rows. */
import { canRedraw, dim, escapeControlCodes, screenSize } from "./terminal.ts";

const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}\u1160-\u11ff]/gu;
/** Emoji, and the East Asian blocks that take two columns. */
const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/gu;

/** Text as it is shown, so that it can be measured. */
export function visible(text: string): string {
  return escapeControlCodes(text, false).replaceAll("\t", "    ").replace(/[\r\f]/g, " ");
}

export function widthOf(text: string): number {
  return [...text.replace(ZERO_WIDTH, "").replace(WIDE, "  ")].length;
}

/** Breaks one line of plain text into rows of at most `room` columns, after a space if it can. */
export function wrapLine(line: string, room: number): string[] {
  const rows: string[] = [];
  let row = "";
  for (const character of visible(line).trimEnd()) {
    if (character !== " " && widthOf(row + character) > room) {
      const end = row.trimStart().includes(" ") ? row.lastIndexOf(" ") + 1 : row.length;
      rows.push(row.slice(0, end));
      row = row.slice(end);
    }
    row += character;
  }
  return [...rows, row].map((one) => one.trimEnd());
}

/** A line after its label and a bar. In a terminal, a long line is wrapped clear of the bar. */
export function besideBar(
  label: string,
  line: string,
  stream: { isTerminal(): boolean },
  style = (text: string): string => text,
): string[] {
  const room = screenSize().columns - `${label} │ `.length;
  const rows = canRedraw(stream) ? wrapLine(line, room) : [line];
  return rows.map((row, at) =>
    `${dim(`${at === 0 ? label : " ".repeat(label.length)} │`)} ${style(row)}`.trimEnd()
  );
}
