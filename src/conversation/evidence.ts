/** With no model, the answer is the best evidence: what the question attaches, and its best hits. */
import type { Events } from "../agent/events.ts";
import { referenceTo } from "../citations/references.ts";
import { type Excerpt, formatExcerpt } from "../system/excerpts.ts";
import { attachmentsOf } from "./attachments.ts";
import type { Turn } from "./turn.ts";

/** With no model, an answer is this many lines, with so many in each excerpt. */
const EVIDENCE = { budget: 82, lines: 20 };

export async function* showEvidence(turn: Turn): Events<void> {
  const { question, index, skill, signal } = turn;
  const given = skill?.evidence ?? await attachmentsOf(turn);
  const hits = skill ? [] : await index.search(question, { ...EVIDENCE, signal });
  const excerpts = [...given.excerpts, ...hits];
  const isEmpty = excerpts.length + given.notes.length === 0;
  const notes = isEmpty ? ["Nothing in this folder matches."] : given.notes;
  const text = [...excerpts.map(formatExcerpt), ...notes].join("\n\n");
  const references = withHeaders(excerpts)
    .map((hit) => ({ ...hit, ...referenceTo(hit, "verified", "ibid") }));
  yield { type: "answer", text, references, unplaced: [], evidence: { excerpts, notes } };
}

/** The excerpts, and after them the headers that are shown with them, since those are cited too. */
function withHeaders(excerpts: Excerpt[]): Excerpt[] {
  const all = [...excerpts];
  for (const { header, ...excerpt } of excerpts) {
    if (!header) continue;
    const ofFile = all.filter(({ path }) => path === excerpt.path);
    if (ofFile.some((one) => one.start_line <= header.line && header.line <= one.end_line)) {
      continue;
    }
    all.push({ ...excerpt, start_line: header.line, end_line: header.line, snippet: header.text });
  }
  return all;
}
