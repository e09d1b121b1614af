/** The second stage of a search: reads the best files, and chooses the lines to show from them. */
import { clipLine } from "../system/excerpts.ts";
import { clip } from "../system/text.ts";
import { tryReadLines } from "../workspace/try_read.ts";
import { assignmentOf, constantsIn } from "./constants.ts";
import { bestFirst, type Corpus, type Hit, type Limits, type RankedFile } from "./hits.ts";
import { ASIDE_WEIGHT, isManual } from "./kinds.ts";
import { Matcher } from "./matcher.ts";
import { coverage, type Query } from "./query.ts";
import { FILLER, headerOf, type Range, Selection } from "./selection.ts";
import { commentStart, endOf, Source } from "./symbols.ts";
import { type Candidate, scoreWindows, type Window, WINDOW_LINES } from "./windows.ts";

/** How many of the best files are read. The answer is nearly always in the first few. */
const FILES_READ = 12;
/** The best pages of documentation are read too, since they often use the question's words where the code does not. */
const MANUALS_READ = 3;
const MANUAL_WEIGHT = 0.8;
/** Above 1, so that a window has to match clearly better to beat one in a better file. */
const RANK_EXPONENT = 1.1;
/** Each further window of a file has its score multiplied by this, so that other files get a turn. */
const REPEAT_WEIGHT = 0.96;
/** Lowers a window that repeats a chosen line, as overloads and copies do. */
const DUPLICATE_WEIGHT = 0.5;
/** Under a budget, a window with less than this share of the best score is not worth its lines. */
const WEAKEST_SHARE = 0.05;
/** A window grows by up to this many lines to finish a block that it opens. */
const BLOCK_REST_LINES = 4;
const CONSTANTS_PER_WINDOW = 2;
/** A comment is shown with this much of the code that it describes. */
const DESCRIBED_LINES = 3;
const MAX_COMMENT_LINES = 60;

/** How many windows a model weighs, how much of each it gets, and its weight against the words. */
const DENSE = { windows: 64, length: 800, weight: 1 };

const ASKS_FOR_PLACE = /^\s*(?:where|which (?:function|method|class))\b/i;
const FAILS = /\b(?:throw|raise|panic|abort|assert|reject\(|Err\(|errors\.New|Errorf)/;

/** The lines of the ranked `files` that answer the query best. */
export async function bestPassages(
  index: Corpus,
  files: RankedFile[],
  query: Query,
  limits: Limits,
  dense?: DenseScorer,
): Promise<Hit[]> {
  const isBudgeted = limits.budget < Infinity;
  // Without a budget, half of the hits go to the best files, so that the list shows several files.
  const listed = isBudgeted ? 0 : Math.ceil(limits.limit / 2);
  const candidates = await readBest(index, files, Math.max(FILES_READ, listed));
  const read = new Map(candidates.map(({ source }) => [source.path, source]));
  const matcher = new Matcher(query);
  const scored = scoreWindows(candidates, matcher);
  const windows = dense ? await byMeaning(scored, dense, limits, index) : scored;

  const selection = new Selection(limits);
  for (const { source } of candidates.slice(0, listed)) {
    selection.add(rangeOf(windows.find((window) => window.source === source)!, limits.lines));
  }
  for (const window of inTurn(windows, isBudgeted ? WEAKEST_SHARE : 0)) {
    if (selection.isFull) break;
    selection.add(rangeOf(window, limits.lines));
    if (!window.source.isCode) continue;
    for (const range of companionsOf(window, query)) selection.add(range);
    const values = constantsOf(window, matcher).values()
      .map((name) => assignmentOf(name, window.source, index, read))
      .filter((lines) => lines !== undefined).take(CONSTANTS_PER_WINDOW);
    for (const lines of values) selection.add({ ...lines, score: window.score });
  }
  selection.widen();

  // Under a budget the hits are one answer, best first, with each constant after its use.
  const ranges = isBudgeted || dense ? selection.ranges : scaledToFiles(selection.ranges, files);
  const hits = ranges.map((range) => hitOf(range, matcher));
  return isBudgeted ? hits : hits.sort(bestFirst);
}

async function readBest(index: Corpus, files: RankedFile[], wanted: number): Promise<Candidate[]> {
  const manuals = files.filter(({ path }) => isManual(path)).slice(0, MANUALS_READ);
  const candidates: Candidate[] = [];
  for (const file of new Set([...files.slice(0, wanted), ...manuals])) {
    // A file can go away between ranking and reading.
    const lines = await tryReadLines(index.workspace, file.path) ?? [];
    const { start = 1 } = file;
    if (lines.length < start) continue;
    const lift = manuals.includes(file) ? MANUAL_WEIGHT / ASIDE_WEIGHT : 1;
    const share = Math.min(1, lift * file.score / files[0].score);
    const source = new Source(file.path, lines);
    candidates.push({ source, weight: share ** RANK_EXPONENT, start });
  }
  return candidates;
}

/** Gives the best range of each file that file's score, so that the files keep their order. */
function scaledToFiles(ranges: Range[], files: RankedFile[]): Range[] {
  const ofFile = new Map(files.map(({ path, score }) => [path, score]));
  const bySource = Map.groupBy(ranges, ({ source }) => source);
  return ranges.map((range) => {
    const best = Math.max(...bySource.get(range.source)!.map(({ score }) => score));
    const share = best > 0 ? range.score / best : 1;
    return { ...range, score: (ofFile.get(range.source.path) ?? 0) * share };
  });
}

/** Scores texts for how well they answer the query, the best with 1 and the worst with 0. */
export type DenseScorer = (texts: string[]) => Promise<number[] | undefined>;

/** The best windows, weighed again by a model. The rest keep their order behind them. */
async function byMeaning(
  windows: Window[],
  score: DenseScorer,
  limits: Limits,
  { workspace }: Corpus,
): Promise<Window[]> {
  const sent = new Map<Source, string[]>();
  const top = [...inTurn(windows, 0).take(DENSE.windows)];
  const scores = await score(top.map((window) => {
    const { source, first, last } = rangeOf(window, limits.lines);
    const file = sent.getOrInsertComputed(
      source,
      () => workspace.masked.mask(source.lines.join("\n")).split("\n"),
    );
    const lines = [file[window.header - 1] ?? "", ...file.slice(first - 1, last)];
    // Split names into words, which the model understands better.
    const words = clip(lines.join(" "), DENSE.length).replace(/(?<=[a-z])(?=[A-Z][a-z])|\s+/g, " ");
    return `${source.path}\n${words}`;
  }));
  if (!scores) return windows;
  const weight = DENSE.weight * (windows[0].score || 1);
  const weighed = top.map((one, at) => ({ ...one, score: one.score + weight * scores[at] }));
  return [...weighed, ...windows].sort(bestFirst);
}

/** Orders the windows by score. Each chosen window lowers the scores of similar ones. */
function* inTurn(windows: Window[], weakestShare: number): Generator<Window> {
  let left = windows;
  const turns = new Map<Source, number>();
  const texts = new Set<string>();
  const worthOf = ({ source, anchor, score }: Window): number =>
    score * REPEAT_WEIGHT ** (turns.get(source) ?? 0) *
    (texts.has(source.text(anchor)) ? DUPLICATE_WEIGHT : 1);
  while (left.length > 0) {
    let best = left[0];
    let worth = worthOf(best);
    // No window is worth more than its score, and they are sorted by that.
    for (let at = 1; at < left.length && left[at].score > worth; at++) {
      if (worthOf(left[at]) > worth) worth = worthOf(best = left[at]);
    }
    if (worth < weakestShare * windows[0].score) return;
    yield { ...best, score: worth };
    const { source, first, last } = best;
    turns.set(source, (turns.get(source) ?? 0) + 1);
    for (let line = first; line <= last; line++) texts.add(source.text(line));
    // A window that shares one line with it may still be chosen, and then starts after it.
    const overlaps = (other: Window): boolean =>
      other.source === source && Math.min(last, other.last) > Math.max(first, other.first);
    left = left.filter((other) => other !== best && !overlaps(other));
  }
}

/** A window without the filler at its ends. A definition that the query names is shown from its top. */
function rangeOf({ source, first, last, anchor, isNamed, score }: Window, most: number): Range {
  if (isNamed) {
    first = Math.max(commentStart(source.lines, anchor), anchor - (most >> 2));
    last = Math.max(anchor, Math.min(endOf(source.lines, anchor), anchor + 2 * WINDOW_LINES));
  }
  // If the lines open a block, such as a condition, add the rest of that block.
  const opener = source.blocksAround(last).findLast((line) => line >= anchor);
  const end = opener && source.isCode
    ? endOf(source.lines, opener, last + BLOCK_REST_LINES + 1)
    : 0;
  if (end > last && end <= last + BLOCK_REST_LINES) last = end;
  // If an error is raised just after the lines, add that error.
  const failure = source.lines.slice(last, last + BLOCK_REST_LINES - 1).findIndex((text, at) =>
    source.isCode && FAILS.test(text) && !source.isComment(last + at + 1) &&
    source.headerOf(last + at + 1) === source.definitionOf(anchor)
  );
  last += failure + 1;
  first = Math.max(first, anchor - most + 1);
  last = Math.min(last, first + most - 1);
  while (first < anchor && FILLER.test(source.text(first))) first++;
  while (last > anchor && FILLER.test(source.text(last))) last--;
  return { source, first, last, score };
}

/** Returns the lines that complete a window: the code under a comment, or the place that was asked for. */
function companionsOf(window: Window, query: Query): Range[] {
  const { source, last, header, score } = window;
  const linesFrom = (line: number, count: number): Range => {
    return { source, first: line, last: Math.min(line + count - 1, source.lines.length), score };
  };
  const ranges: Range[] = [];
  const described = source.isComment(window.anchor) ? source.codeFrom(window.anchor) : 0;
  if (described > last && described <= Math.min(last + MAX_COMMENT_LINES, source.lines.length)) {
    ranges.push(linesFrom(described, DESCRIBED_LINES));
  }
  if (header && ASKS_FOR_PLACE.test(query.text)) ranges.push(linesFrom(header, WINDOW_LINES));
  return ranges;
}

/** The constants in a window's code that bear on the query. */
function constantsOf({ source, first, last }: Window, matcher: Matcher): Set<string> {
  const names = source.lines.slice(first - 1, last).flatMap((text, at) => {
    if (source.isComment(first + at)) return [];
    const isMatch = matcher.match(text).exact !== 0;
    return constantsIn(text).filter((name) => isMatch || coverage(matcher.query, name) > 0);
  });
  return new Set(names);
}

function hitOf(range: Range, matcher: Matcher): Hit {
  const { source, first, last, score } = range;
  const shown = (text: string): string => clipLine(text, (long) => matcher.firstMatchIn(long));
  const header = headerOf(range);
  return {
    path: source.path,
    start_line: first,
    end_line: last,
    snippet: source.lines.slice(first - 1, last).map(shown).join("\n"),
    ...header > 0 && { header: { line: header, text: shown(source.text(header)) } },
    score: Number(score.toFixed(4)),
  };
}
