/** What the first request shows of the repository, so that an easy question takes one round trip. */
import hitsPrompt from "../../prompts/hits.md" with { type: "text" };
import type { CodeIndex } from "../../rag.ts";
import { isWeak, scopeOf } from "../rag/scope.ts";
import { formatByFile } from "../system/excerpts.ts";
import { byteLength } from "../system/limits.ts";
import { fill } from "../system/text.ts";
import { roomFor } from "./excerpts.ts";
import { outlineOf } from "./outline.ts";

const OUTLINE_BYTES = 900;
/** The most lines in all the hits, and in each. */
const LINES = { all: 170, weak: 50, each: 30 };
const HITS = { share: 0.4, most: 7300 };

export interface HitOptions {
  /** The bytes that a whole request may hold. */
  budget: number;
  /** The most lines in all the hits. */
  lines?: number;
  /** Whether the best file goes last, next to the question. */
  isBestLast?: boolean;
  signal?: AbortSignal;
}

/** The best lines for `question`, and an outline of the best files. Empty if nothing matches. */
export async function bestHits(
  question: string,
  index: CodeIndex,
  { budget, lines = LINES.all, isBestLast, signal }: HitOptions,
): Promise<{ excerpts: string; outline: string }> {
  if (isWeak(await scopeOf(question, index, signal))) lines = Math.min(lines, LINES.weak);
  const hits = await index.search(question, { budget: lines, lines: LINES.each, signal });
  const room = roomFor(HITS, budget);
  // Keep the first hit even if it is over the share. It is cut later if the request does not fit.
  while (hits.length > 1 && byteLength(formatByFile(hits).join("\n\n")) > room) hits.pop();
  if (hits.length === 0) return { excerpts: "", outline: "" };

  const files = isBestLast ? formatByFile(hits).reverse() : formatByFile(hits);
  const outline = await outlineOf(
    hits,
    question,
    index.workspace,
    Math.min(OUTLINE_BYTES, room / 4),
  );
  return { excerpts: fill(hitsPrompt, { hits: files.join("\n\n") }), outline };
}
