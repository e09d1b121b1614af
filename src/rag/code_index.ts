/** A repository's index, which keeps itself fresh. */
import { Failure, messageOf } from "../system/errors.ts";
import type { Progress } from "../system/pause.ts";
import { warn } from "../system/warnings.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { DenseSearch } from "./dense/search.ts";
import type { Hit, Limits } from "./hits.ts";
import { emptyIndex, INDEX_FILE, loadIndex, saveIndex } from "./index_file.ts";
import { type UnsearchedFile, unsearchedFiles, warnOf } from "./omissions.ts";
import { bestPassages } from "./passages.ts";
import { coverage, parseQuery, type Query } from "./query.ts";
import { Ranker } from "./rank.ts";
import { titleOf } from "./terms.ts";
import { updateIndex } from "./update.ts";

/** A query of up to this many terms is a list of keywords. */
const KEYWORDS = 3;

export interface SearchOptions extends Partial<Limits> {
  signal?: AbortSignal;
}

export interface Statistics {
  files: number;
  chunks: number;
  /** The size of the saved index, or null if there is none. */
  saved_bytes: number | null;
}

/** What an index shares with its masked view. */
interface State {
  /** The index is made from the files as they are. It holds only hashes. */
  workspace: Workspace;
  ranker?: Ranker;
  refreshing?: Promise<Ranker>;
  dense?: DenseSearch;
  /** A search goes on with an index that could not be saved, and `build` fails. */
  isUnsaved?: boolean;
}

export class CodeIndex {
  readonly #state: State;

  constructor(
    readonly workspace: Workspace,
    readonly onProgress?: Progress,
    state: State = { workspace },
  ) {
    this.#state = state;
  }

  /** @internal The index as a model sees it. Its hits, and its workspace's files, have their credentials masked. */
  get masked(): CodeIndex {
    return new CodeIndex(this.workspace.masked, this.onProgress, this.#state);
  }

  /** Reads what was added or changed, and saves the index where that is allowed. */
  refresh(signal?: AbortSignal): Promise<Ranker> {
    // Requests share an index, and each would otherwise read the same changed files.
    const run = (): Promise<Ranker> => this.#refresh(signal);
    return this.#state.refreshing = this.#state.refreshing?.then(run, run) ?? run();
  }

  /** As `refresh`, where a slightly old index will do. */
  async ready(signal?: AbortSignal): Promise<Ranker> {
    return this.#state.ranker ?? await this.refresh(signal);
  }

  /** The best passages for a question or a symbol, from the files as they are now. */
  async search(text: string, options: SearchOptions = {}): Promise<Hit[]> {
    const { budget = Infinity, limit = options.budget ?? 10, lines = 20, signal } = options;
    const query = parseQuery(text);
    await this.workspace.documents.texts.update(false, this.onProgress, signal);
    const ranker = await this.refresh(signal);
    const dense = await this.#denseSearch();
    const files = dense ? await dense.rank(ranker, query, signal) : ranker.rank(query, limit);
    warnOf(this.#unsearchedFor(query));
    const scorer = dense && ((texts: string[]) => dense.score(query, texts, signal));
    return await bestPassages(this, files, query, { limit, lines, budget }, scorer);
  }

  /** A refresh, with the slower parts too. With `documents`, those are searched from now on. */
  async build(options: { documents?: boolean; signal?: AbortSignal }): Promise<Statistics> {
    const { documents = false, signal } = options;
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

  /** The files that have `term`, as of the last refresh. A shared bucket may add a false one. */
  filesWith(term: string): string[] {
    return this.#state.ranker?.filesWith(term) ?? [];
  }

  /** The files that a search passes over although they have text, as of the last refresh. */
  unsearched(): UnsearchedFile[] {
    return unsearchedFiles(this.#state.ranker?.data ?? emptyIndex(), this.workspace);
  }

  async #refresh(signal?: AbortSignal): Promise<Ranker> {
    const { workspace, workspace: { store } } = this.#state;
    const old = this.#state.ranker?.data ?? loadIndex(store) ?? emptyIndex();
    const data = await updateIndex(old, workspace, this.onProgress, signal);
    try {
      if (data !== old || this.#state.isUnsaved) saveIndex(store, data);
      this.#state.isUnsaved = false;
    } catch (error) {
      this.#state.isUnsaved = true;
      warn(`The index was not saved: ${messageOf(error)}`);
    }
    if (data !== this.#state.ranker?.data) this.#state.ranker = new Ranker(data);
    return this.#state.ranker;
  }

  /**
   * The unsearched files that could change a result. Any could, for a few keywords or for a word that
   * no other file has. For a question, only those that it names could.
   */
  #unsearchedFor(query: Query): UnsearchedFile[] {
    const unsearched = this.unsearched();
    const terms = [...query.terms.keys()].filter((term) => query.terms.get(term) === 1);
    if (unsearched.length === 0 || terms.length <= KEYWORDS) return unsearched;
    if (!terms.every((term) => this.#state.ranker?.has(term))) return unsearched;
    return unsearched.filter(({ path }) => coverage(query, titleOf(path)) > 0);
  }

  /** Search by meaning, where the `embedding` setting names a server for it. */
  async #denseSearch(): Promise<DenseSearch | undefined> {
    if (!this.workspace.settings.embedding) return undefined;
    const { DenseSearch } = await import("./dense/search.ts");
    return this.#state.dense ??= new DenseSearch(this.workspace.masked, this.onProgress);
  }
}
