/** Splits an answer into claims, and a claim into the clauses that its citations speak for. */
import type { Span } from "./references.ts";
import type { Written } from "./spellings.ts";
import {
  CITED,
  CODE_OR_QUOTE,
  HEDGE,
  QUOTED,
  type Term,
  termsOfCodeLine,
  termsOfSentence,
} from "./terms.ts";

/** A sentence, a list item's sentence, or a table row. */
export interface Claim {
  text: string;
  span: Span;
  citations: Written[];
  terms: Term[];
  /** The claims of one paragraph, or of one list and its lead-in, have the same number. */
  paragraph: number;
}

const FENCE = /^\s*(```+|~~~+)(\S*)/;
const LINE_START = /^\s*(?:>\s*)*(?:(?:[-*+•]|\d+[.)]|#{1,6})\s+|\|\s*\d\d?\s*(?=\|))?/;
/** A citation that follows the full stop belongs to the sentence before it. */
const SENTENCE_END =
  /(?:(?<!\b(?:e\.g|i\.e|vs|cf))[.!?][)*]*(?=\s|$)|[。！？])(?: ?[([【（]\ue001?\ue000[\ue000\ue001,; ]*[)\]】）]\.?)?/g;

const NOT_A_QUOTATION = /^(?:sh|bash|shell|console|diff|text|txt|mermaid|output)$/i;
const INTRODUCES_EXAMPLE = /\b(?:example|usage|instead|change|replace|add|use it|call it|write) /i;

/** `citations` are those of `answer`, in order. */
export function claimsIn(answer: string, citations: Written[]): Claim[] {
  const claims: Claim[] = [];
  let paragraph = 0;
  let offset = 0;
  let nextCitation = 0;
  let fence: { mark: string; owner?: Claim } | undefined;

  function addClaim(text: string, start: number, terms: Term[]): Claim {
    const own: Written[] = [];
    while (citations[nextCitation]?.span[0] < start + text.length) {
      own.push(citations[nextCitation++]);
    }
    const span: Span = [start, start + text.length];
    const claim = { text, span, citations: own, terms, paragraph };
    claims.push(claim);
    return claim;
  }

  for (const line of logicalLines(withCitationsHidden(answer, citations))) {
    const [, mark, language] = line.match(FENCE) ?? [];
    if (fence && mark?.startsWith(fence.mark)) fence = undefined;
    else if (fence || mark) {
      const previous = claims.at(-1);
      const own = line.includes(CITED) ? addClaim(line, offset, []) : undefined;
      if (fence) fence.owner?.terms.push(...termsOfCodeLine(line, offset));
      else fence = { mark, owner: own ?? (isQuotedBy(previous, language) ? previous : undefined) };
      // A comment such as `// a.ts:3` says where the block comes from.
      if (own && fence.owner?.citations.length === 0) fence.owner = own;
    } else {
      const isRow = /^\s*\|/.test(line);
      const standsAlone = isRow || /^\s*#{1,6} /.test(line) ||
        (!line.trim() && !leadsIn(claims.at(-1)));
      if (standsAlone) paragraph++;
      const spans = isRow ? [[markerOf(line).length, line.length]] : sentencesIn(line);
      for (const [start, end] of spans) {
        const text = line.slice(start, end);
        addClaim(text, offset + start, termsOfSentence(text, offset + start));
      }
      if (standsAlone) paragraph++;
    }
    offset += line.length + 1;
  }
  return claims;
}

/** Whether a claim ends with a colon, and so speaks for the list or the code that follows it. */
export function leadsIn(claim?: Claim): boolean {
  return /[:：]\**\s*$/.test(claim?.text.slice(-10) ?? "");
}

/** The lines of a text, where a paragraph that is wrapped over several counts as one. */
function logicalLines(text: string): string[] {
  const lines: string[] = [];
  let inFence = false;
  let mayContinue = false;
  for (const line of text.split("\n")) {
    if (FENCE.test(line)) inFence = !inFence;
    const isProse = !inFence && !FENCE.test(line) && !/^\s*(?:$|\||#{1,6} )/.test(line);
    const startsItem = markerOf(line).trim() !== "";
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

function withCitationsHidden(answer: string, citations: Written[]): string {
  let hidden = "";
  for (const { span: [start, end] } of citations) {
    if (start < hidden.length) continue;
    // A backtick inside a citation still opens or closes a code span.
    hidden += answer.slice(hidden.length, start) + answer.slice(start, end).replace(/[^`]/g, CITED);
  }
  return hidden + answer.slice(hidden.length);
}

function sentencesIn(line: string): Span[] {
  const prose = line.replace(CODE_OR_QUOTE, (quoted) => quoted.replace(/[^\ue000]/g, QUOTED));
  const spans: Span[] = [];
  let start = markerOf(line).length;
  for (const { index, 0: ending } of prose.matchAll(SENTENCE_END)) {
    if (index < start) continue;
    spans.push([start, index + ending.length]);
    start = index + ending.length;
  }
  if (line.slice(start).trim()) spans.push([start, line.length]);
  return spans;
}

/** A code block quotes the lines that the claim before it cites, unless it is a proposal. */
function isQuotedBy(claim: Claim | undefined, language: string): boolean {
  if (!claim || NOT_A_QUOTATION.test(language)) return false;
  return !HEDGE.test(claim.text) && !INTRODUCES_EXAMPLE.test(claim.text);
}

/** Citations that stand together in a sentence, and the terms that they speak for. */
export interface Clause {
  citations: Written[];
  terms: Term[];
}

/** A citation mostly follows its terms. In a sentence that opens with one, each leads its own. */
export function clausesOf({ citations, terms }: Claim): Clause[] {
  const items = [...citations, ...terms].sort((a, b) => offsetOf(a) - offsetOf(b));
  const isCitation = (item?: Written | Term): item is Written =>
    item !== undefined && "span" in item;
  const citationsLead = isCitation(items[0]);
  const lastCitation = items.findLastIndex(isCitation);
  const clauses: Clause[] = [];
  items.forEach((item, at) => {
    const opens = isCitation(item) === citationsLead && isCitation(items[at - 1]) !== citationsLead;
    if (at === 0 || (opens && at <= lastCitation)) clauses.push({ citations: [], terms: [] });
    const clause = clauses[clauses.length - 1];
    if (isCitation(item)) clause.citations.push(item);
    else clause.terms.push(item);
  });
  return clauses;
}

function offsetOf(item: Written | Term): number {
  return "span" in item ? item.span[0] : item.offset;
}
