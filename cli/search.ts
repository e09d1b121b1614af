import { count } from "../workspace/text.ts";
import type { Invocation } from "./invocation.ts";
import { renderExcerpts } from "./render.ts";

const LINES_PER_HIT = 15;

export async function search(invocation: Invocation): Promise<void> {
  const { index, workspace, flags } = invocation;
  const query = invocation.expect("QUERY...").join(" ");
  const results = await index.search(query, { limit: flags.k, lines: LINES_PER_HIT });
  invocation.output({ results }, () => {
    const searched = count(workspace.lastListed().length, "file");
    return renderExcerpts(results, query) || `Nothing matches in ${searched}.`;
  });
}
