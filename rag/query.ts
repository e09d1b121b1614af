/** What a question asks for: weighted terms, and the symbols that it names. */
import { partsOf, stem, termsOf, wholeTerm, WORD } from "./words.ts";

const STOP_WORDS = new Set(
  ("a an and are as at be by can do does for from how i in into is it its of on or that the this " +
    "to was we what when where which who why with you work works happen happens if me my").split(
      " ",
    ),
);

/** These mostly say what is to be done, not to what. Now and then one is part of a name. */
const WEAK_WORD =
  /^(add|allow|avoid|chore|code|defined|feat|fix|handl(e[sd]?|ing)|implement(s|ed|ation)?|improve|make|refactor|remove|support|update|us(ed?|ing))$/i;
const WEAK_WEIGHT = 0.1;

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

/** The `b` of `a.b`, `a::b`, `a#b` and `b()`. */
const MEMBER_OR_CALL = /(?<=::|[.#])\w+|\b\w+(?=\()/g;

/** In "which function parses dates?", the word "function" is not what is looked for. */
const ASKS_FOR_NAME = /\b(?:which|what) (?:function|method)\b/i;

/** A pasted log or diff is searched by its start. */
const MAX_WORDS = 200;
const JOINED_WEIGHT = 0.5;

export interface Query {
  text: string;
  /** Each term's weight. */
  terms: Map<string, number>;
  /** For a term, the other terms that code may have for it. */
  related: Map<string, string[]>;
  /** The words that are written like code, or the only word. */
  symbols: string[];
}

export function parseQuery(text: string): Query {
  const all = (text.replace(ASKS_FOR_NAME, "").match(WORD) ?? []).slice(0, MAX_WORDS);
  const members = new Set(text.match(MEMBER_OR_CALL));
  const telling = all.filter((word) => members.has(word) || !STOP_WORDS.has(word.toLowerCase()));
  const words = telling.length > 0 ? telling : all;
  const terms = new Map<string, number>();
  // "render template" should find `renderTemplate`.
  for (let at = 1; at < words.length; at++) {
    terms.set(wholeTerm(`${words[at - 1]}_${words[at]}`), JOINED_WEIGHT);
  }
  for (const term of words.flatMap(termsOf)) terms.set(term, WEAK_WEIGHT);
  for (const term of words.filter((word) => !WEAK_WORD.test(word)).flatMap(termsOf)) {
    terms.set(term, 1);
  }
  const symbols = words.filter((word) =>
    words.length === 1 || partsOf(word).length > 1 || members.has(word)
  );
  const plainWords = words.length > 1 ? words.filter((word) => /^[A-Z]?[a-z]+$/.test(word)) : [];
  const related = new Map(plainWords.map((word) => [stem(word.toLowerCase()), relatedTo(word)]));
  return { text, terms, related, symbols };
}

function relatedTo(written: string): string[] {
  const word = written.toLowerCase();
  const abbreviations = ABBREVIATION_LENGTHS.filter((length) => length <= word.length - 2)
    .map((length) => word.slice(0, length))
    .filter((start) => !KEYWORD.test(start) && !STOP_WORDS.has(start) && start !== stem(word));
  return [...CODE_WORDS.get(stem(word)) ?? [], ...abbreviations];
}

/** The share of the parts of `name` that the query has. */
export function coverage(query: Query, name: string): number {
  if (query.terms.has(wholeTerm(name))) return 1;
  const parts = partsOf(name.replace(/[-.]/g, "_"));
  return parts.filter((part) => query.terms.has(stem(part))).length / (parts.length || 1);
}
