/** The other words that code may have for the words of a question. */
import { type Query, STOP_WORDS } from "./query.ts";
import { stem } from "./terms.ts";

/** What code calls the things that a question asks for in everyday words. */
const CODE_WORDS = new Map(
  Object.entries({
    big: "size limit max",
    large: "size limit max",
    largest: "max",
    smallest: "min",
    long: "length max timeout duration",
    longest: "length max",
    many: "count max limit num",
    much: "size max",
    often: "interval",
    deep: "depth",
    deeply: "depth",
    maximum: "limit",
    wait: "timeout delay",
    error: "raise throw panic exception",
    fail: "error err",
    remove: "strip delete",
  }).map(([word, others]) => [stem(word), others.split(" ").map(stem)]),
);

/** Code cuts words down to between three and six letters: `env`, `max`, `config`. */
const ABBREVIATION_LENGTHS = [3, 4, 5, 6];
/** These start many words, and stand for none of them: `def` is not short for "default". */
const KEYWORD = /^(?:class|const|def|end|fun|func|get|int|let|new|non|not|pub|set|str|use|var)$/;

/** For a term of the query, the other terms that may stand for it. */
export function relatedTerms({ words }: Query): Map<string, string[]> {
  const plain = words.length > 1 ? words.filter((word) => /^[A-Z]?[a-z]+$/.test(word)) : [];
  return new Map(plain.map((word) => [stem(word.toLowerCase()), relatedTo(word)]));
}

function relatedTo(written: string): string[] {
  const word = written.toLowerCase();
  const abbreviations = ABBREVIATION_LENGTHS.filter((length) => length <= word.length - 2)
    .map((length) => word.slice(0, length))
    .filter((start) => !KEYWORD.test(start) && !STOP_WORDS.has(start) && start !== stem(word));
  return [...CODE_WORDS.get(stem(word)) ?? [], ...abbreviations];
}
