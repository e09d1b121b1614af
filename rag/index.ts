/** A repository's index, which keeps itself fresh. */
import { attempt, messageOf, someOf, warn } from "../workspace/errors.ts";
import { type Excerpt, splitLines } from "../workspace/text.ts";
import type { Progress, Workspace } from "../workspace/workspace.ts";
import { languageOf } from "./languages.ts";
import { choosePassages } from "./passages.ts";
import { ASIDE_WEIGHT, isManual, kindWeigher, type RankedChunk, Ranker } from "./rank.ts";
import { Source } from "./symbols.ts";
import {
  bucketOf,
  coverage,
  defining,
  parseQuery,
  type Query,
  titleOf,
  wholeTerm,
} from "./terms.ts";
import {
  emptyIndex,
  INDEX_FILE,
  type IndexData,
  loadIndex,
  saveIndex,
  type UnsearchedFile,
  unsearchedFiles,
  updateIndex,
} from "./update.ts";
import { readColumns } from "./vectors.ts";
import type { Candidate } from "./windows.ts";

/** The answer is nearly always in the best few files, and each one more has to be read. */
const FILES_READ = 12;
/** A manual uses a question's own words where the code does not, so the best ones are read too. */
const MANUALS_READ = 3;
const MANUAL_WEIGHT = 0.8;
/** Above 1, so that a window has to match clearly better to beat one in a better file. */
const RANK_EXPONENT = 1.1;
/** A query of up to this many terms is a list of keywords. */
const KEYWORDS = 3;

/** Lines that match a query. Scores compare within one search only. */
export interface Hit extends Excerpt {
  score: number;
}

export interface SearchOptions {
  /** The most hits; 10 unless this or a `budget` is given. */
  limit?: number;
  /** The most lines in each; 20 unless given. */
  lines?: number;
  /** The most lines in all hits together. With it, weak hits are left out too. */
  budget?: number;
  signal?: AbortSignal;
}

export interface Statistics {
  files: number;
  chunks: number;
  /** The size of the saved index, or null if there is none. */
  saved_bytes: number | null;
}

export interface BuildOptions {
  documents?: boolean;
  signal?: AbortSignal;
}

/** Takes the place of `Ranker.rank`, which it may build on. */
export interface Ranking {
  rank(ranker: Ranker, query: Query, signal?: AbortSignal): Promise<RankedChunk[]>;
  update(data: IndexData, signal?: AbortSignal): Promise<void>;
}

export class CodeIndex {
  /** Is set by an extra that ranks in its own way. */
  ranking?: Ranking;
  onProgress?: Progress;
  #ranker?: Ranker;
  #refreshing?: Promise<Ranker>;

  constructor(readonly workspace: Workspace) {}

  /** Reads what was added or changed, and saves the index where that is allowed. */
  refresh(signal?: AbortSignal): Promise<Ranker> {
    // Requests share an index, and each would otherwise read the same changed files.
    const run = (): Promise<Ranker> => this.#refresh(signal);
    return this.#refreshing = this.#refreshing?.then(run, run) ?? run();
  }

  /** As `refresh`, where a slightly old index will do. */
  async ready(): Promise<Ranker> {
    return this.#ranker ?? await this.refresh();
  }

  /** As `refresh`, with the slower parts too. With `documents`, they are searched from now on. */
  async build({ documents = false, signal }: BuildOptions = {}): Promise<Statistics> {
    await this.workspace.documents?.update(documents, this.onProgress, signal);
    await this.ranking?.update((await this.refresh(signal)).data, signal);
    const statistics = await this.statistics();
    this.#warnOf(this.unsearched());
    return statistics;
  }

  /** The files that a search passes over although they have text, as of the last refresh. */
  unsearched(): UnsearchedFile[] {
    const unreadable = this.workspace.omissions().filter(({ reason }) => reason === "unreadable");
    return [...unsearchedFiles(this.#ranker?.data ?? emptyIndex(), this.workspace), ...unreadable];
  }

  /** The best passages for a question or a symbol, from the files as they are now. */
  async search(text: string, options: SearchOptions = {}): Promise<Hit[]> {
    const { budget = Infinity, limit = options.budget ?? 10, lines = 20, signal } = options;
    const query = parseQuery(text);
    await this.workspace.documents?.update(false, this.onProgress, signal);
    const ranker = await this.refresh(signal);
    const chunks = await this.ranking?.rank(ranker, query, signal) ??
      ranker.rank(query, limit);
    const files = [...Map.groupBy(chunks, ({ path }) => path).values()].map(([best]) => best);

    this.#warnOf(this.#relevantUnsearched(query, ranker));

    const wanted = budget < Infinity ? FILES_READ : Math.max(FILES_READ, limit / 2);
    const candidates = await this.#candidates(files, wanted);
    const sources = new Map(candidates.map(({ source }) => [source.path, source]));
    const filesWith = (name: string): Iterable<Source> => this.sourcesWith(name, sources);
    const passages = choosePassages(candidates, query, { limit, lines, budget }, filesWith);

    // Under a budget the hits are one answer, best first, with each constant after its use.
    if (budget < Infinity) return passages.map(({ share: _, ...hit }) => hit);
    // A plain list is also a ranking of files, so they keep their order.
    const scores = new Map(files.map(({ path, score }) => [path, score]));
    return passages.map(({ share, ...excerpt }) => {
      const score = (scores.get(excerpt.path) ?? 0) * share;
      return { ...excerpt, score: Number(score.toFixed(4)) };
    }).sort((a, b) => b.score - a.score);
  }

  /** The files that have `term`, as of the last refresh. A shared bucket may add a false one. */
  filesWith(term: string): string[] {
    return this.#ranker?.filesWith(term) ?? [];
  }

  async statistics(): Promise<Statistics> {
    const { chunkCounts, ends } = (await this.refresh()).data;
    const saved_bytes = this.workspace.store.size(INDEX_FILE) ?? null;
    return { files: chunkCounts.filter(Boolean).length, chunks: ends.length, saved_bytes };
  }

  async #refresh(signal?: AbortSignal): Promise<Ranker> {
    const old = this.#ranker?.data ?? loadIndex(this.workspace.store) ?? emptyIndex();
    const data = await updateIndex(old, this.workspace, this.onProgress, signal);
    if (data !== old) this.#save(data);
    if (data !== this.#ranker?.data) this.#ranker = new Ranker(data);
    return this.#ranker;
  }

  /**
   * The unsearched files that could change a result. Any could, for a few keywords or for a word that
   * no other file has. For a question, only those that it names could.
   */
  #relevantUnsearched(query: Query, { data }: Ranker): UnsearchedFile[] {
    const unsearched = this.unsearched();
    if (unsearched.length === 0) return [];
    const words = [...query.terms].filter(([, weight]) => weight === 1).map(([term]) =>
      bucketOf(term)
    );
    const anyCouldMatch = words.length <= KEYWORDS ||
      readColumns(data.columns, words).size < words.length;
    return unsearched.filter(({ path }) => anyCouldMatch || coverage(query, titleOf(path)) > 0);
  }

  #warnOf(omissions: UnsearchedFile[]): void {
    const named = omissions.map(({ path, reason }) => `${path} (${reason})`);
    if (named.length > 0) warn(`Not searched: ${someOf(named)}.`);
  }

  /** Reads the files that passages are chosen from. `files` has the best chunk of each. */
  async #candidates(files: RankedChunk[], wanted: number): Promise<Candidate[]> {
    const manuals = files.filter(({ path }) => isManual(path)).slice(0, MANUALS_READ);
    const candidates: Candidate[] = [];
    for (const file of new Set([...files.slice(0, wanted), ...manuals])) {
      // A file can go away between ranking and reading.
      const lines = await this.workspace.readLines(file.path).catch(() => []);
      if (lines.length < file.start_line) continue;
      const lift = manuals.includes(file) ? MANUAL_WEIGHT / ASIDE_WEIGHT : 1;
      const share = Math.min(1, lift * file.score / files[0].score);
      const source = new Source(file.path, lines);
      candidates.push({ source, weight: share ** RANK_EXPONENT, start: file.start_line });
    }
    return candidates;
  }

  /** The product's own code files that mention `name`. Each is read when it is asked for, and once. */
  *sourcesWith(name: string, read = new Map<string, Source>()): Generator<Source> {
    const weightOf = kindWeigher("");
    const defines = this.filesWith(defining(name));
    for (const path of defines.length > 0 ? defines : this.filesWith(wholeTerm(name))) {
      if (!languageOf(path) || weightOf(path) < 1) continue;
      if (!read.has(path)) {
        const text = attempt(() => this.workspace.readText(path)) ?? "";
        read.set(path, new Source(path, splitLines(text)));
      }
      yield read.get(path)!;
    }
  }

  #save(data: IndexData): void {
    try {
      if (this.workspace.store.writable) saveIndex(this.workspace.store, data);
    } catch (error) {
      warn(`The index was not saved: ${messageOf(error)}`);
    }
  }
}
