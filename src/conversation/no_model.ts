/** Answers with no model, by showing the files that the question attaches and its best search hits. */
import type { Events } from "../agent/events.ts";
import { referenceTo } from "../citations/references.ts";
import { isManual } from "../rag/kinds.ts";
import { isWeak, scopeOf } from "../rag/scope.ts";
import { overviewOf } from "../structure/overview.ts";
import { type Excerpt, type Excerpts, formatExcerpt } from "../system/excerpts.ts";
import { someOf } from "../system/text.ts";
import { attachmentsOf } from "./attachments.ts";
import type { Turn } from "./turn.ts";

/** How many lines the whole answer has, and how many each excerpt has. */
const ANSWER_SIZE = { budget: 82, lines: 20 };
const WEAK_ANSWER_SIZE = { budget: 20, lines: 10 };
const OVERVIEW_BYTES = 2500;
const GETTING_STARTED =
  /\b(?:install|set ?up|build|compil|run|test|contribut|develop|architectur|design)/i;
/** Files that do not describe a project, however often they have the word "project". */
const BOILERPLATE =
  /conduct|licen[cs]e|copying|(?:^|\/)(?:notice|security|authors|funding)\b|_template/i;
const BADGE = /!\[|<img\b|\.\. (?:\|\w+\| )?image::/;

export async function* answerWithoutModel(turn: Turn): Events<void> {
  const { skill } = turn;
  const given = skill?.evidence ?? await attachmentsOf(turn);
  const found = skill
    ? { excerpts: [], notes: [] }
    : await excerptsFor(turn, given.excerpts.length > 0);
  const excerpts = [...given.excerpts, ...found.excerpts];
  const notes = [...given.notes, ...found.notes];
  if (excerpts.length + notes.length === 0) notes.push("Nothing in this folder matches.");
  const text = [...excerpts.map(formatExcerpt), ...notes].join("\n\n");
  const references = withHeaders(excerpts)
    .map((hit) => ({ ...hit, ...referenceTo(hit, "verified", "ibid") }));
  yield {
    type: "answer",
    text,
    references,
    unplaced: [],
    evidence: { ...found, excerpts, notes, given: given.excerpts.length },
  };
}

async function excerptsFor(
  { question, index, signal }: Turn,
  hasAttachment: boolean,
): Promise<Excerpts & { isOverview?: boolean }> {
  const scope = await scopeOf(question, index, signal);
  const hits = await index.search(question, {
    ...isWeak(scope) ? WEAK_ANSWER_SIZE : ANSWER_SIZE,
    signal,
  });
  if (scope.isBroad && !hasAttachment) {
    const { excerpts, notes } = await overviewOf(index.workspace, OVERVIEW_BYTES);
    // A question with no known term, such as "how do I install it?", keeps only hits in the manual.
    const isUseful = (hit: Excerpt): boolean =>
      (scope.known.length > 0 || (isManual(hit.path) && GETTING_STARTED.test(question))) &&
      !BOILERPLATE.test(hit.path) && !BADGE.test(hit.snippet) && !excerpts.some((one) =>
        overlap(one, hit)
      );
    const more = hits.filter(isUseful).map((hit) =>
      BADGE.test(hit.header?.text ?? "") ? { ...hit, header: undefined } : hit
    );
    return { excerpts: [...excerpts, ...more], notes, isOverview: true };
  }
  const isPoor = isWeak(scope) && scope.unknown.length > 0 && hits.length > 0;
  return {
    excerpts: hits,
    notes: isPoor ? [`Nothing matches well. No file has ${someOf(scope.unknown)}.`] : [],
  };
}

function overlap(a: Excerpt, b: Excerpt): boolean {
  return a.path === b.path && a.start_line <= b.end_line && b.start_line <= a.end_line;
}

/** Adds a reference for each header that is shown above an excerpt, since the answer cites that line too. */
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
