/** Shows excerpts as the terminal does: one heading for each file, and its lines in order. */
import { element, figure, linkTo, numbered, placeOf, wrappable } from "./views.js";

/** A word, as `WORD` in src/rag/terms.ts defines it. */
const WORD = /([\w\u0080-\uffff]+)/;

/** Returns one figure for each file, with the `matchedWords` highlighted. */
export function excerptFigures(excerpts, matchedWords) {
  const matched = new Set(matchedWords);
  const highlight = (text) =>
    text.split(WORD).map((piece) => matched.has(piece) ? element("mark", {}, piece) : piece);
  return [...Map.groupBy(excerpts, ({ path }) => path).values()].map((ofFile) => {
    const texts = new Map(ofFile.flatMap(({ header, snippet, start_line }) => [
      ...header ? [[header.line, header.text]] : [],
      ...snippet.split("\n").map((text, at) => [start_line + at, text]),
    ]));
    const rows = [...texts].sort(([a], [b]) => a - b).map(([line, text], at) => [
      at > 0 && !texts.has(line - 1) && numbered("…", "", "gap"),
      numbered(line, highlight(text)),
    ]);
    return figure(headingOf(ofFile), "", rows);
  });
}

/** Such as `a.ts:3-9,20`, where each range is a link. Excerpts that touch are one range. */
function headingOf(excerpts) {
  const ranges = [];
  for (const excerpt of excerpts.toSorted((a, b) => a.start_line - b.start_line)) {
    const last = ranges.at(-1);
    if (!last || excerpt.start_line > last.end_line + 1) ranges.push({ ...excerpt });
    else last.end_line = Math.max(last.end_line, excerpt.end_line);
  }
  const [first, ...rest] = ranges;
  const links = rest.map((range) => [",", linkTo(range, placeOf(range).split(":").at(-1))]);
  return [linkTo(first, wrappable(placeOf(first))), links];
}
