/** A repository's index, which keeps itself fresh. */
import type { Observer } from "../workspace/document_texts.ts";
import { messageOf } from "../workspace/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { readColumns } from "./columns.ts";
import type { DenseSearch } from "./dense.ts";
import { bestExcerpt, type Excerpt, termMatcher } from "./excerpt.ts";
import { parseQuery } from "./query.ts";
import { Ranker } from "./rank.ts";
import { emptyIndex, INDEX_FILE, type IndexData, loadIndex, saveIndex } from "./store.ts";
import { updateIndex } from "./update.ts";
import { bucketOf } from "./words.ts";

/** Lines that match a query. Scores compare within one search only. */
export interface Hit extends Excerpt {
  score: number;
}

export interface SearchOptions {
  /** How many hits; 10 unless given. */
  limit?: number;
  /** The most lines in each; 20 unless given. */
  lines?: number;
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

export class CodeIndex {
  /** Present where the `embedding` setting is. */
  dense?: DenseSearch;
  #ranker?: Ranker;

  constructor(readonly workspace: Workspace, readonly observer: Observer = {}) {}

  /** Reads what was added or changed, and saves the index where that is allowed. */
  refresh(): Ranker {
    const old = this.#ranker?.data ?? loadIndex(this.workspace.store) ?? emptyIndex();
    const data = updateIndex(old, this.workspace, this.observer);
    if (data !== old) this.#save(data);
    if (data !== this.#ranker?.data) this.#ranker = new Ranker(data);
    return this.#ranker;
  }

  /** As `refresh`, with the slower parts too. With `documents`, they are searched from now on. */
  async build({ documents = false, signal }: BuildOptions = {}): Promise<Statistics> {
    await this.workspace.documents.texts.update(documents, this.observer, signal);
    await this.dense?.update(this.refresh().data, signal);
    return this.statistics();
  }

  /** The best excerpts for a question or a symbol, from the files as they are now. */
  async search(
    text: string,
    { limit = 10, lines = 20, signal }: SearchOptions = {},
  ): Promise<Hit[]> {
    const query = parseQuery(text);
    const matches = termMatcher(query);
    await this.workspace.documents.texts.update(false, this.observer, signal);
    const ranker = this.refresh();
    const ranked = await this.dense?.rank(ranker, query, signal) ?? ranker.rank(query, limit);
    const hits: Hit[] = [];
    for (const chunk of ranked.slice(0, limit)) {
      // A file can go away between ranking and reading.
      const fileLines = await this.workspace.readLines(chunk.path).catch(() => []);
      if (fileLines.length < chunk.start_line) continue;
      const score = Number(chunk.score.toFixed(4));
      hits.push({ ...bestExcerpt(chunk, fileLines, query, lines, matches), score });
    }
    return hits;
  }

  /** The files that have `term`, as of the last refresh. A shared bucket may add a false one. */
  filesWith(term: string): string[] {
    const { columns, paths, chunkCounts } = (this.#ranker ?? this.refresh()).data;
    const postings = readColumns(columns, [bucketOf(term)]).get(bucketOf(term)) ?? [];
    let [at, endOfFile] = [0, 0];
    return paths.filter((_, file) => {
      const before = at;
      for (endOfFile += chunkCounts[file]; postings[at] < endOfFile;) at += 2;
      return at > before;
    }).sort();
  }

  statistics(): Statistics {
    const { chunkCounts, ends } = this.refresh().data;
    const saved_bytes = this.workspace.store.size(INDEX_FILE) ?? null;
    return { files: chunkCounts.filter(Boolean).length, chunks: ends.length, saved_bytes };
  }

  #save(data: IndexData): void {
    try {
      if (this.workspace.store.writable) saveIndex(this.workspace.store, data);
    } catch (error) {
      this.observer.warn?.(`The index was not saved: ${messageOf(error)}`);
    }
  }
}
