/** Splits a text into claims. A claim is the words that one citation, or one group of citations, is given for. */
import type { ParsedCitation } from "./formats.ts";
import { FIELD, type Sentence, sentencesIn } from "./sentences.ts";
import { CLAUSE_END, isValue, type Term } from "./terms.ts";

/** Adjacent citations, and the terms of the clause that they are given for. */
export interface Claim {
  citations: ParsedCitation[];
  terms: Term[];
  /** The terms of the whole sentence. */
  sentence: Term[];
  /** The terms of the sentences just before this one in its paragraph, as far back as they cite nothing. */
  precedingTerms: Term[];
  /** All citations of the sentence. A term that one of them covers is not expected of the others. */
  beside: ParsedCitation[];
}

/** A claim takes terms from at most this many sentences or lines of code on each side. */
const REACH = 12;
const MAX_BORROWED_TERMS = 200;
/** A sentence with fewer terms than this only says where to look, as "**File:** a.ts:3" does. */
const MIN_TERMS = 3;

const PRONOUN = /^\s*(?:It|They)\b/;

/** Yields the claims of `text`. `citations` must be in the order of the text. */
export function* claimsIn(text: string, citations: ParsedCitation[]): Generator<Claim> {
  const sentences = sentencesIn(text, citations);
  for (const [at, sentence] of sentences.entries()) {
    if (sentence.citations.length === 0) continue;
    const before = uncited(sentences.slice(Math.max(0, at - REACH), at).reverse());
    const after = uncited(sentences.slice(at + 1, at + 1 + REACH));
    const borrowed = termsOf(borrowedBy(sentence, before, after));
    const precedingTerms = termsOf(
      before.filter(({ paragraph }) => paragraph === sentence.paragraph),
    );
    const clauses = clausesOf(sentence);
    for (const [place, { citations, terms }] of clauses.entries()) {
      const near = clauses.slice(Math.max(0, place - REACH), place + REACH);
      yield {
        citations,
        terms: place === clauses.length - 1 ? [...terms, ...borrowed] : terms,
        sentence: [...near.flatMap(({ terms }) => terms), ...borrowed],
        precedingTerms,
        beside: near.flatMap(({ citations }) => citations.slice(0, REACH)),
      };
    }
  }
}

function termsOf(neighbours: Sentence[]): Term[] {
  return neighbours.flatMap(({ terms }) => terms).slice(0, MAX_BORROWED_TERMS);
}

/** Returns the sentences before the first one that has a citation. */
function uncited(sentences: Sentence[]): Sentence[] {
  const end = sentences.findIndex(({ citations }) => citations.length > 0);
  return end < 0 ? sentences : sentences.slice(0, end);
}

/** Returns the neighbouring sentences that belong to a sentence's claim, such as the list or code that it introduces. */
function borrowedBy(sentence: Sentence, before: Sentence[], after: Sentence[]): Sentence[] {
  const { kind, text, terms, paragraph, indent } = sentence;
  const isPointer = terms.length < MIN_TERMS && terms.every((term) => term.kind === "word");
  const [previous] = before;
  const endsParagraph = previous?.paragraph === paragraph && after[0]?.paragraph !== paragraph;
  if (isPointer && kind === "prose" && endsParagraph && !FIELD.test(text)) return [previous];
  const continued = previous?.paragraph === paragraph && PRONOUN.test(text) ? [previous] : [];

  const introduces = kind === "heading" || isPointer || /[:：]\W*$/.test(text.slice(-10));
  const end = after.findIndex((next) => {
    if (next.kind === "heading" || kind === "row") return true;
    return !introduces && next.kind !== "code" && next.indent <= indent;
  });
  const heading = isPointer && previous?.kind === "heading" ? [previous] : [];
  // Such a passage often goes on to causes and fixes, so the cited lines may lack its terms.
  const passage = [...heading, ...end < 0 ? after : after.slice(0, end)].map((one): Sentence => {
    return { ...one, terms: one.terms.map((term) => ({ ...term, ifMissing: "ignore" })) };
  });
  return [...continued, ...passage];
}

/** Gives each citation the terms before it, or the terms after it if the sentence opens with a citation. */
function clausesOf(
  { text, start, citations, terms }: Sentence,
): Pick<Claim, "citations" | "terms">[] {
  const offsetOf = (item: ParsedCitation | Term): number =>
    "span" in item ? item.span[0] : item.offset;
  const items = [...citations, ...terms].sort((a, b) => offsetOf(a) - offsetOf(b));
  const isCitation = (item?: ParsedCitation | Term): item is ParsedCitation =>
    !!item && "span" in item;
  const citationsComeFirst = isCitation(items[0]);
  const lastCitation = items.findLastIndex(isCitation);
  // A clause after the last citation is usually about other code, so only its values must be on the cited lines.
  const end = citations.at(-1)!.span[1];
  const aside = end +
    (text.slice(end - start).match(citationsComeFirst ? /;/ : CLAUSE_END)?.index ?? Infinity);
  const clauses: Pick<Claim, "citations" | "terms">[] = [];
  items.forEach((item, at) => {
    const opens = isCitation(item) === citationsComeFirst &&
      isCitation(items[at - 1]) !== citationsComeFirst;
    if (at === 0 || (opens && at <= lastCitation)) clauses.push({ citations: [], terms: [] });
    const clause = clauses[clauses.length - 1];
    if (isCitation(item)) clause.citations.push(item);
    else if (item.offset < aside || isValue(item)) clause.terms.push(item);
    else clause.terms.push({ ...item, ifMissing: "ignore", isInDoubt: true });
  });
  return clauses;
}
