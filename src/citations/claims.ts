/** Works out which words of a text each of its citations speaks for. */
import type { Span } from "./references.ts";
import type { Written } from "./spellings.ts";
import {
  CITED,
  CLAUSE_END,
  CODE_OR_QUOTE,
  DENIAL,
  HEDGE,
  isValue,
  QUOTED,
  type Term,
  termsOfCodeLine,
  termsOfSentence,
} from "./terms.ts";

/** Citations that stand together, and what they are cited for. */
export interface Claim {
  citations: Written[];
  terms: Term[];
  /** The terms of the whole sentence. */
  sentence: Term[];
  /** Those of the sentences that lead up to it and cite nothing. */
  lead: Term[];
  /** The citations of the whole sentence, which share its terms among them. */
  beside: Written[];
}

/** A sentence, a heading, a table's row or a line of a code block. */
interface Sentence {
  kind: "prose" | "heading" | "row" | "code";
  text: string;
  start: number;
  citations: Written[];
  terms: Term[];
  /** A list belongs to the paragraph that leads in to it. */
  paragraph: number;
  /** How far its line is indented, with a list's marker counted in. */
  indent: number;
}

/** A citation speaks for this many sentences or lines of code to either side, and no more. */
const REACH = 12;
const MAX_BORROWED_TERMS = 200;
/** A sentence with fewer terms than this only says where to look, as "**File:** a.ts:3" does. */
const MIN_TERMS = 3;

const PRONOUN = /^\s*(?:It|They)\b/;
const FENCE = /^\s*(?:```|~~~)/;
const LINE_START = /^\s*(?:>\s*)*(?:(?:[-*+•]|\d+[.)]|#{1,6})\s+|\|\s*\d\d?\s*(?=\|))?/;
const FIELD = /^\s*\*\*[^*]{1,40}(?::\*\*|\*\*:)/;
/** A citation that follows the full stop belongs to the sentence before it. */
const SENTENCE_END =
  /(?:(?<!\b(?:e\.g|i\.e|vs|cf|^\W*\d+))[.!?][)*]*(?=\s|$)|[。！？])(?: ?[([【（]\ue001?\ue000[\ue000\ue001,; ]*[)\]】）]\.?)?/g;

/** `citations` are those of `text`, in order. */
export function* claimsIn(text: string, citations: Written[]): Generator<Claim> {
  const sentences = sentencesIn(text, citations);
  for (const [at, sentence] of sentences.entries()) {
    if (sentence.citations.length === 0) continue;
    const before = uncited(sentences.slice(Math.max(0, at - REACH), at).reverse());
    const after = uncited(sentences.slice(at + 1, at + 1 + REACH));
    const borrowed = termsOf(borrowedBy(sentence, before, after));
    const lead = termsOf(before.filter(({ paragraph }) => paragraph === sentence.paragraph));
    const clauses = clausesOf(sentence);
    for (const [place, { citations, terms }] of clauses.entries()) {
      const near = clauses.slice(Math.max(0, place - REACH), place + REACH);
      yield {
        citations,
        terms: place === clauses.length - 1 ? [...terms, ...borrowed] : terms,
        sentence: [...near.flatMap(({ terms }) => terms), ...borrowed],
        lead,
        beside: near.flatMap(({ citations }) => citations.slice(0, REACH)),
      };
    }
  }
}

/** The terms of each sentence of a text that has no citations. */
export function termsBySentence(text: string): Term[][] {
  return sentencesIn(text, []).filter(({ kind }) => kind === "prose").map(({ terms }) => terms);
}

function termsOf(neighbours: Sentence[]): Term[] {
  return neighbours.flatMap(({ terms }) => terms).slice(0, MAX_BORROWED_TERMS);
}

/** The sentences up to the first that has a citation of its own. */
function uncited(sentences: Sentence[]): Sentence[] {
  const end = sentences.findIndex(({ citations }) => citations.length > 0);
  return end < 0 ? sentences : sentences.slice(0, end);
}

/** The neighbours that a sentence cites for: what it introduces, or what it is only a pointer for. */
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
  // Such a passage goes on to causes and cures, so the lines need not have all of it.
  const passage = [...heading, ...end < 0 ? after : after.slice(0, end)].map((one): Sentence => {
    return { ...one, terms: one.terms.map((term) => ({ ...term, force: "optional" })) };
  });
  return [...continued, ...passage];
}

/** A citation mostly follows its terms. In a sentence that opens with one, each leads its own. */
function clausesOf(
  { text, start, citations, terms }: Sentence,
): Pick<Claim, "citations" | "terms">[] {
  const offsetOf = (item: Written | Term): number => "span" in item ? item.span[0] : item.offset;
  const items = [...citations, ...terms].sort((a, b) => offsetOf(a) - offsetOf(b));
  const isCitation = (item?: Written | Term): item is Written => !!item && "span" in item;
  const citationsLead = isCitation(items[0]);
  const lastCitation = items.findLastIndex(isCitation);
  // A new clause after the last citation goes on to a caller, a cause or a consequence.
  const end = citations.at(-1)!.span[1];
  const aside = end +
    (text.slice(end - start).match(citationsLead ? /;/ : CLAUSE_END)?.index ?? Infinity);
  const clauses: Pick<Claim, "citations" | "terms">[] = [];
  items.forEach((item, at) => {
    const opens = isCitation(item) === citationsLead && isCitation(items[at - 1]) !== citationsLead;
    if (at === 0 || (opens && at <= lastCitation)) clauses.push({ citations: [], terms: [] });
    const clause = clauses[clauses.length - 1];
    if (isCitation(item)) clause.citations.push(item);
    else if (item.offset < aside || isValue(item)) clause.terms.push(item);
    else clause.terms.push({ ...item, force: "optional", isInDoubt: true });
  });
  return clauses;
}

function sentencesIn(text: string, citations: Written[]): Sentence[] {
  const sentences: Sentence[] = [];
  let [paragraph, offset, nextCitation] = [0, 0, 0];
  let inFence = false;
  let isExample = false;
  for (const line of logicalLines(withCitationsHidden(text, citations))) {
    const isFence = FENCE.test(line);
    const previous = sentences.at(-1)?.text ?? "";
    if (isFence && (inFence = !inFence)) isExample = HEDGE.test(previous) || DENIAL.test(previous);
    const kind = inFence || isFence
      ? "code"
      : /^\s*\|/.test(line)
      ? "row"
      : /^\s*#+ /.test(line)
      ? "heading"
      : "prose";
    if (kind !== "prose" || (!line.trim() && !/:\W*$/.test(previous.slice(-10)))) paragraph++;
    const indent = markerOf(line).length;
    for (const [start, end] of kind === "prose" ? splitSentences(line) : [[indent, line.length]]) {
      const text = line.slice(start, end);
      const own: Written[] = [];
      while (citations[nextCitation]?.span[0] < offset + end) own.push(citations[nextCitation++]);
      const terms = kind === "code"
        ? termsOfCodeLine(isFence ? "" : line, offset).map((term) => ({
          ...term,
          isInDoubt: isExample,
        }))
        : termsOfSentence(text, offset + start);
      if (terms.length + own.length === 0) continue;
      sentences.push({
        kind,
        text,
        start: offset + start,
        citations: own,
        terms,
        paragraph,
        indent,
      });
    }
    if (kind !== "prose") paragraph++;
    offset += line.length + 1;
  }
  return sentences;
}

/** The lines of a text, where a paragraph that is wrapped over several counts as one. */
function logicalLines(text: string): string[] {
  const lines: string[] = [];
  let inFence = false;
  let mayContinue = false;
  for (const line of text.split("\n")) {
    if (FENCE.test(line)) inFence = !inFence;
    const isProse = !inFence && !FENCE.test(line) && !/^\s*(?:$|\||#{1,6} )/.test(line);
    const startsItem = markerOf(line).trim() !== "" || FIELD.test(line);
    if (mayContinue && isProse && !startsItem) lines[lines.length - 1] += ` ${line}`;
    else lines.push(line);
    mayContinue = isProse;
  }
  return lines;
}

/** What opens a line before its words: an indent, a bullet or a number. */
function markerOf(line: string): string {
  return line.match(LINE_START)?.[0] ?? "";
}

function withCitationsHidden(text: string, citations: Written[]): string {
  let hidden = "";
  for (const { span: [start, end] } of citations) {
    if (start < hidden.length) continue;
    // A backtick inside a citation still opens or closes a code span.
    hidden += text.slice(hidden.length, start) + text.slice(start, end).replace(/[^`\n]/g, CITED);
  }
  return hidden + text.slice(hidden.length);
}

function splitSentences(line: string): Span[] {
  const prose = line.replace(CODE_OR_QUOTE, (quoted) => quoted.replace(/[^\ue000]/g, QUOTED));
  const spans: Span[] = [];
  let start = markerOf(line).length;
  for (const { index, 0: ending } of prose.matchAll(SENTENCE_END)) {
    if (index < start) continue;
    spans.push([start, index + ending.length]);
    start = index + ending.length;
  }
  return [...spans, [start, line.length]];
}
