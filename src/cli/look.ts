/** The commands that search, with no model. */
import { findLines } from "../rag/find.ts";
import { citationOf, type Excerpt } from "../system/excerpts.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { filesMatching } from "../workspace/globs.ts";
import { fitToScreen, renderExcerpts } from "./excerpts.ts";
import type { Invocation } from "./invocation.ts";
import { cyan } from "./terminal.ts";

const LINES_PER_HIT = 15;
const DEFAULT_MATCHES = 1000;

export async function search(
  { index, workspace, operands, flags, output }: Invocation,
): Promise<void> {
  const query = operands.join(" ");
  const results = await index.search(query, { limit: flags.k, lines: LINES_PER_HIT });
  output({ results }, () => {
    const searched = count(workspace.lastListed().length, "file");
    const render = (shown: Excerpt[]): string => renderExcerpts(shown, query);
    return fitToScreen(results, render, flags.all ? undefined : "--all shows them all.") ||
      `Nothing matches in ${searched}.`;
  });
}

export async function find({ index, operands, flags, output }: Invocation): Promise<void> {
  const [pattern, glob] = operands;
  const limit = flags.k ?? DEFAULT_MATCHES;
  const matches = await findLines(
    index.workspace,
    pattern,
    filesMatching(index.workspace, glob),
    limit + 1,
  );
  if (matches.length > limit) warn(`These are the first ${limit} matches. -k N gives more.`);
  const results = matches.slice(0, limit);
  output({ results }, () => {
    const rows = results.map((line) => `${cyan(citationOf(line))}: ${line.snippet}`);
    return rows.join("\n") || "No lines match.";
  });
}
