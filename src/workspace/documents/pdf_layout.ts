/**
 * Puts a PDF's words in reading order, from the positions that `pdftotext -bbox-layout` prints.
 * Text in columns is read one column after the other, and everything else row by row, so that a
 * table keeps its rows. No mode of pdftotext does both.
 */

/** Words that stand together on one line, such as a table's cell. Positions are in points. */
interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
  text: string;
}

type Row = Box[];

const WORD = /<word xMin="(.+?)" yMin="(.+?)" xMax="(.+?)" yMax="(.+?)">(.*?)<\/word>/g;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const BULLET = /^[•◦▪‣]$/;
const RIGHT_TO_LEFT =
  /[\p{sc=Hebrew}\p{sc=Arabic}](?:[^\p{L}\p{N}]*[\p{sc=Hebrew}\p{sc=Arabic}])+/gu;
/** A space is at most one letter wide, so a gap of this many letters separates two boxes. */
const GAP_IN_LETTERS = 1.4;
/** A line of prose is at least this many times as wide as it is high, which is about four words. */
const PROSE_WIDTH = 10;
/** A column may also hold headings, formulas and tables, so only this share of its rows must be prose. */
const PROSE_SHARE = 1 / 3;
/** Shorter text may be higher than it is wide even when it is upright. */
const MIN_TURNED_LENGTH = 5;
const POINTS_PER_SPACE = 5;

/** Returns the text of each page. */
export function pagesOf(xhtml: string): string[] {
  return xhtml.split("<page ").slice(1).map((page) => {
    const lines = upright(page.split("<line ").map(wordsOf).filter((words) => words.length > 0));
    // Text that is still on its side, such as a stamp in the margin, belongs to no row, so it comes last.
    const turned = lines.filter(isTurned).map((words) => words.map(({ text }) => text).join(" "));
    const boxes = lines.filter((words) => !isTurned(words)).flatMap(boxesOf);
    return [...inReadingOrder(boxes), ...turned].join("\n")
      // pdftotext gives every script from left to right.
      .replace(RIGHT_TO_LEFT, (letters) => [...letters].reverse().join(""))
      // Join a word that is hyphenated at the end of a line, so that a search finds it.
      .replace(/(?<=\p{Ll})-\n(\p{Ll}\S*)(?: (?! )|$)\n?/gmu, "$1\n");
  });
}

function wordsOf(line: string): Box[] {
  return [...line.matchAll(WORD)].map((match) => {
    const [left, top, right, bottom] = match.slice(1, 5).map(Number);
    const text = match[5].replace(/&(\w+);/g, (entity, name) => ENTITIES[name] ?? entity);
    return { left, top, right, bottom, text };
  });
}

/** Turns a page back if most of its text is on its side, as a wide table may be. */
function upright(lines: Box[][]): Box[][] {
  const long = lines.filter((words) => joined(words).text.length >= MIN_TURNED_LENGTH);
  if (long.filter(isTurned).length <= long.length / 2) return lines;
  const runsDown = long.some(([first, second]) => second && second.top > first.bottom);
  const turn = ({ left, top, right, bottom, text }: Box): Box =>
    runsDown
      ? { left: top, right: bottom, top: -right, bottom: -left, text }
      : { left: -bottom, right: -top, top: left, bottom: right, text };
  return lines.map((words) => words.map(turn));
}

function isTurned(words: Box[]): boolean {
  const { left, right, top, bottom, text } = joined(words);
  return text.length >= MIN_TURNED_LENGTH && bottom - top > 2 * (right - left);
}

/** Splits a line at its wide gaps, because pdftotext joins columns that stand close together. */
function boxesOf(words: Box[]): Box[] {
  const width = words.reduce((sum, { left, right }) => sum + right - left, 0);
  const gap = GAP_IN_LETTERS * width / words.map(({ text }) => text).join("").length;
  const isApart = (word: Box, group: Box[]): boolean =>
    word.left - group.at(-1)!.right > gap && !BULLET.test(group.at(-1)!.text);
  return splitWhere(words, isApart).map(joined);
}

function joined(boxes: Box[]): Box {
  return boxes.reduce((a, b) => ({
    left: Math.min(a.left, b.left),
    top: Math.min(a.top, b.top),
    right: Math.max(a.right, b.right),
    bottom: Math.max(a.bottom, b.bottom),
    // A change of font starts a new word, even with no space before it.
    text: a.text + (Math.abs(b.left - a.right) < 0.5 ? "" : " ") + b.text,
  }));
}

/** Reads what is above the longest pair of columns, each column, and what is below, in the same way. */
function inReadingOrder(boxes: Box[]): string[] {
  const rows = rowsOf(boxes);
  const starts = new Set(boxes.filter(isProse).map(({ left }) => Math.floor(left) - 1));
  const [columns] = [...starts].flatMap((x) => columnsAt(x, rows).map((rows) => ({ x, rows })))
    .sort((a, b) => b.rows.length - a.rows.length || a.x - b.x);
  if (!columns) return linesOf(rows);
  const first = rows.indexOf(columns.rows[0]);
  const parts = [
    rows.slice(0, first).flat(),
    ...sidesOf(columns.x, columns.rows.flat()),
    rows.slice(first + columns.rows.length).flat(),
  ];
  return parts.filter((part) => part.length > 0).map((part) => inReadingOrder(part).join("\n"))
    .flatMap((text, at) => at > 0 ? ["", text] : [text]);
}

function rowsOf(boxes: Box[]): Row[] {
  const middleOf = ({ top, bottom }: Box): number => (top + bottom) / 2;
  const sorted = boxes.toSorted((a, b) => middleOf(a) - middleOf(b));
  return splitWhere(sorted, (box, [first]) => middleOf(box) > first.bottom)
    .map((row) => row.sort((a, b) => a.left - b.left));
}

/** Returns each run of rows that has prose on both sides of `x`, and neither text nor a table across it. */
function columnsAt(x: number, rows: Row[]): Row[][] {
  const hasCells = (row: Row): boolean =>
    !row.every(isProse) && sidesOf(x, row).every((side) => side.length > 0);
  const across = new Set([
    ...rows.filter((row) => row.some(({ left, right }) => left < x && x < right)),
    ...blocksOf(rows).filter((block) => block.every(hasCells)).flat(),
  ]);
  const runs = splitWhere(rows, (row, [first]) => across.has(row) || across.has(first));
  return runs.filter((run) => sidesOf(x, run.flat()).every(isColumn));
}

function isColumn(boxes: Box[]): boolean {
  const rows = rowsOf(boxes);
  return rows.filter((row) => row.every(isProse)).length > Math.max(1, PROSE_SHARE * rows.length);
}

function isProse({ left, right, top, bottom }: Box): boolean {
  return right - left > PROSE_WIDTH * (bottom - top);
}

function sidesOf(x: number, boxes: Box[]): Box[][] {
  return [boxes.filter(({ left }) => left < x), boxes.filter(({ left }) => left >= x)];
}

/** Splits rows wherever there is room for an empty line. */
function blocksOf(rows: Row[]): Row[][] {
  return splitWhere(
    rows,
    ([{ top, bottom }], block) => top - block.at(-1)![0].bottom > bottom - top,
  );
}

/** Writes each row as one line. Cells are padded to their positions, so that an empty cell shows. */
function linesOf(rows: Row[]): string[] {
  const margin = rows.reduce((least, [{ left }]) => Math.min(least, left), Infinity);
  const lineOf = (row: Row): string =>
    row.length === 1 ? row[0].text : row.reduce((line, { left, text }) => {
      // A damaged file may give any position.
      const column = Math.min((left - margin) / POINTS_PER_SPACE, 200);
      return `${line && `${line}  `}`.padEnd(column) + text;
    }, "");
  return blocksOf(rows).flatMap((block, at) => [...at > 0 ? [""] : [], ...block.map(lineOf)]);
}

/** Splits a list into groups. `startsGroup` gets each item, and the group before it. */
function splitWhere<Item>(
  items: Item[],
  startsGroup: (item: Item, group: Item[]) => boolean,
): Item[][] {
  const groups: Item[][] = [];
  for (const item of items) {
    const group = groups.at(-1);
    if (!group || startsGroup(item, group)) groups.push([item]);
    else group.push(item);
  }
  return groups;
}
