/** The pane that shows the lines of a citation, and the search hits for a question. */
import { call } from "./api.js";
import {
  $,
  element,
  excerpt,
  figure,
  fill,
  markerOf,
  numbered,
  placeOf,
  problem,
  warning,
} from "./views.js";

const CONTEXT_LINES = 3;
const LINES_AT_ONCE = 1000;
const EVIDENCE_HITS = 6;

export async function showCited(reference, project_path) {
  await fill("cited", () => {
    if (reference.status === "missing") throw new Error(`${placeOf(reference)} does not exist.`);
    return linesFrom(Math.max(1, reference.start_line - CONTEXT_LINES), reference, project_path);
  });
  const mark = $("cited").querySelector("mark");
  const pane = mark?.closest("pre");
  pane?.scrollTo(0, mark.offsetTop - pane.offsetTop - pane.clientHeight / 2);
}

/** The file may have changed since the citation was checked, so its verdict is not repeated. */
async function linesFrom(first, reference, project_path) {
  const { path, start_line, end_line, found } = reference;
  const mark = markerOf(found);
  const rows = [];
  const warnings = new Set();
  let next = first;
  while (next <= end_line && rows.length < LINES_AT_ONCE) {
    const range = { start_line: next, end_line: end_line + CONTEXT_LINES };
    const read = await call("projects/read", { path, ...range, project_path }).catch((error) => {
      if (rows.length === 0) throw error;
      return { results: [], warnings: [error.message] };
    });
    for (const text of read.warnings) warnings.add(text);
    if (read.results.length === 0) {
      next = Infinity;
      break;
    }
    for (const text of read.results[0].snippet.split("\n")) {
      const isCited = next >= start_line && next <= end_line;
      rows.push(isCited ? numbered(next, mark(text), "cited") : numbered(next, text));
      next++;
    }
  }
  if (rows.length === 0) throw new Error(`${path} is empty now.`);
  const shown = {
    path,
    start_line: Math.max(first, start_line),
    end_line: Math.min(first + rows.length - 1, end_line),
  };
  const more = element("button", {}, `Show the rest, from line ${next}`);
  more.onclick = async () => {
    more.replaceWith(
      ...await linesFrom(next, reference, project_path).catch((error) => [problem(error)]),
    );
  };
  return [
    figure(placeOf(shown), element("small", {}, "as it is now"), rows),
    ...[...warnings].map(warning),
    ...next <= end_line ? [more] : [],
  ];
}

/** With no model the hits are the answer itself, and are not repeated here. */
export function showEvidence(turn, project_path) {
  const hasModel = turn?.mode === "model";
  const cited = hasModel && turn.references.find(({ status }) => status !== "missing");
  if (cited) showCited(cited, project_path);
  else fill("cited", () => []);
  fill("evidence", async () => {
    if (!hasModel) return [];
    const body = { query: turn.question, top_k: EVIDENCE_HITS, project_path };
    return (await call("projects/search", body)).results.map(excerpt);
  });
}
