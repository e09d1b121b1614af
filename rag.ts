/**
 * Searches a repository's code, with no model unless the user sets one up. The steps are:
 *
 * 1. A file is cut into chunks, mostly of 20 to 80 lines, which try to end before a definition.
 * 2. Each word of a chunk becomes terms: its parts, in lower case and without their endings.
 * 3. Each term is hashed to a number, its bucket. A chunk's vector says how often each bucket is
 *    in the chunk. This is all that "embedding" means here, so no vocabulary is stored.
 * 4. The index holds all the vectors. It is saved as `.ibid/index.json`, so that only the files
 *    that have changed are read again.
 * 5. A query's words become buckets in the same way, and the formula BM25 ranks the files by them.
 *
 * This file leaves to `src/rag/` where chunks end, how words are split, how the vectors are packed
 * into bytes, and which lines of the best files are shown.
 *
 * @module
 */
import { chunksOf } from "./src/rag/chunks.ts";
import { Columns, mergeColumns, NewEntries } from "./src/rag/columns.ts";
import type { DenseSearch } from "./src/rag/dense/search.ts";
import { bestFirst, type Hit, type Limits, type RankedFile } from "./src/rag/hits.ts";
import {
  emptyIndex,
  INDEX_FILE,
  type IndexData,
  keepOnly,
  loadIndex,
  saveIndex,
  UNREAD,
} from "./src/rag/index_file.ts";
import { kindWeigher, SCRIPT } from "./src/rag/kinds.ts";
import {
  indexedTextOf,
  mayMatter,
  searchableFiles,
  type UnsearchedFile,
  unsearchedFiles,
  warnOf,
} from "./src/rag/omissions.ts";
import { bestPassages } from "./src/rag/passages.ts";
import { pathBonus, versionWeight } from "./src/rag/priors.ts";
import { parseQuery, type Query } from "./src/rag/query.ts";
import { relatedTerms } from "./src/rag/synonyms.ts";
import { defining, inPath, inSymbol, termsOf } from "./src/rag/terms.ts";
import { WordCounter } from "./src/rag/words.ts";
import { applyLayer, DEFAULTS, type Settings } from "./src/settings/shape.ts";
import { Failure, messageOf } from "./src/system/errors.ts";
import { pause, type Progress } from "./src/system/pause.ts";
import { splitLines } from "./src/system/text.ts";
import { warn } from "./src/system/warnings.ts";
import { Workspace } from "./src/workspace/workspace.ts";

export type { Hit } from "./src/rag/hits.ts";
export { loadSettings } from "./src/settings/load.ts";
export type { Settings } from "./src/settings/shape.ts";
export { onWarning } from "./src/system/warnings.ts";

// --- Searching

/** Opens the repository in `folder`, and reads no file yet. It throws if the folder is missing. */
export function openIndex(
  folder: string,
  settings: Partial<Settings> = {},
  onProgress?: Progress,
): CodeIndex {
  return new CodeIndex(new Workspace(folder, applyLayer(DEFAULTS, settings)), onProgress);
}

export interface SearchOptions extends Partial<Limits> {
  signal?: AbortSignal;
}

/** What an index shares with its masked view. */
interface IndexState {
  /** The index is made from the unmasked files. That is safe, because it holds only hashes. */
  workspace: Workspace;
  ranker?: Ranker;
  refreshing?: Promise<Ranker>;
  dense?: DenseSearch;
  /** Whether the last attempt to save the index failed. */
  isUnsaved?: boolean;
}

/** A repository's index. Its `workspace` is the only way to the repository's files. */
export class CodeIndex {
  readonly #state: IndexState;

  constructor(
    readonly workspace: Workspace,
    readonly onProgress?: Progress,
    state: IndexState = { workspace },
  ) {
    this.#state = state;
  }

  /** Returns the lines that best fit a question or a name, from the files as they are now. */
  async search(text: string, options: SearchOptions = {}): Promise<Hit[]> {
    const { budget = Infinity, limit = options.budget ?? 10, lines = 20, signal } = options;
    // Drop words such as "the", and give each term a weight. The `symbols` of the query are those
    // of its words that are written like code.
    const query = parseQuery(text);
    await this.workspace.documents.texts.update(false, this.onProgress, signal);
    const ranker = await this.refresh(signal);
    warnOf(mayMatter(this.unsearched(), query, ranker));

    // First rank the files, and then choose the best lines in the best files.
    const files = ranker.rank(query, limit);
    const dense = await this.#denseSearch();
    if (!dense) return await bestPassages(this, files, query, { limit, lines, budget });
    // If the user has set up an embedding model, it orders the files and the lines by meaning too.
    // `SCRIPT` is the term of a file that only its first line shows to be code.
    const reordered = await dense.rank(files, ranker.data, query, ranker.filesWith(SCRIPT), signal);
    return await bestPassages(
      this,
      reordered,
      query,
      { limit, lines, budget },
      (texts) => dense.score(query, texts, signal),
    );
  }

  /** @internal The index as a model sees it, with the credentials in files and hits masked. */
  get masked(): CodeIndex {
    return new CodeIndex(this.workspace.masked, this.onProgress, this.#state);
  }

  /** Reads the files that were added or changed, and saves the index if Deno allows that. */
  refresh(signal?: AbortSignal): Promise<Ranker> {
    // Refreshes take turns, so that two requests to a server do not read the same changed files.
    const run = (): Promise<Ranker> => this.#refresh(signal);
    return this.#state.refreshing = this.#state.refreshing?.then(run, run) ?? run();
  }

  async #refresh(signal?: AbortSignal): Promise<Ranker> {
    const state = this.#state;
    const { store } = state.workspace;
    const old = state.ranker?.data ?? loadIndex(store) ?? emptyIndex();
    const data = await updateIndex(old, state.workspace, this.onProgress, signal);
    try {
      if (data !== old || state.isUnsaved) saveIndex(store, data);
      state.isUnsaved = false;
    } catch (error) {
      state.isUnsaved = true;
      warn(`The index was not saved: ${messageOf(error)}`);
    }
    if (data !== state.ranker?.data) state.ranker = new Ranker(data);
    return state.ranker;
  }

  /** Refreshes the index only if it has not been loaded yet. */
  async ready(signal?: AbortSignal): Promise<Ranker> {
    return this.#state.ranker ?? await this.refresh(signal);
  }

  /**
   * Refreshes the index for `ibid index`, and throws if it cannot be saved. `documents` turns on
   * the search of PDFs and the like.
   */
  async build(
    { documents = false, signal }: { documents?: boolean; signal?: AbortSignal },
  ): Promise<Statistics> {
    await this.workspace.documents.texts.update(documents, this.onProgress, signal);
    const { data } = await this.refresh(signal);
    if (this.#state.isUnsaved) throw new Failure("The index is not up to date on disk.");
    await (await this.#denseSearch())?.vectors?.update(data, signal);
    warnOf(this.unsearched());
    return await this.statistics();
  }

  async statistics(): Promise<Statistics> {
    const { chunkCounts, ends } = (await this.ready()).data;
    const saved_bytes = this.workspace.store.stat(INDEX_FILE)?.size ?? null;
    return { files: chunkCounts.filter(Boolean).length, chunks: ends.length, saved_bytes };
  }

  /** Lists the files that have `term`, as of the last refresh. */
  filesWith(term: string): string[] {
    return this.#state.ranker?.filesWith(term) ?? [];
  }

  /** Lists the text files that a search passes over, such as those that are too large. */
  unsearched(): UnsearchedFile[] {
    return unsearchedFiles(this.#state.ranker?.data ?? emptyIndex(), this.workspace);
  }

  async #denseSearch(): Promise<DenseSearch | undefined> {
    if (!this.workspace.settings.embedding) return undefined;
    const { DenseSearch } = await import("./src/rag/dense/search.ts");
    return this.#state.dense ??= new DenseSearch(this.workspace.masked, this.onProgress);
  }
}

export interface Statistics {
  files: number;
  chunks: number;
  /** The size of the saved index, or null if there is none. */
  saved_bytes: number | null;
}

// --- From text to vectors

/** With this many buckets, two terms of a repository rarely share one. Empty ones take no room. */
const BUCKETS = 2 ** 28;

/**
 * @internal Hashes a term to its bucket with FNV-1a: "retr" goes to bucket 247431796.
 * Saved indexes and conversations hold these numbers, so the function must not change.
 */
export function bucketOf(term: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < term.length; at++) hash = Math.imul(hash ^ term.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 28)) & (BUCKETS - 1);
}

/** Returns the index of the files as they are now, or `old` itself if none has changed. */
async function updateIndex(
  old: IndexData,
  workspace: Workspace,
  onProgress?: Progress,
  signal?: AbortSignal,
): Promise<IndexData> {
  // A fingerprint is made from a file's size and times, so an unchanged file is not even opened.
  const toRead = new Map(searchableFiles(workspace).map((file) => [file.path, file]));
  const isKept = old.paths.map((path, at) => {
    const file = toRead.get(path);
    const isStillUnreadable = old.fingerprints[at] === UNREAD && file &&
      indexedTextOf(file, workspace) === undefined;
    const isSame = isStillUnreadable || file?.fingerprint === old.fingerprints[at];
    if (isSame) toRead.delete(path);
    return isSame;
  });
  if (toRead.size === 0 && isKept.every(Boolean)) return old;

  // Keep the vectors of the unchanged files, and add those of the others.
  const { data, renumbered } = keepOnly(old, isKept);
  const embedder = new Embedder(data);
  for (const [done, file] of [...toRead.values()].entries()) {
    onProgress?.(done, toRead.size);
    await pause(signal);
    const text = indexedTextOf(file, workspace);
    data.paths.push(file.path);
    data.fingerprints.push(text === undefined ? UNREAD : file.fingerprint);
    data.chunkCounts.push(text ? embedder.addFile(file.path, text) : 0);
  }
  const added = embedder.entries.sortedByBucket();
  await pause(signal);
  data.columns = mergeColumns(old.columns, renumbered, added);
  return data;
}

/** Turns files into vectors. A vector is kept as entries, each a bucket, a chunk and a count. */
class Embedder {
  readonly entries = new NewEntries();
  /** `retryUpload` has the terms "retr", "upload" and "retryupload", so it is in three buckets. */
  readonly #words = new WordCounter(this.entries, (word) => termsOf(word).map(bucketOf));

  constructor(readonly data: IndexData) {}

  /** Adds a vector for each chunk of a file, and returns the number of chunks. */
  addFile(path: string, text: string): number {
    // `ends` has the last line of each chunk. `terms` are extra ones, which the ranking favours:
    // "path:retr" for the path, "symbol:retr" for a part of a name that the file defines, and
    // "def:retryUpload" for that whole name.
    const { ends, terms } = chunksOf(path, splitLines(text));
    let [line, offset, nextTerm] = [0, 0, 0];
    for (const end of ends) {
      const chunk = this.data.ends.push(end) - 1;
      const start = offset;
      for (; line < end; line++) offset = text.indexOf("\n", offset) + 1 || text.length;
      while (terms[nextTerm]?.line <= end) {
        this.entries.add(bucketOf(terms[nextTerm++].term), chunk, 1);
      }
      this.data.lengths.push(this.#words.count(chunk, text, start, offset));
    }
    return ends.length;
  }
}

// --- Ranking

/**
 * These are BM25's two parameters. `k1` is how slowly repeats of a term stop counting, and `b` is
 * how much its length counts against a text.
 */
const CHUNK_BM25 = { k1: 3, b: 0.35 };
const FILE_BM25 = { k1: 5, b: 0.25 };
/**
 * A term counts as this many occurrences if it is in a file's path, in a name that the file
 * defines, or only a synonym of the query's word.
 */
const COUNTS = { path: 3, symbol: 4, synonym: 0.2 };
/** The best chunk makes up this share of a file's score, and the file as a whole the rest. */
const CHUNK_SHARE = 0.4;
/** A file gains this much if it defines the name that is asked for. The best score is about 1. */
const DEFINITION_BONUS = 0.3;
/** Larger files hold more of a project's work, so ten times the size scores a tenth more. */
const SIZE_EXPONENT = 0.04;
/** Weighing a path is slow, so only this many files are weighed: those whose terms match best. */
const CANDIDATES = 200;

/** @internal Ranks an index's files for a query. Files and chunks are known by their numbers. */
export class Ranker {
  /**
   * The vectors as an inverted index, which lists the chunks and counts of each bucket. So a query
   * reads only its own buckets.
   */
  readonly #columns: Columns;
  readonly #fileOfChunk: Int32Array;
  readonly #fileLengths: Float64Array;

  constructor(readonly data: IndexData) {
    this.#columns = new Columns(data.columns);
    this.#fileOfChunk = new Int32Array(data.ends.length);
    this.#fileLengths = new Float64Array(data.paths.length);
    let chunk = 0;
    data.chunkCounts.forEach((count, file) => {
      for (const end = chunk + count; chunk < end; chunk++) {
        this.#fileOfChunk[chunk] = file;
        this.#fileLengths[file] += data.lengths[chunk];
      }
    });
  }

  /** Returns the files that match, the best first. There are at least `limit`, if so many match. */
  rank(query: Query, limit = 0): RankedFile[] {
    const { paths } = this.data;
    const { bestChunkScores, fileScores, rarities } = this.#score(query);
    const candidates = [...fileScores.keys()].filter((file) => fileScores[file] > 0)
      .sort((a, b) => fileScores[b] - fileScores[a] || (paths[a] < paths[b] ? -1 : 1))
      .slice(0, Math.max(CANDIDATES, limit));
    const candidatePaths = candidates.map((file) => paths[file]);

    // A file gains if its name fits the query. Tests, docs and old versions lose, unless the query
    // asks for them.
    const kindWeight = kindWeigher(query.text, new Set(this.filesWith(SCRIPT)));
    const ranked = candidates.map((file) => {
      const path = paths[file];
      const textScore = CHUNK_SHARE * bestChunkScores[file] + (1 - CHUNK_SHARE) * fileScores[file];
      const weight = kindWeight(path) * versionWeight(query.text, path, candidatePaths) *
        (1 + this.#fileLengths[file]) ** SIZE_EXPONENT;
      return { path, score: (textScore + pathBonus(query, rarities, path)) * weight };
    });
    return ranked.sort((a, b) => bestFirst(a, b) || (a.path < b.path ? -1 : 1));
  }

  /** Scores each file with BM25, whole and by its best chunk, and says how rare each term is. */
  #score(
    query: Query,
  ): { bestChunkScores: Float64Array; fileScores: Float64Array; rarities: Map<string, number> } {
    const { data } = this;
    const chunks = new Bm25(data.lengths, CHUNK_BM25);
    const files = new Bm25(this.#fileLengths, FILE_BM25);
    const countInText = (term: string, share: number): void =>
      this.#eachChunkWith(term, (chunk, times) => {
        chunks.count(chunk, share * times);
        files.count(this.#fileOfChunk[chunk], share * times);
      });
    // Only a question gets synonyms, such as "max" for "largest". A query of keywords is taken to
    // be in the code's own words already.
    const synonyms = query.text.includes("?") ? relatedTerms(query) : undefined;
    const rarities = new Map<string, number>();
    for (const [term, weight] of query.terms) {
      countInText(term, 1);
      for (const synonym of synonyms?.get(term) ?? []) countInText(synonym, COUNTS.synonym);
      // The terms of a file's names and path are stored with its first chunk.
      this.#eachChunkWith(inSymbol(term), (first, times) => {
        files.count(this.#fileOfChunk[first], COUNTS.symbol * times);
      });
      this.#eachChunkWith(inPath(term), (first) => {
        const file = this.#fileOfChunk[first];
        files.count(file, COUNTS.path);
        for (let at = 0; at < data.chunkCounts[file]; at++) chunks.count(first + at, COUNTS.path);
      });
      chunks.scoreTerm(weight);
      rarities.set(term, files.scoreTerm(weight));
    }

    const chunkScores = chunks.relativeScores();
    // The bonus is divided by `CHUNK_SHARE`, because `rank` multiplies a chunk's score by that.
    const bonus = DEFINITION_BONUS / CHUNK_SHARE / query.symbols.length;
    for (const symbol of query.symbols) {
      this.#eachChunkWith(defining(symbol), (chunk) => chunkScores[chunk] += bonus);
    }
    const bestChunkScores = new Float64Array(data.paths.length);
    this.#fileOfChunk.forEach((file, chunk) => {
      bestChunkScores[file] = Math.max(bestChunkScores[file], chunkScores[chunk]);
    });
    return { bestChunkScores, fileScores: files.relativeScores(), rarities };
  }

  has(term: string): boolean {
    return this.#columns.find(bucketOf(term)) !== undefined;
  }

  /** Lists the files that have `term`, or in rare cases another term of the same bucket. */
  filesWith(term: string): string[] {
    const paths = new Set<string>();
    this.#eachChunkWith(term, (chunk) => paths.add(this.data.paths[this.#fileOfChunk[chunk]]));
    return [...paths].sort();
  }

  #eachChunkWith(term: string, visit: (chunk: number, times: number) => void): void {
    this.#columns.find(bucketOf(term))?.forEach(visit);
  }
}

/**
 * Scores texts with BM25, one term at a time. A text gains more from a term that few texts have,
 * gains less from each further repeat, and gains less if it is longer than most.
 */
class Bm25 {
  readonly #scores: Float64Array;
  /** How often the current term is in each text, and which texts have it. */
  readonly #counts: Float64Array;
  #matched: number[] = [];
  readonly #meanLength: number;

  /** `lengths` has the number of terms in each text. */
  constructor(readonly lengths: number[] | Float64Array, readonly parameters: typeof FILE_BM25) {
    this.#scores = new Float64Array(lengths.length);
    this.#counts = new Float64Array(lengths.length);
    let total = 0;
    for (let at = 0; at < lengths.length; at++) total += lengths[at];
    this.#meanLength = total / lengths.length || 1;
  }

  count(textId: number, times: number): void {
    if (this.#counts[textId] === 0) this.#matched.push(textId);
    this.#counts[textId] += times;
  }

  /**
   * Adds the term that was just counted to the scores. It returns the term's rarity, which is 1 if
   * only one text has the term.
   */
  scoreTerm(weight: number): number {
    const { k1, b } = this.parameters;
    const rarity = this.#rarity(this.#matched.length) / this.#rarity(1);
    for (const textId of this.#matched) {
      const count = this.#counts[textId];
      const relativeLength = 1 - b + b * this.lengths[textId] / this.#meanLength;
      this.#scores[textId] += weight * rarity * count / (count + k1 * relativeLength);
      this.#counts[textId] = 0;
    }
    this.#matched = [];
    return rarity;
  }

  /** Returns each text's score divided by the best score. */
  relativeScores(): Float64Array {
    const best = this.#scores.reduce((most, score) => Math.max(most, score), 0) || 1;
    return this.#scores.map((score) => score / best);
  }

  #rarity(matches: number): number {
    return Math.log((this.lengths.length + 1) / (matches + 0.5));
  }
}
