/** The second stage of a search: reads the best files, and has the best lines chosen from them. */
import { sourcesWith } from "./constants.ts";
import type { Corpus, Hit, Limits, RankedChunk } from "./hits.ts";
import { ASIDE_WEIGHT, isManual } from "./kinds.ts";
import { choosePassages, type DenseScorer } from "./passages.ts";
import type { Query } from "./query.ts";
import { Source } from "./symbols.ts";
import type { Candidate } from "./windows.ts";

/** The answer is nearly always in the best few files, and each one more has to be read. */
const FILES_READ = 12;
/** A manual uses a question's own words where the code does not, so the best ones are read too. */
const MANUALS_READ = 3;
const MANUAL_WEIGHT = 0.8;
/** Above 1, so that a window has to match clearly better to beat one in a better file. */
const RANK_EXPONENT = 1.1;

/** `files` has the best chunk of each file. */
export async function bestPassages(
  index: Corpus,
  files: RankedChunk[],
  query: Query,
  limits: Limits,
  dense?: DenseScorer,
): Promise<Hit[]> {
  const isBudgeted = limits.budget < Infinity;
  const wanted = isBudgeted ? FILES_READ : Math.max(FILES_READ, limits.limit / 2);
  const candidates = await candidatesFrom(index, files, wanted);
  const read = new Map(candidates.map(({ source }) => [source.path, source]));
  const passages = await choosePassages(
    candidates,
    query,
    limits,
    (name) => sourcesWith(index, name, read),
    dense,
  );

  // Under a budget the hits are one answer, best first, with each constant after its use.
  if (isBudgeted) return passages.map(({ share: _, ...hit }) => hit);
  if (dense) return passages.map(({ share: _, ...hit }) => hit).sort((a, b) => b.score - a.score);
  // A plain list is also a ranking of files, so they keep their order.
  const scores = new Map(files.map(({ path, score }) => [path, score]));
  return passages.map(({ share, ...excerpt }) => {
    const score = (scores.get(excerpt.path) ?? 0) * share;
    return { ...excerpt, score: Number(score.toFixed(4)) };
  }).sort((a, b) => b.score - a.score);
}

async function candidatesFrom(
  { workspace }: Corpus,
  files: RankedChunk[],
  wanted: number,
): Promise<Candidate[]> {
  const manuals = files.filter(({ path }) => isManual(path)).slice(0, MANUALS_READ);
  const candidates: Candidate[] = [];
  for (const file of new Set([...files.slice(0, wanted), ...manuals])) {
    // A file can go away between ranking and reading.
    const lines = await workspace.readLines(file.path).catch(() => []);
    if (lines.length < file.start_line) continue;
    const lift = manuals.includes(file) ? MANUAL_WEIGHT / ASIDE_WEIGHT : 1;
    const share = Math.min(1, lift * file.score / files[0].score);
    const source = new Source(file.path, lines);
    candidates.push({ source, weight: share ** RANK_EXPONENT, start: file.start_line });
  }
  return candidates;
}
