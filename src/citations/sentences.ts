/** Splits Markdown into sentences, each with its citations and its terms. */
import { codeFencesIn } from "../system/text.ts";
import type { ParsedCitation } from "./formats.ts";
import type { Span } from "./references.ts";
import {
  CITED,
  CODE_OR_QUOTE,
  DENIAL,
  HEDGE,
  QUOTED,
  type Term,
  termsOfCodeLine,
  termsOfSentence,
} from "./terms.ts";

/** A sentence, a heading, a table's row or a line of a code block. */
export interface Sentence {
  kind: "prose" | "heading" | "row" | "code";
  text: string;
  start: number;
  citations: ParsedCitation[];
  terms: Term[];
  /** The number of its paragraph. A list counts as part of the paragraph that introduces it. */
  paragraph: number;
  /** How far its line is indented, with a list's marker counted in. */
  indent: number;
}

const LINE_START = /^\s*(?:>\s*)*(?:(?:[-*+•]|\d+[.)]|#{1,6})\s+|\|\s*\d\d?\s*(?=\|))?/;
/** A bold label that opens a line, as in "**File:** a.ts". */
export const FIELD = /^\s*\*\*[^*]{1,40}(?::\*\*|\*\*:)/;
/** Matches the end of a sentence, with any citation in brackets that follows the full stop. */
const SENTENCE_END =
  /(?:(?<!\b(?:e\.g|i\.e|vs|cf|^\W*\d+))[.!?][)*]*(?=\s|$)|[。！？])(?: ?[([【（]\ue001?\ue000[\ue000\ue001,; ]*[)\]】）]\.?)?/g;

/** The terms of each sentence of a text that has no citations. */
export function termsBySentence(text: string): Term[][] {
  return sentencesIn(text, []).filter(({ kind }) => kind === "prose").map(({ terms }) => terms);
}

export function sentencesIn(text: string, citations: ParsedCitation[]): Sentence[] {
  const sentences: Sentence[] = [];
  let [paragraph, offset, nextCitation] = [0, 0, 0];
  let isExample: boolean | undefined;
  for (const { line, kind, isFence } of logicalLines(withCitationsHidden(text, citations))) {
    const previous = sentences.at(-1)?.text ?? "";
    // Code that follows "for example" or "instead of" need not be in the repository.
    isExample = kind === "code"
      ? isExample ?? (HEDGE.test(previous) || DENIAL.test(previous))
      : undefined;
    if (kind !== "prose" || (!line.trim() && !/:\W*$/.test(previous.slice(-10)))) paragraph++;
    const indent = markerOf(line).length;
    for (const [start, end] of kind === "prose" ? splitSentences(line) : [[indent, line.length]]) {
      const text = line.slice(start, end);
      const own: ParsedCitation[] = [];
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

interface Line {
  line: string;
  kind: Sentence["kind"];
  /** Whether the line opens or closes a code block. */
  isFence: boolean;
}

/** Splits a text into lines, and joins the lines of a wrapped paragraph into one. */
function logicalLines(text: string): Line[] {
  const fences = codeFencesIn(text);
  const lines: Line[] = [];
  let [offset, nextFence] = [0, 0];
  let mayContinue = false;
  for (const line of text.split("\n")) {
    while (fences[nextFence]?.end <= offset) nextFence++;
    const fence = fences[nextFence];
    const kind = fence?.start <= offset ? "code" : kindOf(line);
    const isFence = kind === "code" &&
      (fence.start === offset || (fence.isClosed && fence.end <= offset + line.length));
    const isProse = kind === "prose" && line.trim() !== "";
    const startsItem = markerOf(line).trim() !== "" || FIELD.test(line);
    if (mayContinue && isProse && !startsItem) lines[lines.length - 1].line += ` ${line}`;
    else lines.push({ line, kind, isFence });
    mayContinue = isProse;
    offset += line.length + 1;
  }
  return lines;
}

function kindOf(line: string): Sentence["kind"] {
  if (/^\s*\|/.test(line)) return "row";
  return /^\s*#{1,6} /.test(line) ? "heading" : "prose";
}

/** What opens a line before its words: an indent, a bullet or a number. */
function markerOf(line: string): string {
  return line.match(LINE_START)?.[0] ?? "";
}

function withCitationsHidden(text: string, citations: ParsedCitation[]): string {
  let hidden = "";
  for (const { span: [start, end] } of citations) {
    if (start < hidden.length) continue;
    // Keep backticks, since one inside a citation still opens or closes a code span.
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
