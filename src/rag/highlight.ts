/** Finds the words to highlight in search results, for the terminal and the page. */
import { type Excerpt, numberedLines } from "../system/excerpts.ts";
import { parseQuery } from "./query.ts";
import { termsOf, WORD } from "./terms.ts";

/** The words of the excerpts that match the query. For "retry", they may be `retry` and `MAX_RETRIES`. */
export function matchedWords(excerpts: Excerpt[], query: string): string[] {
  const { subjects, terms } = parseQuery(query);
  const wanted = subjects.size > 0 ? subjects : terms;
  const words = excerpts.flatMap(numberedLines).flatMap(({ text }) => text.match(WORD) ?? []);
  return [...new Set(words)].filter((word) => termsOf(word).some((term) => wanted.has(term)));
}
