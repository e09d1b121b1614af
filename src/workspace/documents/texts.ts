/** The text of the documents that search covers. It is kept from `index --documents` until `clean`. */
import { attempt, Failure, messageOf, Unavailable } from "../../system/errors.ts";
import type { Progress } from "../../system/pause.ts";
import { warn } from "../../system/warnings.ts";
import type { Boundary } from "../boundary.ts";
import type { FileEntry } from "../walk.ts";

export const DOCUMENTS_FILE = "documents.json";

const VERSION = 2;
/** Version 1 laid these files out differently, so they are converted again. */
const CHANGED_SINCE_1 = /\.(pdf|xlsx)$/i;
const SAVE_INTERVAL_MS = 5000;

/** A document that could not be converted has an empty text. */
type Texts = Map<string, { fingerprint: number; text: string }>;

interface Converter {
  needsConverter(path: string): boolean;
  readLines(path: string, signal?: AbortSignal): Promise<string[]>;
}

export class DocumentTexts {
  /** Null where documents are not searched, and undefined until that is known. */
  #texts?: Texts | null;

  constructor(readonly workspace: Boundary, readonly converter: Converter) {}

  /** Undefined unless the document is searched, and has not changed. */
  of({ path, fingerprint }: Pick<FileEntry, "path" | "fingerprint">): string | undefined {
    const entry = this.#loaded()?.get(path);
    return entry?.fingerprint === fingerprint ? entry.text : undefined;
  }

  /** Converts what is new or changed. `isAsked` turns the search of documents on, and retries failures. */
  async update(isAsked: boolean, onProgress?: Progress, signal?: AbortSignal): Promise<void> {
    const { workspace, converter } = this;
    if (!this.#loaded() && !isAsked) {
      if (workspace.store.stat(DOCUMENTS_FILE)?.size === undefined) return;
      return warn(
        `Documents are not searched: .ibid/${DOCUMENTS_FILE} is damaged, old or from elsewhere. ` +
          "Run ibid index --documents, or ibid clean.",
      );
    }
    const texts = this.#texts ??= new Map();
    const files = workspace.list().filter(({ path }) => converter.needsConverter(path));
    const stale = files.filter((file) => isAsked ? !this.of(file) : this.of(file) === undefined);
    const gone = new Set(texts.keys()).difference(new Set(files.map(({ path }) => path)));
    for (const path of gone) texts.delete(path);

    let isDirty = isAsked || gone.size > 0;
    let savedAt = Date.now();
    const warned = new Set<string>();
    for (const [done, { path, fingerprint }] of stale.entries()) {
      onProgress?.(done, stale.length);
      let text = "";
      try {
        text = (await converter.readLines(path, signal)).join("\n");
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        const cause = error instanceof Unavailable ? error.message.replace(path, "") : path;
        if (!warned.has(cause)) warn(error.message);
        warned.add(cause);
        if (error instanceof Unavailable) continue;
      }
      texts.set(path, { fingerprint, text });
      isDirty = true;
      if (Date.now() - savedAt < SAVE_INTERVAL_MS) continue;
      this.#save(texts, isAsked);
      savedAt = Date.now();
    }
    if (isDirty) this.#save(texts, isAsked);
  }

  #loaded(): Texts | null {
    if (this.#texts !== undefined) return this.#texts;
    const { store } = this.workspace;
    const saved = attempt(() => {
      const { version, made_in, files } = JSON.parse(store.readText(DOCUMENTS_FILE) ?? "");
      // One that came with the repository must neither start converters nor supply text.
      if (made_in !== store.identity()) return undefined;
      const texts: Texts = new Map(files);
      const isWhole = texts.values().every(({ text }) => typeof text === "string");
      for (const path of texts.keys()) {
        if (version === 1 && CHANGED_SINCE_1.test(path)) texts.delete(path);
      }
      return [1, VERSION].includes(version) && isWhole ? texts : undefined;
    });
    return this.#texts = saved ?? null;
  }

  #save(texts: Texts, isAsked: boolean): void {
    const { store } = this.workspace;
    if (!store.writable) return;
    try {
      // The folder has an identity only once it exists.
      if (!store.stat(DOCUMENTS_FILE)) store.write(DOCUMENTS_FILE, "");
      const saved = { version: VERSION, made_in: store.identity(), files: [...texts] };
      store.write(DOCUMENTS_FILE, JSON.stringify(saved));
    } catch (error) {
      const message = `The documents' text was not saved: ${messageOf(error)}`;
      if (isAsked) throw new Failure(message);
      warn(message);
    }
  }
}
