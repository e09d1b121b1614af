/** Scores chunks with BM25, then weighs each by what is known of its file. */
import { Bm25 } from "./bm25.ts";
import { type Postings, readColumns } from "./columns.ts";
import { defining, inPath, inSymbol } from "./fields.ts";
import { kindWeigher, versionWeight } from "./kinds.ts";
import { pathBonus } from "./names.ts";
import type { Query } from "./query.ts";
import type { IndexData } from "./store.ts";
import { bucketOf } from "./words.ts";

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
/** Each further chunk of a file counts this much of the last, so one file cannot fill the list. */
const REPEAT_WEIGHT = 0.6;
export const MAX_CHUNKS_PER_FILE = 3;

export interface RankedChunk {
  path: string;
  start_line: number;
  end_line: number;
  score: number;
}

interface Matches {
  chunkScores: Float64Array;
  fileScores: Float64Array;
  /** How rare each term of the query is among the files. */
  rarities: Map<string, number>;
}

/** Which file each chunk belongs to, and the other sums that every query needs. */
export class Ranker {
  readonly #fileOf: Int32Array;
  readonly #firstChunk: number[] = [];
  readonly #fileLengths: Float64Array;

  constructor(readonly data: IndexData) {
    this.#fileOf = new Int32Array(data.ends.length);
    this.#fileLengths = new Float64Array(data.paths.length);
    let chunk = 0;
    data.chunkCounts.forEach((count, file) => {
      this.#firstChunk.push(chunk);
      for (const end = chunk + count; chunk < end; chunk++) {
        this.#fileOf[chunk] = file;
        this.#fileLengths[file] += data.lengths[chunk];
      }
    });
  }

  rank(query: Query, limit: number): RankedChunk[] {
    const { chunkScores, fileScores, rarities } = this.#match(query);
    const candidates = [...fileScores.keys()].filter((file) => fileScores[file] > 0)
      .sort((a, b) =>
        fileScores[b] - fileScores[a] || (this.data.paths[a] < this.data.paths[b] ? -1 : 1)
      ).slice(0, Math.max(CANDIDATES, limit));
    const paths = candidates.map((file) => this.data.paths[file]);
    const kindWeight = kindWeigher(query.text);

    const ranked = candidates.flatMap((file) => {
      const path = this.data.paths[file];
      const ofFile = (1 - CHUNK_SHARE) * fileScores[file] + pathBonus(query, rarities, path);
      const weight = kindWeight(path) * versionWeight(query.text, path, paths) *
        (1 + this.#fileLengths[file]) ** SIZE_EXPONENT;
      return this.#bestChunks(file, chunkScores).map((chunk, place) => {
        const score = (CHUNK_SHARE * chunkScores[chunk] + ofFile) * weight * REPEAT_WEIGHT ** place;
        return { ...this.#rangeOf(chunk), score };
      });
    });
    return ranked.sort((a, b) => b.score - a.score || (a.path < b.path ? -1 : 1)).slice(0, limit);
  }

  #match(query: Query): Matches {
    const { data } = this;
    // Keywords and commit subjects are in the code's own words already. A question is not.
    const related = query.text.includes("?") ? query.related : new Map<string, string[]>();
    const wanted = [...query.terms.keys()]
      .flatMap((term) => [term, inPath(term), inSymbol(term)])
      .concat(query.symbols.map(defining), ...related.values());
    const columns = readColumns(data.columns, wanted.map(bucketOf));
    const column = (term: string): Postings => columns.get(bucketOf(term)) ?? [];

    const chunks = new Bm25(data.lengths, CHUNK_BM25);
    const files = new Bm25(this.#fileLengths, FILE_BM25);
    const rarities = new Map<string, number>();
    for (const [term, weight] of query.terms) {
      eachPosting(column(term), (chunk, count) => {
        chunks.count(chunk, count);
        files.count(this.#fileOf[chunk], count);
      });
      for (const other of related.get(term) ?? []) {
        eachPosting(column(other), (chunk, count) => {
          chunks.count(chunk, RELATED_COUNT * count);
          files.count(this.#fileOf[chunk], RELATED_COUNT * count);
        });
      }
      eachPosting(column(inSymbol(term)), (first, count) => {
        files.count(this.#fileOf[first], SYMBOL_COUNT * count);
      });
      eachPosting(column(inPath(term)), (first) => {
        const file = this.#fileOf[first];
        files.count(file, PATH_COUNT);
        for (let at = 0; at < data.chunkCounts[file]; at++) chunks.count(first + at, PATH_COUNT);
      });
      chunks.finishTerm(weight);
      rarities.set(term, files.finishTerm(weight));
    }
    const [chunkScores, fileScores] = [chunks.shares(), files.shares()];
    for (const symbol of query.symbols) {
      eachPosting(column(defining(symbol)), (chunk) => {
        chunkScores[chunk] += DEFINITION_BONUS / CHUNK_SHARE / query.symbols.length;
      });
    }
    return { chunkScores, fileScores, rarities };
  }

  #rangeOf(chunk: number): Omit<RankedChunk, "score"> {
    const file = this.#fileOf[chunk];
    const start_line = chunk === this.#firstChunk[file] ? 1 : this.data.ends[chunk - 1] + 1;
    return { path: this.data.paths[file], start_line, end_line: this.data.ends[chunk] };
  }

  #bestChunks(file: number, scores: Float64Array): number[] {
    const first = this.#firstChunk[file];
    return Array.from({ length: this.data.chunkCounts[file] }, (_, at) => first + at)
      .filter((chunk) => scores[chunk] > 0).sort((a, b) => scores[b] - scores[a])
      .slice(0, MAX_CHUNKS_PER_FILE);
  }
}

function eachPosting(postings: Postings, visit: (chunk: number, count: number) => void): void {
  for (let at = 0; at < postings.length; at += 2) visit(postings[at], postings[at + 1]);
}
