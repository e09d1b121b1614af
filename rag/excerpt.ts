/** Narrows a ranked chunk to the lines that are worth showing. */
import { clip } from "../workspace/text.ts";
import { coverage, type Query } from "./query.ts";
import type { RankedChunk } from "./rank.ts";
import { definitionsIn, leadOf } from "./symbols.ts";
import { termsOf, wholeTerm, WORD } from "./words.ts";

export const MAX_LINE_LENGTH = 400;

/** Against 1 for a line that has every term of the query. */
const DEFINITION_WEIGHT = 1.5;
const NAMED_SYMBOL_WEIGHT = 100;

/** Consecutive lines of a file. A very long line is cut, with `…` where text is missing. */
export interface Excerpt {
  path: string;
  start_line: number;
  end_line: number;
  snippet: string;
}

/** Tells which terms of the query a word has. It remembers, since code repeats its words. */
export function termMatcher(query: Query): (word: string) => string[] {
  const known = new Map<string, string[]>();
  return (word) => {
    if (!known.has(word)) known.set(word, termsOf(word).filter((term) => query.terms.has(term)));
    return known.get(word)!;
  };
}

export function bestExcerpt(
  { path, start_line, end_line }: RankedChunk,
  fileLines: string[],
  query: Query,
  size: number,
  matches: (word: string) => string[],
): Excerpt {
  const lines = fileLines.slice(start_line - 1, end_line);
  const terms = lines.map((line) => new Set((line.match(WORD) ?? []).flatMap(matches)));
  const linesWith = Map.groupBy(terms.flatMap((set) => [...set]), (term) => term);
  // A term counts for less the more lines have it.
  const worth = terms.map((set) =>
    [...set].reduce((sum, term) => sum + linesWith.get(term)!.length ** -0.5, 0) / linesWith.size ||
    0
  );
  for (const { name, line } of definitionsIn(path, lines)) {
    const isNamed = query.symbols.some((symbol) => wholeTerm(symbol) === wholeTerm(name));
    worth[line - 1] += DEFINITION_WEIGHT * coverage(query, name) * worth[line - 1] +
      NAMED_SYMBOL_WEIGHT * (Number(isNamed) + Number(query.symbols.includes(name)));
  }

  // The best line is one that is worth much itself, and is followed by more.
  const reach = worth.map((own, at) =>
    worth.slice(at, at + size - 2).reduce((a, b) => a + b, 2 * own)
  );
  const best = reach.indexOf(Math.max(...reach));
  const lead = Math.max(Math.min(leadOf(lines, best + 1) - 1, best - 1), best - (size >> 2));
  let first = Math.max(0, Math.min(lead, lines.length - size));
  let last = Math.min(first + size, lines.length) - 1;
  while (first < last && /^[\s)\]};]*$/.test(lines[first])) first++;
  while (last > first && !lines[last].trim()) last--;

  const shown = lines.slice(first, last + 1).map((line) => {
    if (line.length <= MAX_LINE_LENGTH) return line;
    const focus = line.matchAll(WORD).find(([word]) => matches(word).length > 0)?.index;
    return clip(line, MAX_LINE_LENGTH, focus);
  });
  return {
    path,
    start_line: start_line + first,
    end_line: start_line + last,
    snippet: shown.join("\n"),
  };
}
