/**
 * Finds the places that a task may mean, with no model. A place is a whole unit of code: a function,
 * a constant, or some statements of a long function.
 */
import type { CodeIndex } from "../../rag.ts";
import { assignmentOf, constantsIn } from "../rag/constants.ts";
import { bestFirst } from "../rag/hits.ts";
import { kindWeigher } from "../rag/kinds.ts";
import { languageOf, nameIn } from "../rag/languages.ts";
import { eachTerm, Matcher } from "../rag/matcher.ts";
import { coverage, parseQuery } from "../rag/query.ts";
import { commentStart, endOf, indentOf, MAX_CODE_LINE, Source } from "../rag/symbols.ts";
import { defining } from "../rag/terms.ts";
import { filesNamedIn, hasValue, type Task } from "./task.ts";

const FILES_READ = 12;
const MAX_PLACES = 3;
/** A small model copies this many lines reliably, and a CPU writes them in half a minute. */
const MAX_LINES = 24;
/** A longer comment is left out of a place, since the model would only have to copy it. */
const MAX_COMMENT_LINES = 3;
/** The weight of a task's word by where it occurs. A word on the line itself weighs 1. */
const NEARBY = { block: 0.7, comment: 0.5, path: 0.8, related: 0.5 };
/**
 * What a line's score is multiplied by. The first line of a long class is seldom what is to change,
 * and a line with no value cannot be where a value is replaced.
 */
const BOOSTS = { named: 2, described: 1.25, literal: 1.2, longType: 0.5, noValue: 0.5 };
/** A later place must score this share of the best, since a small model changes whatever it is shown. */
const WEAKEST_SHARE = 0.7;

/** Lines of a file, by their numbers. A long comment among them is left out. */
export interface Place {
  source: Source;
  lines: number[];
}

interface ScoredLine {
  source: Source;
  line: number;
  score: number;
}

/** The likeliest places, the best first. */
export async function findPlaces(
  task: Task,
  index: CodeIndex,
  signal?: AbortSignal,
): Promise<Place[]> {
  const scored = scoreLines(task, await readLikelyFiles(task, index, signal));
  const places: Place[] = [];
  for (const { source, line, score } of scored) {
    if (places.length === MAX_PLACES || score < WEAKEST_SHARE * scored[0].score) break;
    for (const one of [...constantsSetBy(task, source, line, index), { source, line }]) {
      const isNew = !places.some((place) =>
        place.source.path === one.source.path && place.lines.includes(one.line)
      );
      if (isNew) places.push(placeAround(one.source, one.line, task));
    }
  }
  return places.slice(0, MAX_PLACES);
}

/** The files that the task names, or else the best for its words, each with its weight. */
async function readLikelyFiles(
  task: Task,
  index: CodeIndex,
  signal?: AbortSignal,
): Promise<Map<Source, number>> {
  const ranked = (await index.refresh(signal)).rank(parseQuery(task.subject));
  const named = filesNamedIn(task.text, index.workspace.lastListed().map(({ path }) => path));
  const definers = task.names.flatMap((name) => index.filesWith(defining(name)));
  const best = ranked.slice(0, FILES_READ).map(({ path }) => path);
  const weightOf = kindWeigher(task.text);
  const sources = new Map<Source, number>();
  for (
    const path of new Set(named.length > 0 ? named : [...best, ...definers.slice(0, FILES_READ)])
  ) {
    const share = (ranked.find((file) => file.path === path)?.score ?? 0) / ranked[0]?.score || 0;
    // The line decides, and the rank of its file only breaks a near tie.
    const weight = Math.min(1, weightOf(path)) * (0.8 + 0.2 * share);
    sources.set(new Source(path, await index.workspace.readLines(path, signal)), weight);
  }
  return sources;
}

/** Scores each line of code by the task's words, names and values on it and around it. Rare ones count most. */
function scoreLines(task: Task, sources: Map<Source, number>): ScoredLine[] {
  const matcher = new Matcher(parseQuery(task.subject));
  const literals = [...task.oldValues, ...task.values.filter((one) => task.subject.includes(one))];
  const files = [...sources].map(([source, weight]) => {
    const texts = source.lines.map((text) => text.length > MAX_CODE_LINE ? "" : text);
    return { source, weight, texts, matches: texts.map((text) => matcher.match(text)) };
  });
  const allTexts = files.flatMap(({ texts }) => texts);
  const rarity = (count: number): number => Math.log(1 + allTexts.length / (count + 1));
  const counts = matcher.weights.map(() => 0);
  for (const { exact } of files.flatMap(({ matches }) => matches)) {
    eachTerm(exact, (bit) => counts[bit]++);
  }
  const termWeights = matcher.weights.map((weight, bit) => weight * rarity(counts[bit]));
  const literalWeights = literals.map((value) => {
    const share = task.oldValues.includes(value) ? 1.5 : 0.5;
    return share * rarity(allTexts.filter((text) => hasValue(text, value)).length);
  });

  return files.flatMap(({ source, weight, texts, matches }) => {
    const inPath = matcher.match(source.path).exact;
    const termsOn = (lines: number[]): number =>
      lines.reduce((all, line) => all | matches[line - 1].exact, 0);
    return texts.flatMap((text, at) => {
      const line = at + 1;
      if (!isCandidate(task, source, line) || !text.trim()) return [];
      const blocks = source.blocksAround(line);
      const shares: [number, number][] = [
        [matches[at].exact, 1],
        [inPath, NEARBY.path],
        [termsOn(blocks), NEARBY.block],
        [matches[at].related, NEARBY.related],
        [
          termsOn([line, ...blocks.slice(0, 1)].flatMap((one) => commentOf(source, one))),
          NEARBY.comment,
        ],
      ];
      let score = 0;
      termWeights.forEach((termWeight, bit) => {
        score += termWeight * (shares.find(([terms]) => terms & 1 << bit)?.[1] ?? 0);
      });
      literals.forEach((value, at) => score += hasValue(text, value) ? literalWeights[at] : 0);
      // In a short file that the task names, any function may be meant.
      if (sources.size === 1 && texts.length <= 4 * MAX_LINES && isFunction(source, line)) {
        score ||= 1;
      }
      if (score === 0) return [];
      return { source, line, score: score * weight * boostOf(task, matcher, source, line) };
    });
  }).sort(bestFirst);
}

function isCandidate(task: Task, source: Source, line: number): boolean {
  if (source.isComment(line)) return task.isAboutComments;
  if (task.newFunction) return isFunction(source, line);
  return !nameIn(source.text(line), languageOf(source.path)?.imports) ||
    /\bimport/i.test(task.text);
}

/** `LIMIT = 5`, `"limit": 5` or `#define LIMIT 5`. The group is the name. */
const SETS_NAME =
  /^\s*(?:#\s*define\s+(\w+)\s|(?:[\w<>[\]()*&]+ +)*?[@:"']?(?:\w+\.)?([\w-]+)["']?(?:: [^=]+| [\w.]+)? *(?::?=(?![=~])|: ))/;
/** `set("limit", 5)`, `getenv("LIMIT", "5")` or `set :limit, 5`. The group is the name. */
const SETS_KEY = /^[^"']*?\w[( ]["':]([\w .-]+)["']?, /;
/** The string in `get("limit")` or `config["limit"]` names a value that is set elsewhere. */
const READS_KEY = /(?:\b(?:get|getenv)\(|\w\[)(["'])[^"']*\1[)\]](?! *=[^=])/gi;
const LITERAL = /["']|\b(?:\d|true|false|True|False)/;

/** A definition counts for more than a use, and most if the task spells its name out. */
function boostOf(task: Task, { query }: Matcher, source: Source, line: number): number {
  const text = source.text(line).replace(READS_KEY, "");
  const assigned = text.match(SETS_KEY) ?? text.match(SETS_NAME);
  const setName = assigned?.slice(1).find(Boolean);
  const around = [line, ...source.blocksAround(line)].map((one) => source.nameAt(one));
  const isNamed = (name?: string): boolean => Boolean(name && task.names.includes(name));
  const isDescribed = (name?: string): boolean => Boolean(name && coverage(query, name) === 1);
  const setsValue = assigned && LITERAL.test(text.slice(assigned[0].length));
  const names = [...around, ...setsValue || !source.headerOf(line) ? [setName] : []];
  let boost = names.some(isNamed) ? BOOSTS.named : names.some(isDescribed) ? BOOSTS.described : 1;
  // A new number most likely takes the place of a number, and a new string that of a string.
  const likeValue = task.values.map((value) => /^[\d.]+$/.test(value) ? /\b\d/ : /["']/);
  const leadsToValue = isNamed(around[0]) || isDescribed(around[0]) || constantsIn(text).length > 0;
  if (likeValue.some((literal) => literal.test(text))) boost *= BOOSTS.literal;
  else if (task.replacesValue && !leadsToValue) boost *= BOOSTS.noValue;
  if (setsValue && task.values.length > 0) boost *= BOOSTS.literal;
  const opensType = around[0] && !isFunction(source, line) &&
    endOf(source.lines, line) > line + MAX_LINES;
  return opensType ? boost * BOOSTS.longType : boost;
}

/** For a task with a new value, returns the definitions of the constants that the line uses, since the value is set there. */
function constantsSetBy(
  task: Task,
  source: Source,
  line: number,
  index: CodeIndex,
): Omit<ScoredLine, "score">[] {
  if (task.values.length === 0 || LITERAL.test(source.text(line)) || task.onlyAdds) return [];
  const query = parseQuery(task.text);
  return constantsIn(source.text(line)).filter((name) => coverage(query, name) > 0).flatMap(
    (name) => {
      const found = assignmentOf(name, source, index);
      return found && LITERAL.test(found.source.text(found.first))
        ? { source: found.source, line: found.first }
        : [];
    },
  );
}

/** Returns the function around a line if it is short, and else the largest enclosing statement that is short. */
export function placeAround(source: Source, line: number, task: Task): Place {
  const linesOf = (first: number, last: number): number[] => {
    const lines = range(first, last);
    const comments = lines.filter((one) => source.isComment(one));
    const keepsComments = comments.length <= MAX_COMMENT_LINES || task.isAboutComments;
    return keepsComments ? lines : lines.filter((one) => !source.isComment(one));
  };
  const unitAt = (start: number): number[] =>
    linesOf(commentStart(source.lines, start), unitEnd(source, start));
  const start = source.isComment(line) ? source.definitionOf(line) || line : line;
  const holder = [start, ...source.blocksAround(start)].find((one) => isFunction(source, one));
  if (holder && unitAt(holder).length <= MAX_LINES) return { source, lines: unitAt(holder) };
  // A line that opens a long block stands for its first statements.
  if (unitAt(start).length > MAX_LINES) {
    return { source, lines: unitAt(start).slice(0, MAX_LINES / 2) };
  }
  const blocks = holder ? source.blocksAround(start).filter((one) => one > holder) : [];
  let lines = unitAt(blocks.findLast((one) => unitAt(one).length <= MAX_LINES) ?? start);
  // In a function, a statement is shown with its neighbours up to the next blank line.
  const indent = indentOf(source.text(lines[0]));
  const isSibling = (one: number): boolean =>
    source.text(one).trim() !== "" && indentOf(source.text(one)) === indent;
  while (holder && isSibling(lines.at(-1)! + 1)) {
    const wider = linesOf(lines[0], unitEnd(source, lines.at(-1)! + 1));
    if (wider.length > MAX_LINES / 2) break;
    lines = wider;
  }
  return { source, lines };
}

/** Returns the last line of the statement at `line`, without a bracket that closes the block around it. */
export function unitEnd(source: Source, line: number): number {
  if (source.text(line).trimEnd().endsWith(";")) return line;
  let end = endOf(source.lines, line);
  while (end > line && indentOf(source.text(end)) < indentOf(source.text(line))) end--;
  return end;
}

function isFunction(source: Source, line: number): boolean {
  const name = source.nameAt(line);
  return Boolean(name) &&
    !/\b(?:class|module|struct|enum|interface|trait) /.test(source.text(line)) &&
    /\b(?:def|fn|func|fun|function)\b|=>|^[^=]*\(/.test(source.text(line));
}

/** The comment above a line, or the docstring under it. */
function commentOf(source: Source, line: number): number[] {
  let last = line;
  while (source.nameAt(line) && source.isComment(last + 1) && last < line + MAX_COMMENT_LINES) {
    last++;
  }
  return [...range(commentStart(source.lines, line), line - 1), ...range(line + 1, last)];
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}
