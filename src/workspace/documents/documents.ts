/** The files that are read through a converter, and the conversions made so far. */
import { attempt, Failure, Unavailable } from "../../system/errors.ts";
import { splitLines } from "../../system/text.ts";
import type { Boundary } from "../boundary.ts";
import type { Range, ReadRequest } from "../pages.ts";
import { fingerprintAt } from "../walk.ts";
import { partsIn, rangesOf } from "./sections.ts";
import { DocumentTexts } from "./texts.ts";

const MAX_FILES_REMEMBERED = 50;
/** These are source code too, so they are searched and edited as they are. */
const ALSO_SOURCE = /\.html?$/i;

/** The text that a request to read refers to. */
interface Content {
  lines: string[];
  /** The lines of the part, if it is a section of the whole and keeps its line numbers. */
  ranges?: Range[];
  /** What a request for the next lines must give as its part. */
  part?: string;
  note?: string;
  /** Describes the whole file, for when only its start is shown. */
  overview?(): string;
}

export class Documents {
  readonly texts: DocumentTexts;
  /** For each version of a file, its lines by the part that was asked for. The oldest come first. */
  readonly #converted = new Map<string, Map<string, string[]>>();

  /** A masked workspace is given the `texts` of the one that it shows, since those are saved. */
  constructor(readonly files: Boundary, texts?: DocumentTexts) {
    this.texts = texts ?? new DocumentTexts(files, this);
  }

  /** The command for a file, or with a `suffix`, a further one such as `pdf.metadata`. */
  converterOf(path: string, suffix = ""): string[] | undefined {
    const { converters } = this.files.settings;
    const key = path.slice(path.lastIndexOf(".") + 1).toLowerCase() + suffix;
    const isListed = Object.hasOwn(converters, key) && path.includes(".");
    return isListed && converters[key].length > 0 ? converters[key] : undefined;
  }

  /** Whether a file has no lines but those that its converter gives. */
  needsConverter(path: string): boolean {
    return this.converterOf(path) !== undefined && !ALSO_SOURCE.test(path);
  }

  /** Whether a file only shares a data format's extension, as G-code's `.nc` does. */
  isPlainText(path: string): boolean {
    if (!this.converterOf(path)?.includes("{script}")) return false;
    return /^[\t\n\r -~]*$/.test(String.fromCharCode(...this.files.readStart(path)));
  }

  async readLines(path: string, signal?: AbortSignal): Promise<string[]> {
    const isDocument = this.needsConverter(path) && !this.isPlainText(path);
    if (isDocument) return await this.#linesOfPart(path, "", signal);
    return splitLines(this.files.readText(path));
  }

  /** Returns the lines of any file, and says which of them belong to the part that is asked for. */
  async read(request: ReadRequest, signal?: AbortSignal): Promise<Content> {
    const { path, part } = request;
    const converter = this.isPlainText(path) ? undefined : this.converterOf(path);
    if (converter?.some((word) => word.includes("{part}"))) {
      return { lines: await this.#linesOfPart(path, part, signal), part };
    }
    if (converter && !this.needsConverter(path)) return await this.#pageOf(request, signal);
    const lines = await this.readLines(path, signal);
    const { summaryOf } = await import("./summary.ts");
    const overview = (): string =>
      converter ? `[It has ${partsIn(lines)}.]` : summaryOf(path, lines);
    return { lines, ranges: part ? rangesOf(path, lines, part) : undefined, part, overview };
  }

  /** HTML is made readable, unless line numbers are given: those come from a search of its source. */
  async #pageOf(
    { path, start_line, end_line, part }: ReadRequest,
    signal?: AbortSignal,
  ): Promise<Content> {
    const source = { lines: await this.readLines(path) };
    if (part ? part === "source" : start_line || end_line) return source;
    try {
      const lines = await this.#linesOfPart(path, "", signal);
      if (lines.length === 0) return source;
      const ranges = part && part !== "text" ? rangesOf(path, lines, part) : undefined;
      const note = 'This is the page\'s text. Its markup is the part "source".';
      return { lines, ranges, note, part: part ?? "text" };
    } catch (error) {
      if (part || !(error instanceof Unavailable)) throw error;
      return { ...source, note: `This is the markup. ${error.message}` };
    }
  }

  /** `part` goes to a converter that takes one. */
  async #linesOfPart(path: string, part = "", signal?: AbortSignal): Promise<string[]> {
    const parts = this.#converted.getOrInsert(this.#versionOf(path), new Map());
    const [oldest] = this.#converted.keys();
    if (this.#converted.size > MAX_FILES_REMEMBERED) this.#converted.delete(oldest);
    if (!parts.has(part)) {
      const fingerprint = fingerprintAt(`${this.files.root}/${path}`)!;
      const saved = !part && this.texts.of({ path, fingerprint });
      const lines = saved ? splitLines(saved) : await this.#convert(path, part, signal);
      parts.set(part, lines.length > 0 ? this.files.mask(lines.join("\n")).split("\n") : []);
    }
    return parts.get(part)!;
  }

  /** Each conversion of a file as it is now. A citation may count the lines of any of them. */
  versionsOf(path: string): string[][] {
    return attempt(() => [...this.#converted.get(this.#versionOf(path))?.values() ?? []]) ?? [];
  }

  async #convert(path: string, part: string, signal?: AbortSignal): Promise<string[]> {
    const { convert } = await import("./convert.ts");
    const lines = await convert(this.files, path, this.converterOf(path)!, part, signal);
    const more = this.converterOf(path, ".metadata");
    if (!more) return lines;
    // It comes last, so that the other lines have the same numbers where its program is missing.
    const metadata = await convert(this.files, path, more, part, signal)
      .catch((error) => {
        if (!(error instanceof Failure)) throw error;
        return [`[${error.message}]`];
      });
    signal?.throwIfAborted();
    return [...lines, "", "# Metadata", ...metadata];
  }

  /** A key that changes when the file does. */
  #versionOf(path: string): string {
    const { size, mtime, ctime } = this.files.file(path).info;
    return [size, Number(mtime), Number(ctime), path].join();
  }
}
