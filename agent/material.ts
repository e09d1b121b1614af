/** The code that goes into the first request, so that an easy question takes one round trip. */
import hitsPrompt from "../prompts/hits.md" with { type: "text" };
import type { CodeIndex } from "../rag/index.ts";
import { fitting, formatExcerpt } from "../tools/format.ts";
import { fill } from "./messages.ts";

const HITS = 6;
const LINES_PER_HIT = 30;
const MAX_BYTES = 8000;
const SHARE_OF_BUDGET = 0.4;

/** The best hits for `question` that fit a share of the model's `budget`; empty if there are none. */
export async function bestHits(
  question: string,
  index: CodeIndex,
  budget: number,
  signal?: AbortSignal,
): Promise<string> {
  const hits = await index.search(question, { limit: HITS, lines: LINES_PER_HIT, signal });
  const excerpts = hits.map((hit) => `${formatExcerpt(hit)}\n`);
  const kept = fitting(excerpts, Math.min(MAX_BYTES, SHARE_OF_BUDGET * budget), Infinity);
  // One hit alone may be over the share. It goes all the same, and shrinks if it must.
  const text = (kept.length > 0 ? kept : excerpts.slice(0, 1)).join("\n").trimEnd();
  return text && fill(hitsPrompt, { hits: text });
}
