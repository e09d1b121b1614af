/** The search hits in the first request, which let an easy question take one round trip. */
import hitsPrompt from "../prompts/hits.md" with { type: "text" };
import outlinePrompt from "../prompts/outline.md" with { type: "text" };
import type { CodeIndex, Hit } from "../rag/index.ts";
import { parseQuery } from "../rag/query.ts";
import { Matcher } from "../rag/matcher.ts";
import { Source } from "../rag/source.ts";
import { definitionsIn } from "../rag/symbols.ts";
import { byteLength, fitting, formatByFile } from "../tools/format.ts";
import { fill } from "./messages.ts";

/** The hits get this share of the model's budget, up to so many bytes. */
const SHARE_OF_BUDGET = 0.4;
const MAX_BYTES = 7300;
const OUTLINE_BYTES = 900;
const OUTLINED_FILES = 3;
const LINES = { budget: 170, lines: 30 };
/** A small model loses the answer among more lines than these, and reads them slowly. */
const SMALL_MODEL_LINES = { budget: 60, lines: 30 };

export interface HitOptions {
  /** The bytes that a whole request may hold. */
  budget: number;
  isSmallModel?: boolean;
  signal?: AbortSignal;
}

/** The best lines for `question`, and an outline of the best files. Empty if nothing matches. */
export async function bestHits(
  question: string,
  index: CodeIndex,
  { budget, isSmallModel, signal }: HitOptions,
): Promise<{ excerpts: string; outline: string }> {
  const hits = await index.search(question, {
    ...isSmallModel ? SMALL_MODEL_LINES : LINES,
    signal,
  });
  const room = Math.min(MAX_BYTES, SHARE_OF_BUDGET * budget);
  // One hit alone may be over the share. It goes all the same, and shrinks if it must.
  while (hits.length > 1 && byteLength(formatByFile(hits).join("\n\n")) > room) hits.pop();
  if (hits.length === 0) return { excerpts: "", outline: "" };

  // A small model attends most to what it read last.
  const files = isSmallModel ? formatByFile(hits).reverse() : formatByFile(hits);
  const outline = await outlineOf(hits, question, index, Math.min(OUTLINE_BYTES, room / 4));
  return {
    excerpts: fill(hitsPrompt, { hits: files.join("\n\n") }),
    outline: outline && fill(outlinePrompt, { outline }),
  };
}

/**
 * The names that the best files define, each with its line. A question's words are often not the
 * code's, and a model can still tell the right function by its name.
 */
async function outlineOf(
  hits: Hit[],
  question: string,
  { workspace }: CodeIndex,
  room: number,
): Promise<string> {
  const matcher = new Matcher(parseQuery(question));
  const rows: string[] = [];
  for (const [path, shown] of Map.groupBy(hits, (hit) => hit.path)) {
    const source = new Source(path, await workspace.readLines(path).catch(() => []));
    const unseen = definitionsIn(path, source.lines).filter(({ line }) =>
      !source.isComment(line) &&
      !shown.some((hit) => hit.start_line <= line && line <= hit.end_line)
    );
    if (unseen.length === 0) continue;
    // Where not all fit, those with a word of the question go first, and then the outermost.
    const rank = ({ name, line }: { name: string; line: number }): number =>
      source.blocksAround(line).length - (matcher.match(name).exact ? 2 : 0);
    const entries = unseen.sort((a, b) => rank(a) - rank(b)).map(({ name, line }) =>
      `${name} ${line}`
    );
    const kept = fitting(entries, room / (rows.length + 1 < OUTLINED_FILES ? 2 : 1), Infinity);
    const rest = kept.length < entries.length ? [`and ${entries.length - kept.length} more`] : [];
    rows.push(`- ${path} defines ${[...kept, ...rest].join(", ")}`);
    room -= rows.at(-1)!.length;
    if (rows.length === OUTLINED_FILES || room <= 0) break;
  }
  return rows.join("\n");
}
