/** Tells a follow-up from a new subject, and gathers the lines and diffs that it points back to. */
import earlierPrompt from "../../prompts/earlier.md" with { type: "text" };
import type { Answer, Events, Strategy } from "../agent/events.ts";
import { formatEvidence } from "../agent/first_hits.ts";
import { parseQuery } from "../rag/query.ts";
import type { Evidence } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { newRangesIn } from "../tools/diff.ts";
import { addFile } from "./attachments.ts";
import type { Conversation } from "./conversation.ts";

/** Pronouns that refer to the last turn. */
const POINTS_BACK = /\b(?:it|its|that|this|these|those|them|they|there|same|above)\b|它|这|那/i;
/** Words that name no subject. */
const FOLLOW_UP_WORDS =
  /\b(?:shorter|longer|simpler|better|briefly|again|more|less|details?|please|explain|now|also|too|instead|thanks|ok|yes|no|go|continue|revert)\b/gi;
const MAX_EARLIER_LINES = 40;
const MAX_EARLIER_PLACES = 6;
const EARLIER_BUDGET = 20_000;

export function withEarlier(run: Strategy, conversation: Conversation): Strategy {
  return async function* (question, options): Events<Answer> {
    const { earlier, needsNoSearch } = await followUp(question, conversation);
    // It goes right after the earlier turns, and before what this question attaches.
    const { transcript = [] } = options;
    const end = transcript.findLastIndex(({ role }) => role === "assistant") + 1;
    if (earlier) transcript.splice(end, 0, { role: "material", content: earlier });
    return yield* run(question, needsNoSearch ? { ...options, material: "" } : options);
  };
}

/** The last diffs, and the lines that were changed or cited, as they are now. */
async function followUp(
  question: string,
  { turns, index: { workspace } }: Conversation,
): Promise<{ earlier: string; needsNoSearch: boolean }> {
  const results = turns.flatMap(({ result }) => result ?? []).slice(-3);
  const last = results.at(-1);
  if (!last && !question.includes("@-")) return { earlier: "", needsNoSearch: false };
  // A query of only small words is searched for those very words, so one that counts for little is added.
  const { terms, symbols } = parseQuery(`the ${question.replace(FOLLOW_UP_WORDS, "")} make`);
  const subjects = [...terms.values()].filter((weight) => weight === 1).length;
  const pointsBack = POINTS_BACK.test(question);
  const needsNoSearch = subjects <= (pointsBack ? 2 : 0) &&
    (subjects === 0 || symbols.length === 0);
  if (!last) return { earlier: "", needsNoSearch };

  const isFollowUp = pointsBack || subjects <= 3;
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
    // The lines may have gone since, and then the model can look for itself.
    const last = Math.min(end_line, start_line + MAX_EARLIER_LINES);
    await addFile(evidence, workspace, path, start_line, last).catch(() => {});
  }
  const text = formatEvidence(evidence, EARLIER_BUDGET);
  return { earlier: text && fill(earlierPrompt, { earlier: text }), needsNoSearch };
}
