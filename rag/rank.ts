/** Scores chunks with BM25, then weighs each by what is known of its file. */
import { type Postings, readColumns } from "./columns.ts";
import { defining, inFolder, inName, titleOf } from "./fields.ts";
import { kindWeigher } from "./kinds.ts";
import { coverage, type Query } from "./query.ts";
import type { IndexData } from "./store.ts";
import { bucketOf } from "./words.ts";

const K1 = 3;
const CHUNK_B = 0.5;
const FILE_B = 0.25;
/** A term in the file's name, or in a folder's, counts as this many in its text. */
const NAME_COUNT = 6;
const FOLDER_COUNT = 3;
/** Shares of the best score. */
const CHUNK_SHARE = 0.5;
const TITLE_BONUS = 0.3;
const DEFINITION_BONUS = 0.3;
/** Each further chunk of a file counts this much of the last, so one file cannot fill the list. */
const REPEAT_WEIGHT = 0.6;
const MAX_CHUNKS_PER_FILE = 3;

export interface RankedChunk {
  path: string;
  start_line: number;
  end_line: number;
  score: number;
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
    const { data } = this;
    const wanted = [...query.terms.keys()].flatMap((term) => [term, inName(term), inFolder(term)]);
    const columns = readColumns(
      data.columns,
      [...wanted, ...query.symbols.map(defining)].map(bucketOf),
    );
    const column = (term: string): Postings => columns.get(bucketOf(term)) ?? [];

    const chunks = new Bm25(data.lengths, CHUNK_B);
    const files = new Bm25(this.#fileLengths, FILE_B);
    for (const [term, weight] of query.terms) {
      eachPosting(column(term), (chunk, count) => {
        chunks.count(chunk, count);
        files.count(this.#fileOf[chunk], count);
      });
      for (const [field, count] of [[inName, NAME_COUNT], [inFolder, FOLDER_COUNT]] as const) {
        eachPosting(column(field(term)), (first) => {
          const file = this.#fileOf[first];
          files.count(file, count);
          for (let at = 0; at < data.chunkCounts[file]; at++) chunks.count(first + at, count);
        });
      }
      chunks.finishTerm(weight);
      files.finishTerm(weight);
    }
    const [chunkScores, fileScores] = [chunks.shares(), files.shares()];
    for (const symbol of query.symbols) {
      eachPosting(column(defining(symbol)), (chunk) => {
        chunkScores[chunk] += DEFINITION_BONUS / CHUNK_SHARE / query.symbols.length;
      });
    }

    const kindWeight = kindWeigher(query.text);
    const ranked: RankedChunk[] = [];
    data.paths.forEach((path, file) => {
      if (fileScores[file] === 0) return;
      const ofFile = (1 - CHUNK_SHARE) * fileScores[file] +
        TITLE_BONUS * coverage(query, titleOf(path));
      const weight = kindWeight(path);
      this.#bestChunks(file, chunkScores).forEach((chunk, place) => {
        const score = (CHUNK_SHARE * chunkScores[chunk] + ofFile) * weight * REPEAT_WEIGHT ** place;
        ranked.push({ ...this.#rangeOf(chunk), score });
      });
    });
    return ranked.sort((a, b) => b.score - a.score || (a.path < b.path ? -1 : 1)).slice(0, limit);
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

/** Sums BM25 scores over documents, one term at a time. */
class Bm25 {
  readonly #scores: Float64Array;
  readonly #counts: Float64Array;
  readonly #meanLength: number;
  #matched: number[] = [];

  constructor(readonly lengths: number[] | Float64Array, readonly b: number) {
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

  finishTerm(weight: number): void {
    const matches = this.#matched.length;
    const rarity = Math.log(1 + (this.lengths.length - matches + 0.5) / (matches + 0.5));
    for (const document of this.#matched) {
      const count = this.#counts[document];
      const relativeLength = 1 - this.b + this.b * this.lengths[document] / this.#meanLength;
      this.#scores[document] += weight * rarity * count / (count + K1 * relativeLength);
      this.#counts[document] = 0;
    }
    this.#matched = [];
  }

  /** Each score as a share of the best. */
  shares(): Float64Array {
    const best = this.#scores.reduce((most, score) => Math.max(most, score), 0) || 1;
    return this.#scores.map((score) => score / best);
  }
}
