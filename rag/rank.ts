/** The first stage of a search: scores chunks with BM25, and weighs each by what is known of its file. */
import { languageOf } from "./languages.ts";
import {
  bucketOf,
  coverage,
  defining,
  inPath,
  inSymbol,
  type Query,
  termsIn,
  titleOf,
  wholeTerm,
} from "./terms.ts";
import { type IndexData, SCRIPT } from "./update.ts";
import { type Postings, readColumns } from "./vectors.ts";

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

  /** The best chunks, best first, of at least the `limit` best files. */
  rank(query: Query, limit = 0): RankedChunk[] {
    const { chunkScores, fileScores, rarities } = this.#match(query);
    const candidates = [...fileScores.keys()].filter((file) => fileScores[file] > 0)
      .sort((a, b) =>
        fileScores[b] - fileScores[a] || (this.data.paths[a] < this.data.paths[b] ? -1 : 1)
      ).slice(0, Math.max(CANDIDATES, limit));
    const paths = candidates.map((file) => this.data.paths[file]);
    const kindWeight = kindWeigher(query.text, new Set(this.filesWith(SCRIPT)));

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
    return ranked.sort((a, b) => b.score - a.score || (a.path < b.path ? -1 : 1));
  }

  /** The files that have `term`. A shared bucket may add a false one. */
  filesWith(term: string): string[] {
    const [postings = []] = readColumns(this.data.columns, [bucketOf(term)]).values();
    const paths = new Set<string>();
    eachPosting(postings, (chunk) => paths.add(this.data.paths[this.#fileOf[chunk]]));
    return [...paths].sort();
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

/** `k1` is how slowly repeats of a term stop counting; `b` is how much length counts against. */
export interface Bm25Parameters {
  k1: number;
  b: number;
}

class Bm25 {
  readonly #scores: Float64Array;
  readonly #counts: Float64Array;
  readonly #meanLength: number;
  #matched: number[] = [];

  constructor(readonly lengths: number[] | Float64Array, readonly parameters: Bm25Parameters) {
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

/** Against 1 for the best match of the text. */
const TITLE_BONUS = 0.6;
const SYMBOL_TITLE_BONUS = 0.3;
const FOLDER_BONUS = 0.1;

function pathBonus(query: Query, rarities: Map<string, number>, path: string): number {
  const title = titleOf(path);
  // Half a name says little, and so does a name like `types` whose words are everywhere.
  const rarity = Math.max(
    ...[wholeTerm(title), ...termsIn(title)].map((term) => rarities.get(term) ?? 0),
  );
  return TITLE_BONUS * coverage(query, title) ** 2 * Math.sqrt(rarity) +
    SYMBOL_TITLE_BONUS * Number(query.symbols.includes(title)) +
    FOLDER_BONUS * coverage(query, path.split("/").at(-2) ?? "");
}

interface Kind {
  path: RegExp;
  /** What a question says when it wants this kind. */
  asked?: RegExp;
  askedWeight?: number;
  weight?: number;
}

const ASKED_WEIGHT = 2;
export const ASIDE_WEIGHT = 0.3;
const OLD_VERSION_WEIGHT = 0.6;

/** The first row that matches a path decides. */
const KINDS: Kind[] = [
  { path: /[.-]lock(\.\w+)?$|\.min\.\w+$|\.snap$|(^|\/)dist\/|go\.sum$/i, weight: 0.2 },
  {
    path: /(^|[/_.-])(tests?|specs?|testdata|fixtures?)[/_.-]|(^|[a-z./])Tests?[./]/,
    asked: /\b(tests|tested|specs|test (for|of|that|case)|(unit|which|what) test)\b|^test /i,
  },
  {
    path: /(^|\/)(examples?|samples?|demos?|bench(es|marks?)?)\//i,
    asked: /\b(examples?|benchmarks?)\b/i,
  },
  {
    path:
      /\.(json|ya?ml|toml|ini|cfg|conf|xml|properties|config\.\w+)$|(^|\/)(\.[^/]+$|CMakeLists)/,
    asked: /\b(settings|config(ured|uration)?|workflow|dependencies)\b/i,
    // These words are as often about the code that reads settings.
    askedWeight: 1.2,
  },
  {
    path: /(^|\/)docs?\/|\.(mdx?|rst|[ar]doc|txt)$|(^|\/)(readme|licen[cs]e|changelog)$/i,
    asked: /\b(docs?|documentation|documented|readme|guide|changelog|licen[cs]e)\b/i,
  },
  { path: /(^|\/)(vendor|third[_-]party|deps)\//i, weight: 0.5 },
];

/** How much a match in each file counts for this question. `scripts` count as code. */
export function kindWeigher(question: string, scripts?: Set<string>): (path: string) => number {
  const weights = KINDS.map(({ asked, askedWeight = ASKED_WEIGHT, weight = ASIDE_WEIGHT }) =>
    asked?.test(question) ? askedWeight : weight
  );
  const fileNames = new Set(question.match(/(?<![\w.-])[\w.-]*\.\w+/g));
  return (path) => {
    if (fileNames.has(path.slice(path.lastIndexOf("/") + 1))) return ASKED_WEIGHT;
    return weights[KINDS.findIndex((kind) => kind.path.test(path))] ??
      (languageOf(path) || scripts?.has(path) ? 1 : ASIDE_WEIGHT);
  };
}

/** Whether a file is a manual. A changelog tells of the past, so it is not one. */
export function isManual(path: string): boolean {
  return /\.(mdx?|rst|[ar]doc)$/i.test(path) && !/change|history|release|news/i.test(path);
}

/** Lowers `api/v1/user.py` if `api/user.py` or anything in `api/v2/` is among its rivals. */
function versionWeight(question: string, path: string, rivals: string[]): number {
  const [, above, version, below] = path.match(/^(.*\/|)v(\d+)\/(.*)/) ?? [];
  if (!version || question.toLowerCase().includes(`v${version}`)) return 1;
  const next = `${above}v${Number(version) + 1}/`;
  const isOld = rivals.some((rival) => rival === above + below || rival.startsWith(next));
  return isOld ? OLD_VERSION_WEIGHT : 1;
}
