/** Ranks the files for a query: by BM25 on each whole file and on its best chunk. */
import { Columns } from "./columns.ts";
import { bestFirst, type RankedFile } from "./hits.ts";
import type { IndexData } from "./index_file.ts";
import { kindWeigher, SCRIPT } from "./kinds.ts";
import { pathBonus, versionWeight } from "./priors.ts";
import type { Query } from "./query.ts";
import { relatedTerms } from "./synonyms.ts";
import { bucketOf, defining, inPath, inSymbol } from "./terms.ts";

/** `k1` is how slowly repeats of a term stop counting; `b` is how much length counts against. */
const CHUNK_BM25 = { k1: 3, b: 0.35 };
const FILE_BM25 = { k1: 5, b: 0.25 };
/** A term in a file's path, or in a name that it defines, counts as this many in its text. */
const PATH_COUNT = 3;
const SYMBOL_COUNT = 4;
/** What a term counts where the code has another word for it. */
const RELATED_COUNT = 0.2;
/** Shares of the best score. */
const CHUNK_SHARE = 0.4;
const DEFINITION_BONUS = 0.3;
/** The work is done in the larger files: one of ten times the size counts a tenth more. */
const SIZE_EXPONENT = 0.04;
/** Judging a path is slow, so only this many files, those whose terms match best, are judged. */
const CANDIDATES = 200;

interface Matches {
  /** Both have a score for each file. */
  bestChunkScores: Float64Array;
  fileScores: Float64Array;
  /** How rare each term of the query is among the files. */
  rarities: Map<string, number>;
}

/** Which file each chunk belongs to, and the other sums that every query needs. */
export class Ranker {
  readonly #columns: Columns;
  readonly #fileOf: Int32Array;
  readonly #fileLengths: Float64Array;

  constructor(readonly data: IndexData) {
    this.#columns = new Columns(data.columns);
    this.#fileOf = new Int32Array(data.ends.length);
    this.#fileLengths = new Float64Array(data.paths.length);
    let chunk = 0;
    data.chunkCounts.forEach((count, file) => {
      for (const end = chunk + count; chunk < end; chunk++) {
        this.#fileOf[chunk] = file;
        this.#fileLengths[file] += data.lengths[chunk];
      }
    });
  }

  /** The best files, best first. There are at least `limit`, if so many match. */
  rank(query: Query, limit = 0): RankedFile[] {
    const { paths } = this.data;
    const { bestChunkScores, fileScores, rarities } = this.#match(query);
    const candidates = [...fileScores.keys()].filter((file) => fileScores[file] > 0)
      .sort((a, b) => fileScores[b] - fileScores[a] || (paths[a] < paths[b] ? -1 : 1))
      .slice(0, Math.max(CANDIDATES, limit));
    const rivals = candidates.map((file) => paths[file]);
    const kindWeight = kindWeigher(query.text, new Set(this.filesWith(SCRIPT)));

    const ranked = candidates.map((file) => {
      const path = paths[file];
      const ofText = CHUNK_SHARE * bestChunkScores[file] + (1 - CHUNK_SHARE) * fileScores[file];
      const weight = kindWeight(path) * versionWeight(query.text, path, rivals) *
        (1 + this.#fileLengths[file]) ** SIZE_EXPONENT;
      return { path, score: (ofText + pathBonus(query, rarities, path)) * weight };
    });
    return ranked.sort((a, b) => bestFirst(a, b) || (a.path < b.path ? -1 : 1));
  }

  has(term: string): boolean {
    return this.#columns.find(bucketOf(term)) !== undefined;
  }

  /** The files that have `term`. A shared bucket may add a false one. */
  filesWith(term: string): string[] {
    const paths = new Set<string>();
    this.#eachChunkWith(term, (chunk) => paths.add(this.data.paths[this.#fileOf[chunk]]));
    return [...paths].sort();
  }

  #match(query: Query): Matches {
    const { data } = this;
    // Keywords and commit subjects are in the code's own words already. A question is not.
    const related = query.text.includes("?") ? relatedTerms(query) : undefined;
    const chunks = new Bm25(data.lengths, CHUNK_BM25);
    const files = new Bm25(this.#fileLengths, FILE_BM25);
    const rarities = new Map<string, number>();
    const count = (term: string, share: number): void =>
      this.#eachChunkWith(term, (chunk, times) => {
        chunks.count(chunk, share * times);
        files.count(this.#fileOf[chunk], share * times);
      });
    for (const [term, weight] of query.terms) {
      count(term, 1);
      for (const other of related?.get(term) ?? []) count(other, RELATED_COUNT);
      // The terms of a whole file are kept with its first chunk.
      this.#eachChunkWith(inSymbol(term), (first, times) => {
        files.count(this.#fileOf[first], SYMBOL_COUNT * times);
      });
      this.#eachChunkWith(inPath(term), (first) => {
        const file = this.#fileOf[first];
        files.count(file, PATH_COUNT);
        for (let at = 0; at < data.chunkCounts[file]; at++) chunks.count(first + at, PATH_COUNT);
      });
      chunks.finishTerm(weight);
      rarities.set(term, files.finishTerm(weight));
    }
    const chunkScores = chunks.shares();
    const bonus = DEFINITION_BONUS / CHUNK_SHARE / query.symbols.length;
    for (const symbol of query.symbols) {
      this.#eachChunkWith(defining(symbol), (chunk) => chunkScores[chunk] += bonus);
    }
    const bestChunkScores = new Float64Array(data.paths.length);
    this.#fileOf.forEach((file, chunk) => {
      bestChunkScores[file] = Math.max(bestChunkScores[file], chunkScores[chunk]);
    });
    return { bestChunkScores, fileScores: files.shares(), rarities };
  }

  #eachChunkWith(term: string, visit: (chunk: number, times: number) => void): void {
    this.#columns.find(bucketOf(term))?.forEach(visit);
  }
}

class Bm25 {
  readonly #scores: Float64Array;
  readonly #counts: Float64Array;
  readonly #meanLength: number;
  #matched: number[] = [];

  constructor(readonly lengths: number[] | Float64Array, readonly parameters: typeof FILE_BM25) {
    this.#scores = new Float64Array(lengths.length);
    this.#counts = new Float64Array(lengths.length);
    let total = 0;
    for (let at = 0; at < lengths.length; at++) total += lengths[at];
    this.#meanLength = total / lengths.length || 1;
  }

  count(document: number, count: number): void {
    if (this.#counts[document] === 0) this.#matched.push(document);
    this.#counts[document] += count;
  }

  /** Scores what was counted, and returns the term's rarity: 1 if just one document has it. */
  finishTerm(weight: number): number {
    const { k1, b } = this.parameters;
    const rarity = this.#rarity(this.#matched.length) / this.#rarity(1);
    for (const document of this.#matched) {
      const count = this.#counts[document];
      const relativeLength = 1 - b + b * this.lengths[document] / this.#meanLength;
      this.#scores[document] += weight * rarity * count / (count + k1 * relativeLength);
      this.#counts[document] = 0;
    }
    this.#matched = [];
    return rarity;
  }

  /** Each score as a share of the best. */
  shares(): Float64Array {
    const best = this.#scores.reduce((most, score) => Math.max(most, score), 0) || 1;
    return this.#scores.map((score) => score / best);
  }

  #rarity(matches: number): number {
    return Math.log((this.lengths.length + 1) / (matches + 0.5));
  }
}
