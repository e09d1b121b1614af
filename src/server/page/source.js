/** The pane that shows the lines of a citation, and the search hits for a question. */
import { call } from "./api.js";
import { excerptFigures } from "./excerpts.js";
import {
  $,
  element,
  figure,
  fill,
  markerOf,
  numbered,
  placeOf,
  warning,
  wrappable,
} from "./views.js";

const CONTEXT_LINES = 3;
const MAX_LINES_AT_ONCE = 1000;
const MORE_LINES = 100;
const MAX_HITS = 6;

/** A place is a path, and may have lines, and the terms to mark in them. */
export async function showSource(place, project_path) {
  await fill("cited", () => sourceOf(place, project_path));
  const mark = $("cited").querySelector("mark");
  if (mark) centre(mark);
}

/** Scrolls only the lines, since `scrollIntoView` would move the whole page on a phone. */
function centre(target) {
  const pane = target.closest("pre");
  pane.scrollTo(0, target.offsetTop - pane.offsetTop - pane.clientHeight / 2);
}

/** The file may have changed since a citation was checked, so its verdict is not repeated. */
async function sourceOf(place, project_path) {
  const { path, start_line, end_line, found, status } = place;
  if (status === "missing") throw new Error(`${placeOf(place)} does not exist.`);
  const title = start_line ? placeOf(place) : path;
  const view = figure(wrappable(title), element("small", {}, "as it is now"), []);
  const [pane, code] = view.querySelectorAll("pre, code");
  const earlier = element("button", { className: "more" }, "Show earlier lines");
  const later = element("button", { className: "more" }, "Read on");
  const warnings = element("div");
  const mark = markerOf(found);
  /** The first and the last line on show. */
  let first = start_line ? Math.max(1, start_line - CONTEXT_LINES) : 1;
  let last = first - 1;

  function rowOf(line, text) {
    const isCited = line >= start_line && line <= end_line;
    return isCited ? numbered(line, mark(text), "cited") : numbered(line, text);
  }

  async function add(from, to) {
    const read = await readLines(path, from, to, project_path);
    const rows = read.lines.map((text, at) => rowOf(from + at, text));
    if (from < first) code.prepend(...rows);
    else code.append(...rows);
    first = Math.min(first, from);
    last = Math.max(last, from + rows.length - 1);
    earlier.hidden = first === 1;
    later.hidden = last >= read.total_lines;
    warnings.replaceChildren(...read.warnings.map(warning));
  }

  /** Disables the buttons while it loads, so that a double click does not add the same lines twice. */
  async function addMore(from, to) {
    const edge = from < first ? code.firstChild : code.lastChild;
    earlier.disabled = later.disabled = true;
    pane.focus({ preventScroll: true });
    try {
      await add(from, to);
      centre(edge);
    } catch (error) {
      warnings.replaceChildren(warning(error.message));
    }
    earlier.disabled = later.disabled = false;
  }

  earlier.onclick = () => addMore(Math.max(1, first - MORE_LINES), first - 1);
  // If only a part of a long citation is shown, load the rest of it too.
  later.onclick = () => addMore(last + 1, Math.max(last, end_line ?? 0) + MORE_LINES);
  pane.before(earlier);
  pane.after(later);
  await add(first, end_line ? end_line + CONTEXT_LINES : MORE_LINES);
  return [view, warnings];
}

/** The server gives a page at a time, so a long range takes several calls. */
async function readLines(path, first, last, project_path) {
  const end_line = Math.min(last, first + MAX_LINES_AT_ONCE - 1);
  const lines = [];
  const warnings = new Set();
  let total_lines = Infinity;
  while (first + lines.length <= Math.min(end_line, total_lines)) {
    const range = { start_line: first + lines.length, end_line };
    const page = await call("projects/read", { path, ...range, project_path });
    if (page.results.length === 0) throw new Error(`${path} is empty.`);
    lines.push(...page.results[0].snippet.split("\n"));
    for (const text of page.warnings) warnings.add(text);
    total_lines = page.total_lines;
  }
  return { lines, total_lines, warnings: [...warnings] };
}

/** Shows a turn's first citation and its search hits. With no model the hits are the answer itself, and are not repeated here. */
export function showSourceAndHits(turn, project_path) {
  const hasModel = turn?.mode === "model";
  const cited = hasModel && turn.references.find(({ status }) => status !== "missing");
  if (cited) showSource(cited, project_path);
  else fill("cited", () => []);
  fill("hits", async () => {
    if (!hasModel) return [];
    const body = { query: turn.question, top_k: MAX_HITS, project_path };
    const { results, matched_words } = await call("projects/search", body);
    return excerptFigures(results, matched_words);
  });
}
