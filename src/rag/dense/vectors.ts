/** Makes and updates one model's dense vectors, and saves them in `.ibid/vectors.json` at one byte a dimension. */
import { attempt } from "../../system/errors.ts";
import type { Progress } from "../../system/pause.ts";
import { clip, sha256 } from "../../system/text.ts";
import { warn } from "../../system/warnings.ts";
import { tryReadLines } from "../../workspace/try_read.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { bestFirst, type RankedFile } from "../hits.ts";
import { type IndexData, VECTORS_FILE } from "../index_file.ts";
import { asDocument, asQuery, type EmbeddingModel, MAX_TEXT_LENGTH } from "./client.ts";

const VERSION = 2;
const SAVE_INTERVAL_MS = 2000;
/** This text is embedded on each run. If its vector changes, another model was loaded under the same name. */
const PROBE = "function parse(text) reads a date, and throws an error if it cannot";
const SAME_MODEL_COSINE = 0.98;

/** Each file's fingerprint and the hashes of its chunks, so that an unchanged file is not read. */
type Files = Map<string, { fingerprint: number; hashes: string[] }>;

export class Vectors {
  /** By the hash of the text, so that a chunk which only moved is not embedded again. */
  readonly #byHash = new Map<string, Int8Array>();
  #files: Files = new Map();
  #probe?: Int8Array;

  /** Starts empty if what is saved is damaged, or was made with another model or prompt. */
  constructor(
    readonly workspace: Workspace,
    readonly model: EmbeddingModel,
    readonly onProgress?: Progress,
  ) {
    attempt(() => {
      const saved = JSON.parse(workspace.store.readText(VECTORS_FILE)!);
      if (saved.version !== VERSION || saved.model !== model.name) return;
      if ((saved.prompt ?? "") !== model.prompts.document) return;
      for (const [hash, text] of saved.vectors) {
        this.#byHash.set(hash, new Int8Array(Uint8Array.fromBase64(text).buffer));
      }
      this.#probe = Int8Array.from(saved.probe);
      const files: Files = new Map(saved.files);
      if (files.values().every(({ hashes }) => Array.isArray(hashes))) this.#files = files;
    });
  }

  /** Embeds the chunks that have no vector. It saves as it goes, so an interrupt loses little. */
  async update(data: IndexData, signal?: AbortSignal): Promise<void> {
    await this.#checkModel(signal);
    const missing = [...await this.#missingTexts(data)];
    if (missing.length === 0) return;
    if (!this.workspace.store.writable) {
      warn("The vectors are made anew on each run. Run Deno with --allow-write=.ibid.");
    }
    let savedAt = 0;
    try {
      for (let done = 0; done < missing.length; done += this.model.batchSize) {
        this.onProgress?.(done, missing.length);
        const batch = missing.slice(done, done + this.model.batchSize);
        const embedded = await this.model.embed(batch.map(([, text]) => asDocument(text)), signal);
        batch.forEach(([hash], at) => this.#byHash.set(hash, embedded[at]));
        if (Date.now() - savedAt < SAVE_INTERVAL_MS) continue;
        this.#save();
        savedAt = Date.now();
      }
    } finally {
      this.#save();
    }
  }

  /** Each file, scored by its chunk that is most like `text`. The vectors are updated first. */
  async nearest(text: string, data: IndexData, signal?: AbortSignal): Promise<RankedFile[]> {
    await this.update(data, signal);
    const [asked] = await this.model.embedNow([asQuery(text)], signal);
    return [...filesIn(data)].flatMap(({ path, ends }) => {
      const chunks = this.#files.get(path)!.hashes.map((hash, at) => {
        const score = cosine(asked, this.#byHash.get(hash)!);
        return { path, score, start: (ends[at - 1] ?? 0) + 1 };
      });
      return chunks.sort(bestFirst).slice(0, 1);
    });
  }

  /** Drops the vectors if the server now runs another model. */
  async #checkModel(signal?: AbortSignal): Promise<void> {
    const [probe] = await this.model.embedNow([asDocument(PROBE)], signal);
    const old = this.#probe ??= probe;
    const isAlike = old.join() === probe.join() || cosine(old, probe) > SAME_MODEL_COSINE;
    if (isAlike && old.length === probe.length) return;
    warn(`${this.model.name} is now another model, so its vectors are made again.`);
    this.#probe = probe;
    this.#byHash.clear();
  }

  /** Notes the hashes of every chunk, and returns the texts of those that lack a vector. */
  async #missingTexts(data: IndexData): Promise<Map<string, string>> {
    const missing = new Map<string, string>();
    const files: Files = new Map();
    for (const { path, fingerprint, ends } of filesIn(data)) {
      const known = this.#files.get(path);
      const isDone = known?.fingerprint === fingerprint && known.hashes.length === ends.length &&
        known.hashes.every((hash) => this.#byHash.has(hash));
      files.set(path, isDone ? known : { fingerprint, hashes: [] });
      if (isDone) continue;
      const lines = await tryReadLines(this.workspace, path) ?? [];
      for (const [at, end] of ends.entries()) {
        const code = lines.slice(ends[at - 1] ?? 0, end).join(" ").replace(/\s+/g, " ");
        const text = clip(`${path}\n${code}`, MAX_TEXT_LENGTH - 1);
        const hash = (await sha256(new TextEncoder().encode(text))).slice(0, 16);
        files.get(path)!.hashes.push(hash);
        if (!this.#byHash.has(hash)) missing.set(hash, text);
      }
    }
    this.#files = files;
    return missing;
  }

  #save(): void {
    const { store } = this.workspace;
    if (!store.writable) return;
    const used = new Set([...this.#files.values()].flatMap(({ hashes }) => hashes));
    const vectors = [...this.#byHash].filter(([hash]) => used.has(hash))
      .map(([hash, vector]) => [hash, new Uint8Array(vector.buffer).toBase64()]);
    const { name: model, prompts: { document: prompt } } = this.model;
    const head = { version: VERSION, model, prompt, probe: [...this.#probe ?? []] };
    store.write(VECTORS_FILE, JSON.stringify({ ...head, files: [...this.#files], vectors }));
  }
}

export function cosine(a: Int8Array, b: Int8Array): number {
  let product = 0;
  let squaresA = 0;
  let squaresB = 0;
  for (let at = 0; at < a.length; at++) {
    product += a[at] * b[at];
    squaresA += a[at] * a[at];
    squaresB += b[at] * b[at];
  }
  return product / Math.sqrt(squaresA * squaresB) || 0;
}

/** Each file of the index, with the last line of each of its chunks. */
function* filesIn(
  data: IndexData,
): Generator<{ path: string; fingerprint: number; ends: number[] }> {
  let first = 0;
  for (const [file, path] of data.paths.entries()) {
    const ends = data.ends.slice(first, first += data.chunkCounts[file]);
    yield { path, fingerprint: data.fingerprints[file], ends };
  }
}
