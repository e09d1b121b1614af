/** What the first request shows of the repository, so that an easy question takes one round trip. */
import hitsPrompt from "../../prompts/hits.md" with { type: "text" };
import type { CodeIndex } from "../rag/code_index.ts";
import { type Evidence, type Excerpt, formatByFile, formatExcerpt } from "../system/excerpts.ts";
import { byteLength, truncated } from "../system/limits.ts";
import { fill } from "../system/text.ts";
import { outlineOf } from "./outline.ts";

const OUTLINE_BYTES = 900;
/** The most lines in all the hits, and in each. */
const LINES = { all: 170, each: 30 };
const MIN_PIECE_BYTES = 300;
/** Each kind of material gets a share of the model's budget, up to so many bytes. */
const HITS = { share: 0.4, most: 7300 };
const EVIDENCE = { share: 0.55, most: 60_000 };

export interface HitOptions {
  /** The bytes that a whole request may hold. */
  budget: number;
  lines?: number;
  isBestLast?: boolean;
  signal?: AbortSignal;
}

/** The best lines for `question`, and an outline of the best files. Empty if nothing matches. */
export async function bestHits(
  question: string,
  index: CodeIndex,
  { budget, lines = LINES.all, isBestLast, signal }: HitOptions,
): Promise<{ excerpts: string; outline: string }> {
  const hits = await index.search(question, { budget: lines, lines: LINES.each, signal });
  const room = roomFor(HITS, budget);
  // One hit alone may be over the share. It goes all the same, and shrinks if it must.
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

/** Small pieces come whole, and the large ones share the room that is left. */
export function formatEvidence({ excerpts, notes }: Evidence, budget: number): string {
  const pieces = [...excerpts.map(formatExcerpt), ...notes];
  const bySize = [...pieces.keys()].sort((a, b) => pieces[a].length - pieces[b].length);
  let room = roomFor(EVIDENCE, budget);
  bySize.forEach((at, done) => {
    pieces[at] = cutExcerpt(pieces[at], room / (pieces.length - done));
    room -= pieces[at].length;
  });
  return pieces.join("\n\n");
}

/** What fits of a text. Of a file's lines, the note says where to read on. */
export function cutExcerpt(text: string, bytes: number): string {
  const rows = text.split("\n");
  const path = rows[0].match(/^(.+):\d+(?:-\d+)?$/)?.[1];
  const describeRest = (left: number, kept: number): string => {
    const line = path && rows[kept]?.match(/^\d+/)?.[0];
    return line
      ? `Only the start of ${path} fits the context window. Read on from line ${line}.`
      : `The last ${left} lines of the material do not fit the context window.`;
  };
  return truncated(rows, describeRest, { bytes: Math.max(bytes, MIN_PIECE_BYTES), lines: Infinity })
    .join("\n");
}

export function roomFor({ share, most }: typeof HITS, budget: number): number {
  return Math.min(most, share * budget);
}

/** The excerpts, and after them the headers that are shown with them, since those are cited too. */
export function withHeaders(excerpts: Excerpt[]): Excerpt[] {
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
