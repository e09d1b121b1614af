/** A repository's index, which keeps itself fresh. */
import type { Progress } from "../system/errors.ts";
import { clipLine } from "../system/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Analyzer, Hit, Limits, RankedChunk } from "./hits.ts";
import { emptyIndex, type IndexData, loadIndex, saveIndex } from "./index_file.ts";
import { type UnsearchedFile, unsearchedFiles, warnOf } from "./omissions.ts";
import { coverage, parseQuery, type Query } from "./query.ts";
import { Ranker } from "./rank.ts";
import { termsIn, termsOf, titleOf, WORD } from "./terms.ts";
import { updateIndex } from "./update.ts";

/** A query of up to this many terms is a list of keywords. */
const KEYWORDS = 3;

export interface SearchOptions extends Partial<Limits> {
  signal?: AbortSignal;
}

/** Takes the place of `Ranker.rank`, which it may build on. */
export interface Ranking {
  rank(ranker: Ranker, query: Query, signal?: AbortSignal): Promise<RankedChunk[]>;
  update(data: IndexData, signal?: AbortSignal): Promise<void>;
}

export class CodeIndex {
  /** These two are set by extras. */
  analyzer?: Analyzer;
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

  /** The best passages for a question or a symbol, from the files as they are now. */
  async search(text: string, options: SearchOptions = {}): Promise<Hit[]> {
    const { budget = Infinity, limit = options.budget ?? 10, lines = 20, signal } = options;
    const query = parseQuery(text);
    await this.workspace.documents?.update(false, this.onProgress, signal);
    const ranker = await this.refresh(signal);
    const chunks = await this.ranking?.rank(ranker, query, signal) ?? ranker.rank(query, limit);
    warnOf(this.#unsearchedFor(query));
    const files = [...Map.groupBy(chunks, ({ path }) => path).values()].map(([best]) => best);
    if (this.analyzer) return await this.analyzer.passages(files, query, { limit, lines, budget });
    const shown = chunks.slice(0, Math.min(limit, Math.max(1, budget / lines)));
    return await Promise.all(shown.map((chunk) => this.#hitIn(chunk, query, lines)));
  }

  /** The files that have `term`, as of the last refresh. A shared bucket may add a false one. */
  filesWith(term: string): string[] {
    return this.#ranker?.filesWith(term) ?? [];
  }

  /** The files that a search passes over although they have text, as of the last refresh. */
  unsearched(): UnsearchedFile[] {
    const unreadable = this.workspace.omissions().filter(({ reason }) => reason === "unreadable");
    return [...unsearchedFiles(this.#ranker?.data ?? emptyIndex(), this), ...unreadable];
  }

  async #refresh(signal?: AbortSignal): Promise<Ranker> {
    const { analyzer, workspace: { store } } = this;
    const old = this.#ranker?.data ?? loadIndex(store, analyzer?.version) ?? emptyIndex();
    const data = await updateIndex(old, this, signal);
    if (data !== old) saveIndex(store, data, analyzer?.version);
    if (data !== this.#ranker?.data) this.#ranker = new Ranker(data, analyzer);
    return this.#ranker;
  }

  /**
   * The unsearched files that could change a result. Any could, for a few keywords or for a word that
   * no other file has. For a question, only those that it names could.
   */
  #unsearchedFor(query: Query): UnsearchedFile[] {
    const unsearched = this.unsearched();
    const terms = [...query.terms.keys()].filter((term) => query.terms.get(term) === 1);
    if (unsearched.length === 0 || terms.length <= KEYWORDS) return unsearched;
    if (!terms.every((term) => this.#ranker?.has(term))) return unsearched;
    return unsearched.filter(({ path }) => coverage(query, titleOf(path)) > 0);
  }

  /** Up to `most` lines of a chunk, around the one that has the most of the query. */
  async #hitIn(chunk: RankedChunk, { terms }: Query, most: number): Promise<Hit> {
    const lines = (await this.workspace.readLines(chunk.path))
      .slice(chunk.start_line - 1, chunk.end_line);
    const matches = lines.map((line) => new Set(termsIn(line)).intersection(terms).size);
    const best = matches.indexOf(Math.max(...matches));
    const skipped = Math.max(0, Math.min(best - (most >> 2), lines.length - most));
    const focus = (line: string): number | undefined =>
      line.matchAll(WORD).find(([word]) => termsOf(word).some((term) => terms.has(term)))?.index;
    const shown = lines.slice(skipped, skipped + most).map((line) => clipLine(line, focus));
    const start_line = chunk.start_line + skipped;
    const end_line = start_line + shown.length - 1;
    return { ...chunk, start_line, end_line, snippet: shown.join("\n") };
  }
}
