/** The files that are read through a converter, and the conversions made so far. */
import { attempt, Failure, messageOf, Unavailable } from "./errors.ts";
import { splitLines } from "./text.ts";
import type { FileEntry } from "./walk.ts";
import type { Workspace } from "./workspace.ts";

export const DOCUMENTS_FILE = "documents.json";

const VERSION = 1;
const MAX_FILES_REMEMBERED = 50;
const SAVE_INTERVAL_MS = 5000;
/** These are source code too, so they are searched and edited as they are. */
const ALSO_SOURCE = /\.html?$/i;

type Indexed = Map<string, { stamp: number; text: string }>;

export class Documents {
  /** For each file, its lines by the part that was asked for. */
  readonly #converted = new Map<string, { changed: string; parts: Map<string, string[]> }>();
  /** Present once `index --documents` has asked for them, until `clean`. */
  #indexed?: Indexed;
  #isLoaded = false;

  constructor(readonly workspace: Workspace) {}

  /** The command for a file, or with a `suffix`, a further one such as `pdf.metadata`. */
  converterOf(path: string, suffix = ""): string[] | undefined {
    const key = path.includes(".")
      ? path.slice(path.lastIndexOf(".") + 1).toLowerCase() + suffix
      : "";
    const { converters } = this.workspace.settings;
    return Object.hasOwn(converters, key) && converters[key].length > 0
      ? converters[key]
      : undefined;
  }

  /** Whether a file has no lines but those that its converter gives. */
  needsConverter(path: string): boolean {
    return this.converterOf(path) !== undefined && !ALSO_SOURCE.test(path);
  }

  /** Whether a file only shares a data format's ending, as G-code's `.nc` or a Git LFS pointer does. */
  isPlainText(path: string): boolean {
    if (!this.converterOf(path)?.includes("{script}")) return false;
    return /^[\t\n\r -~]*$/.test(String.fromCharCode(...this.workspace.readStart(path)));
  }

  /** `part` goes to a converter that takes one. */
  async linesOf(path: string, part = "", signal?: AbortSignal): Promise<string[]> {
    const parts = this.#partsOf(path);
    if (parts.has(part)) return parts.get(part)!;
    const { convert } = await import("./convert.ts");
    const run = (command: string[]): Promise<string[]> =>
      convert(this.workspace, path, command, part, signal);
    const listed = !part && this.#saved() &&
      this.workspace.lastListed().find((file) => file.path === path);
    const saved = listed && this.indexedText(listed);
    const lines = saved ? splitLines(saved) : await run(this.converterOf(path)!);
    // It comes last, so that the other lines have the same numbers where its program is missing.
    const more = !saved && this.converterOf(path, ".metadata");
    const metadata = more ? await run(more).catch((error) => [`[${messageOf(error)}]`]) : [];
    if (metadata.length > 0) lines.push("", "# Metadata", ...metadata);
    parts.set(part, lines);
    return lines;
  }

  /** Each way in which a file, as it is now, has been converted. A citation may mean any. */
  versionsOf(path: string): string[][] {
    return attempt(() => [...this.#partsOf(path).values()]) ?? [];
  }

  /** The text that search uses for a document, if it is indexed and has not changed. */
  indexedText({ path, stamp }: FileEntry): string | undefined {
    const entry = this.#saved()?.get(path);
    return entry?.stamp === stamp ? entry.text : undefined;
  }

  /** Converts what is new or changed, if documents are indexed. `start` makes them so. */
  async update(start: boolean, observer: Observer, signal?: AbortSignal): Promise<void> {
    const old = this.#saved() ?? (start ? new Map() as Indexed : undefined);
    if (!old) return;
    const files = this.workspace.list().filter(({ path }) => this.needsConverter(path));
    // One that failed is empty, and gets another try only when the user asks.
    const stale = files.filter((file) =>
      start ? !this.indexedText(file) : this.indexedText(file) === undefined
    );
    const paths = new Set(files.map(({ path }) => path));
    const indexed = this.#indexed = new Map([...old].filter(([path]) => paths.has(path)));
    const unavailable = new Map<string, string>();
    let [isDirty, savedAt] = [start || indexed.size < old.size, Date.now()];
    for (const [done, { path, stamp }] of stale.entries()) {
      observer.progress?.(done, stale.length);
      try {
        indexed.set(path, {
          stamp,
          text: (await this.workspace.readLines(path, signal)).join("\n"),
        });
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        if (error instanceof Unavailable) {
          unavailable.set(error.message.replace(path, ""), error.message);
          continue;
        }
        indexed.set(path, { stamp, text: "" });
        observer.warn?.(error.message);
      }
      isDirty = true;
      if (Date.now() - savedAt > SAVE_INTERVAL_MS) savedAt = (this.#save(observer), Date.now());
    }
    for (const message of unavailable.values()) observer.warn?.(message);
    if (isDirty) this.#save(observer);
  }

  #partsOf(path: string): Map<string, string[]> {
    const { size, mtime, ctime } = this.workspace.file(path).info;
    const changed = [size, Number(mtime), Number(ctime)].join();
    if (this.#converted.size > MAX_FILES_REMEMBERED) {
      this.#converted.delete(this.#converted.keys().next().value!);
    }
    if (this.#converted.get(path)?.changed !== changed) {
      this.#converted.set(path, { changed, parts: new Map() });
    }
    return this.#converted.get(path)!.parts;
  }

  #saved(): Indexed | undefined {
    const { store } = this.workspace;
    if (this.#isLoaded) return this.#indexed;
    this.#isLoaded = true;
    if (store.size(DOCUMENTS_FILE) === undefined) return undefined;
    const entries = attempt(() => {
      const { version, files } = JSON.parse(store.readText(DOCUMENTS_FILE)!);
      const isWhole = version === VERSION &&
        [...new Map(files).values()].every((one) => typeof Object(one).text === "string");
      return isWhole ? files : [];
    });
    return this.#indexed = new Map(entries);
  }

  #save(observer: Observer): void {
    const { store } = this.workspace;
    try {
      if (store.writable) {
        store.write(
          DOCUMENTS_FILE,
          JSON.stringify({ version: VERSION, files: [...this.#indexed!] }),
        );
      }
    } catch (error) {
      observer.warn?.(`The documents' text was not saved: ${messageOf(error)}`);
    }
  }
}

export interface Observer {
  progress?: (done: number, total: number) => void;
  warn?: (message: string) => void;
}
