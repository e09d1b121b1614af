/** `search_code`: the index's best passages, as a model gets them. */
import { formatExcerpt, truncated } from "./format.ts";
import type { Tool } from "./tool.ts";

const LINES = 100;
const MAX_HITS = 20;

export const searchCode: Tool<{ query: string; limit?: number }> = {
  name: "search_code",
  description: "Find the code that best fits some keywords or a symbol's name.",
  parameters: { query: { type: "string" }, limit: { type: "integer", optional: true } },
  async run({ query, limit }, { index, signal }): Promise<string> {
    const hits = await index.search(query, {
      ...limit ? { limit: Math.min(limit, MAX_HITS) } : { budget: LINES },
      signal,
    });
    if (hits.length === 0) return "Nothing matches. Try other words, or list_files.";
    return truncated(
      hits.map(formatExcerpt),
      (left) => `${left} more hits do not fit. Use a more specific query.`,
    ).join("\n");
  },
};
