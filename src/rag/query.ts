/** Turns a question, or a few keywords, into the weighted terms that a search looks for. */
import { partsOf, stem, termsOf, wholeTerm, WORD } from "./terms.ts";

export const STOP_WORDS = new Set(
  `a an and are as at be by can do does for from how i in into is it its of on or that the this to
  was we what when where which who why with you work works happen happens if me my`.split(/\s+/),
);

/** Words that get a low weight. They usually name the action and not its subject, but may be part of a name. */
const WEAK_WORD =
  /^(add|allow|avoid|chore|code|defined|feat|fix|handl(e[sd]?|ing)|implement(s|ed|ation)?|improve|make|refactor|remove|support|update|us(ed?|ing))$/i;
const WEAK_WEIGHT = 0.1;

/** The `b` of `a.b`, `a::b`, `a#b` and `b()`. */
const MEMBER_OR_CALL = /(?<=::|[.#])\w+|\b\w+(?=\()/g;

/** In "which function parses dates?", the word "function" is not what is looked for. */
const ASKS_FOR_NAME = /\b(?:which|what) (?:function|method)\b/i;

/** A pasted log or diff is searched by its start. */
const MAX_WORDS = 200;
const JOINED_WEIGHT = 0.5;

export interface Query {
  text: string;
  words: string[];
  /** Each term's weight. */
  terms: Map<string, number>;
  /** The words that are written like code, or the only word. */
  symbols: string[];
  /** The terms that say what it is about. There are none if it has only stop words and weak ones. */
  subjects: Set<string>;
  /** Whether any word is written like code. */
  hasCode: boolean;
}

export function parseQuery(text: string): Query {
  const all = (text.replace(ASKS_FOR_NAME, "").match(WORD) ?? []).slice(0, MAX_WORDS);
  const members = new Set(text.match(MEMBER_OR_CALL));
  const meaningful = all.filter((word) => members.has(word) || !STOP_WORDS.has(word.toLowerCase()));
  const words = meaningful.length > 0 ? meaningful : all;
  const terms = new Map<string, number>();
  // "render template" should find `renderTemplate`.
  for (let at = 1; at < words.length; at++) {
    terms.set(wholeTerm(`${words[at - 1]}_${words[at]}`), JOINED_WEIGHT);
  }
  for (const term of words.flatMap(termsOf)) terms.set(term, WEAK_WEIGHT);
  for (const term of words.filter((word) => !WEAK_WORD.test(word)).flatMap(termsOf)) {
    terms.set(term, 1);
  }
  const isLikeCode = (word: string): boolean => partsOf(word).length > 1 || members.has(word);
  const symbols = words.length === 1 ? words : words.filter(isLikeCode);
  const subjects = new Set(meaningful.filter((word) => !WEAK_WORD.test(word)).flatMap(termsOf));
  return { text, words, terms, symbols, subjects, hasCode: words.some(isLikeCode) };
}

/** The share of the parts of `name` that the query has. */
export function coverage(query: Query, name: string): number {
  if (query.terms.has(wholeTerm(name))) return 1;
  const parts = partsOf(name.replace(/[-.]/g, "_"));
  return parts.filter((part) => query.terms.has(stem(part))).length / (parts.length || 1);
}
