/** Tells a follow-up from a new subject, and gathers the lines and diffs that it points back to. */
import earlierPrompt from "../../prompts/earlier.md" with { type: "text" };
import { formatEvidence } from "../agent/material.ts";
import { parseQuery } from "../rag/query.ts";
import { attempt } from "../system/errors.ts";
import type { Evidence } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { newRangesIn } from "../tools/diff.ts";
import { addFile } from "./attachments.ts";
import type { Turn } from "./turn.ts";

/** Pronouns that refer to the last turn. */
const POINTS_BACK = /\b(?:it|its|that|this|these|those|them|they|there|same|above)\b|它|这|那/i;
/** Words that name no subject. */
const FOLLOW_UP_WORDS =
  /\b(?:shorter|longer|simpler|better|briefly|again|more|less|details?|please|explain|now|also|too|instead|thanks|ok|yes|no|go|continue|revert)\b/gi;
const MAX_EARLIER_LINES = 40;
const MAX_EARLIER_PLACES = 6;
const EARLIER_BUDGET = 20_000;

/** Whether a question is all about what came before, as "make it shorter" and "fix this @-" are. */
export function needsNoSearch({ question, earlier }: Turn): boolean {
  if (!earlier.some(({ result }) => result) && !question.includes("@-")) return false;
  const { subjects, hasCode } = parseQuery(question.replace(FOLLOW_UP_WORDS, ""));
  return subjects.size === 0 || (POINTS_BACK.test(question) && subjects.size <= 2 && !hasCode);
}

/** The last diffs, and the lines that were changed or cited, as they are now. */
export async function earlierLines(turn: Turn): Promise<string> {
  const { question, earlier, skill, index: { workspace } } = turn;
  const results = earlier.flatMap(({ result }) => result ?? []).slice(-3);
  const last = results.at(-1);
  if (!last || skill) return "";

  const { subjects } = parseQuery(question.replace(FOLLOW_UP_WORDS, ""));
  const isFollowUp = POINTS_BACK.test(question) || subjects.size <= 3;
  const patches =
    (isFollowUp ? results.findLast(({ patches }) => patches?.length) : last)?.patches ?? [];
  const places = [
    ...patches.filter(({ applied }) => applied).flatMap(({ path, diff }) => {
      return newRangesIn(diff).map(([start_line, end_line]) => ({ path, start_line, end_line }));
    }).reverse(),
    ...isFollowUp ? last.references.filter(({ status }) => status === "verified") : [],
  ];
  const notes = patches.map(({ diff, applied }) =>
    `${applied ? "Applied at the time" : "Not applied"}:\n${diff}`
  );
  const evidence: Evidence = { excerpts: [], notes: notes.length > 0 ? [notes.join("")] : [] };
  for (const { path, start_line, end_line } of places.slice(0, MAX_EARLIER_PLACES)) {
    if (!turn.access.allows(attempt(() => workspace.locate(path)) ?? path)) continue;
    // The lines may have gone since, and then the model can look for itself.
    const last = Math.min(end_line, start_line + MAX_EARLIER_LINES);
    await addFile(evidence, workspace, path, start_line, last).catch(() => {});
  }
  const text = formatEvidence(evidence, EARLIER_BUDGET);
  return text && fill(earlierPrompt, { earlier: text });
}
