/** An outline of the best files, from which a model can choose what to read next. */
import outlinePrompt from "../../prompts/outline.md" with { type: "text" };
import type { Hit } from "../rag/hits.ts";
import { Matcher } from "../rag/matcher.ts";
import { parseQuery } from "../rag/query.ts";
import { definitionsIn, Source } from "../rag/symbols.ts";
import { itemsThatFit } from "../system/limits.ts";
import { fill } from "../system/text.ts";
import { tryReadLines } from "../workspace/try_read.ts";
import type { Workspace } from "../workspace/workspace.ts";

const OUTLINED_FILES = 3;

/**
 * The names that the best files define, each with its line. A question's words are often not the
 * code's, and a model can still tell the right function by its name.
 */
export async function outlineOf(
  hits: Hit[],
  question: string,
  workspace: Workspace,
  room: number,
): Promise<string> {
  const matcher = new Matcher(parseQuery(question));
  const rows: string[] = [];
  for (const [path, shown] of Map.groupBy(hits, (hit) => hit.path)) {
    const source = new Source(path, await tryReadLines(workspace, path) ?? []);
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
    const kept = itemsThatFit(entries, room / (rows.length + 1 < OUTLINED_FILES ? 2 : 1), Infinity);
    const rest = kept.length < entries.length ? [`and ${entries.length - kept.length} more`] : [];
    rows.push(`- ${path} defines ${[...kept, ...rest].join(", ")}`);
    room -= rows.at(-1)!.length;
    if (rows.length === OUTLINED_FILES || room <= 0) break;
  }
  return rows.length > 0 ? fill(outlinePrompt, { outline: rows.join("\n") }) : "";
}
