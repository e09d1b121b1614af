/** Scores every window of a few lines in the best files, for how well it answers the query. */
import { bestFirst } from "./hits.ts";
import { eachTerm, type Match, type Matcher } from "./matcher.ts";
import { coverage } from "./query.ts";
import { type Lines, MAX_CODE_LINE, type Source } from "./symbols.ts";

export const WINDOW_LINES = 5;

/** The weight of a term by where it occurs. A term in a line of code inside the window weighs 1. */
const COUNT_IN = { comment: 0.6, otherWords: 0.7, header: 0.5, outerHeader: 0.2, path: 0.5 };
/** A term gets half of its weight at this many occurrences, so several terms beat one that is repeated. */
const HALF_SATURATION = 0.8;
/** The window's score is multiplied by these. */
const FACTOR = {
  coveredName: 0.2,
  namedSymbol: 1.3,
  onlySymbol: 3,
  value: 0.25,
  condition: 1.15,
  imports: 0.5,
  tests: 0.4,
};
/** Limits the lines whose windows are scored in full, which is slow. No budget could show this many. */
const ANCHORS_KEPT = 250;

const TEST_MODULE = /^mod tests? \{/;
const ASKS_FOR_VALUE =
  /\b(?:default|value|max\w*|min\w*|limit|\w+est|how (?:many|much|long|big|large|often|deep\w*))\b/i;
/** A name that is given a number or a string: `MAX = 3`, `"port": 80`, `#define EOF (-1)`. */
const SETS_VALUE =
  /\b(\w+)["']?(?:(?:: \w+)? *[=:]>? *|(?<=#\s*define \w+) +)(?:[\w.:]*\()?(?:\w+=)?(?:-?\d|["'/][^"'])/;
/** "What happens if…" is answered by the code that tests for that case. */
const NAMES_A_CASE = /\b(?:if|when)\b/i;
const CONDITION = /^\s*(?:\} else )?(?:if|unless|elif)\b/;
export const IMPORT = /^\s*(?:import|from \S+ import|use|#include|require|package) /;

/** A file that the ranking chose. */
export interface Candidate {
  source: Source;
  /** Its rank's score, as a share of the best file's. */
  weight: number;
  /** The line from which it is shown if no line has a word of the query. */
  start: number;
}

export interface Window extends Lines {
  /** The line that matched. */
  anchor: number;
  /** The line of the definition that the anchor is, describes or lies in; or 0. */
  header: number;
  /** Whether that definition is one that the query names, and starts in the window. */
  isNamed: boolean;
  score: number;
}

/** A candidate, with the terms that each of its lines has. */
type MatchedFile = Candidate & { matches: Match[] };

/** The best windows, best first. Each file has at least one among them. */
export function scoreWindows(candidates: Candidate[], matcher: Matcher): Window[] {
  const files = candidates.map((file) => {
    return { ...file, matches: file.source.lines.map((line) => matcher.match(line)) };
  });
  const weights = termWeights(files, matcher);
  const estimates = files.map((file) => estimatesOf(file, weights));
  const least = new Float64Array(estimates.flat().filter(Boolean)).sort().at(-ANCHORS_KEPT) ?? 0;
  return files.flatMap((file, at) => {
    const anchors = anchorsIn(file.source, estimates[at], least, matcher.query.symbols);
    return windowsIn(file, anchors, weights, matcher);
  }).sort(bestFirst);
}

/** A term counts for less the more lines of these files have it. */
function termWeights(files: MatchedFile[], matcher: Matcher): number[] {
  const linesWith = matcher.weights.map(() => 0);
  const total = files.reduce((sum, { matches }) => sum + matches.length, 0);
  for (const { matches } of files) {
    for (const { exact, related } of matches) eachTerm(exact | related, (bit) => linesWith[bit]++);
  }
  return matcher.weights.map((weight, bit) => weight * Math.log(1 + total / (linesWith[bit] + 1)));
}

/** A quick score for each matching line, from the terms in it and around it. */
function estimatesOf({ matches, weight }: MatchedFile, weights: number[]): number[] {
  const worthOf = (terms: number): number =>
    weights.reduce((sum, weight, bit) => sum + weight * (terms >> bit & 1), 0);
  const terms = matches.map(({ exact, related }) => exact | related);
  return terms.map((own, at) => {
    if (own === 0) return 0;
    const around = terms.slice(Math.max(0, at - 2), at + WINDOW_LINES).reduce((a, b) => a | b);
    return weight * (worthOf(own) + worthOf(around));
  });
}

/** The lines that are scored in full: those whose estimate reaches `least`, or else the best. */
function anchorsIn(source: Source, estimates: number[], least: number, names: string[]): number[] {
  const bar = Math.min(least, estimates.reduce((a, b) => Math.max(a, b), 0));
  // Always keep a definition that the query names, since its estimate is no higher than that of its uses.
  const isNamed = (line: number): boolean =>
    names.some((name) => source.text(line).includes(name)) && source.nameAt(line) !== undefined;
  return estimates.flatMap((score, at) => {
    return score > 0 && (score >= bar || isNamed(at + 1)) ? at + 1 : [];
  });
}

function windowsIn(
  { source, weight, start, matches }: MatchedFile,
  anchors: number[],
  termWeights: number[],
  matcher: Matcher,
): Window[] {
  const { query } = matcher;
  const inPath = matcher.match(source.path).exact;
  const isMatch = (line: number): boolean =>
    (matches[line - 1].exact | matches[line - 1].related) !== 0;
  const asksForValue = ASKS_FOR_VALUE.test(query.text);
  const namesACase = source.isCode && NAMES_A_CASE.test(query.text);
  const counts = new Float64Array(termWeights.length);
  const add = (terms: number, count: number): void => eachTerm(terms, (at) => counts[at] += count);

  function windowAt(first: number, anchor: number): Window {
    const last = Math.min(first + WINDOW_LINES - 1, matches.length);
    const header = source.definitionOf(anchor);
    counts.fill(0);
    for (let line = first; line <= last; line++) {
      const count = source.isComment(line) ? COUNT_IN.comment : 1;
      add(matches[line - 1].exact, count);
      add(matches[line - 1].related, count * COUNT_IN.otherWords);
    }
    for (let line = header; line > 0; line = source.headerOf(line)) {
      add(matches[line - 1].exact, line === header ? COUNT_IN.header : COUNT_IN.outerHeader);
    }
    add(inPath, COUNT_IN.path);
    let score = 0;
    counts.forEach((count, bit) => score += termWeights[bit] * count / (count + HALF_SATURATION));

    const blocks = source.blocksAround(anchor);
    const name = source.isCode && header === anchor ? source.nameAt(header) : undefined;
    const isNamed = name !== undefined && query.symbols.includes(name.replace(/^[$#~]/, ""));
    if (name) score *= 1 + FACTOR.coveredName * coverage(query, name) ** 2;
    const [, assigned] =
      asksForValue && source.text(anchor).slice(0, MAX_CODE_LINE).match(SETS_VALUE) || [];
    if (assigned && !source.isComment(anchor)) {
      const { exact, related } = matcher.match(assigned);
      let terms = 0;
      eachTerm(exact | related, () => terms++);
      score *= 1 + FACTOR.value * Math.min(2, terms);
    }
    if (namesACase && CONDITION.test(source.text(first))) score *= FACTOR.condition;
    if (isNamed) score *= /\s/.test(query.text.trim()) ? FACTOR.namedSymbol : FACTOR.onlySymbol;
    if (source.isCode && [anchor, ...blocks].some((line) => IMPORT.test(source.text(line)))) {
      score *= FACTOR.imports;
    }
    // Rust keeps its tests in the file that they test.
    const isTest = TEST_MODULE.test(source.text(blocks.at(-1) ?? 0));
    if (isTest && !/\btest/i.test(query.text)) score *= FACTOR.tests;
    return { source, first, last, anchor, header, isNamed, score: score * weight };
  }

  const windows: Window[] = [];
  for (const line of anchors) {
    // The answer mostly follows the matching line, as a body follows its condition.
    windows.push(windowAt(line, line));
    if (line > 2 && !isMatch(line - 2)) windows.push(windowAt(line - 2, line));
  }
  return windows.length > 0 ? windows : [windowAt(start, start)];
}
