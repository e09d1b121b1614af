/** The files that are read through a converter, and the conversions made so far. */
import { DocumentTexts } from "./document_texts.ts";
import { attempt, messageOf } from "./errors.ts";
import { splitLines } from "./text.ts";
import { stampAt } from "./walk.ts";
import type { Workspace } from "./workspace.ts";

const MAX_FILES_REMEMBERED = 50;
/** These are source code too, so they are searched and edited as they are. */
const ALSO_SOURCE = /\.html?$/i;

export class Documents {
  readonly texts: DocumentTexts;
  /** For each file, its lines by the part that was asked for. */
  readonly #converted = new Map<string, { changed: string; parts: Map<string, string[]> }>();

  constructor(readonly workspace: Workspace) {
    this.texts = new DocumentTexts(workspace);
  }

  /** The command for a file, or with a `suffix`, a further one such as `pdf.metadata`. */
  converterOf(path: string, suffix = ""): string[] | undefined {
    const { converters } = this.workspace.settings;
    const key = path.slice(path.lastIndexOf(".") + 1).toLowerCase() + suffix;
    const isListed = path.includes(".") && Object.hasOwn(converters, key);
    return isListed && converters[key].length > 0 ? converters[key] : undefined;
  }

  /** Whether a file has no lines but those that its converter gives. */
  needsConverter(path: string): boolean {
    return this.converterOf(path) !== undefined && !ALSO_SOURCE.test(path);
  }

  /** Whether a file only shares a data format's ending, as G-code's `.nc` does. */
  isPlainText(path: string): boolean {
    if (!this.converterOf(path)?.includes("{script}")) return false;
    return /^[\t\n\r -~]*$/.test(String.fromCharCode(...this.workspace.readStart(path)));
  }

  /** `part` goes to a converter that takes one. */
  async linesOf(path: string, part = "", signal?: AbortSignal): Promise<string[]> {
    const parts = this.#partsOf(path);
    if (!parts.has(part)) {
      const stamp = stampAt(`${this.workspace.root}/${path}`)!;
      const saved = !part && this.texts.of({ path, stamp });
      parts.set(part, saved ? splitLines(saved) : await this.#convert(path, part, signal));
    }
    return parts.get(part)!;
  }

  /** Each way in which a file, as it is now, has been converted. A citation may mean any. */
  versionsOf(path: string): string[][] {
    return attempt(() => [...this.#partsOf(path).values()]) ?? [];
  }

  async #convert(path: string, part: string, signal?: AbortSignal): Promise<string[]> {
    const { convert } = await import("./convert.ts");
    const lines = await convert(this.workspace, path, this.converterOf(path)!, part, signal);
    const more = this.converterOf(path, ".metadata");
    if (!more) return lines;
    // It comes last, so that the other lines have the same numbers where its program is missing.
    const metadata = await convert(this.workspace, path, more, part, signal)
      .catch((error) => [`[${messageOf(error)}]`]);
    signal?.throwIfAborted();
    return [...lines, "", "# Metadata", ...metadata];
  }

  #partsOf(path: string): Map<string, string[]> {
    const { size, mtime, ctime } = this.workspace.file(path).info;
    const changed = [size, Number(mtime), Number(ctime)].join();
    const [oldest] = this.#converted.keys();
    if (this.#converted.size > MAX_FILES_REMEMBERED) this.#converted.delete(oldest);
    if (this.#converted.get(path)?.changed !== changed) {
      this.#converted.set(path, { changed, parts: new Map() });
    }
    return this.#converted.get(path)!.parts;
  }
}
