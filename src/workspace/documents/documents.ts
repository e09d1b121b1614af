/** The files that are read through a converter, and the conversions made so far. */
import { fingerprintAt } from "../../../extras/layout_cache.ts";
import { readStart } from "../../../extras/shared/bytes.ts";
import {
  attempt,
  Failure,
  messageOf,
  type Progress,
  Unavailable,
  warn,
} from "../../system/errors.ts";
import { type Evidence, formatBytes, isImage, splitLines } from "../../system/text.ts";
import { pageOfLines } from "../../tools/read.ts";
import type { ToolOutput } from "../../tools/tool.ts";
import type { FileEntry } from "../walk.ts";
import type { Documents, ReadOptions, ReadRequest, Workspace } from "../workspace.ts";
import { isNotebook, notebookOf, scriptOf } from "./notebook.ts";
import { partsIn, rangesOf } from "./sections.ts";
import { DocumentTexts } from "./texts.ts";

/** In base64 this is just under the 5 MB that the strictest provider takes. */
const MAX_IMAGE_BYTES = 3_700_000;
const MAX_FILES_REMEMBERED = 50;
/** These are source code too, so they are searched and edited as they are. */
const ALSO_SOURCE = /\.html?$/i;

/** Excel for Mac ends a table's lines with a lone CR. */
function endsLinesWithCr(path: string, text = ""): boolean {
  return /\.[ct]sv$/i.test(path) && /^[^\r\n]*\r+[^\r\n]/.test(text);
}

/** What a request to read means. */
interface Content {
  lines: string[];
  /** Those that the part picks, where it leaves their numbers as they are. */
  ranges?: [number, number][];
  /** What a request for the next lines must give as its part. */
  part?: string;
  note?: string;
  /** A word on the whole, for when only the start of it is shown. */
  overview?(): string;
}

export class ConvertedDocuments implements Documents {
  readonly texts: DocumentTexts;
  /** For each file, its lines by the part that was asked for. */
  readonly #converted = new Map<string, { changed: string; parts: Map<string, string[]> }>();

  constructor(readonly workspace: Workspace) {
    this.texts = new DocumentTexts(workspace, (path) => this.needsConverter(path));
  }

  /** The command for a file, or with a `suffix`, a further one such as `pdf.metadata`. */
  converterOf(path: string, suffix = ""): string[] | undefined {
    const { converters } = this.workspace.settings;
    const key = path.slice(path.lastIndexOf(".") + 1).toLowerCase() + suffix;
    const isListed = Object.hasOwn(converters, key) && path.includes(".");
    return isListed && converters[key].length > 0 ? converters[key] : undefined;
  }

  /** Whether a file has no lines but those that its converter gives. */
  needsConverter(path: string): boolean {
    return this.converterOf(path) !== undefined && !ALSO_SOURCE.test(path);
  }

  /** Whether a file only shares a data format's ending, as G-code's `.nc` does. */
  isPlainText(path: string): boolean {
    if (!this.converterOf(path)?.includes("{script}")) return false;
    return /^[\t\n\r -~]*$/.test(String.fromCharCode(...readStart(this.workspace, path)));
  }

  isBulky(path: string): boolean {
    return isNotebook(path);
  }

  shownText(path: string, stored: string): string {
    if (endsLinesWithCr(path, stored)) return stored.replace(/\r\n?/g, "\n");
    const script = isNotebook(path) ? scriptOf(stored) : stored;
    if (script === undefined) warn(`${path} is damaged or older than format 4, so it is read raw.`);
    return script ?? stored;
  }

  storedText(path: string, before: string | undefined, shown: string): string {
    if (isNotebook(path)) return notebookOf(path, before, shown);
    if (!endsLinesWithCr(path, before)) return shown;
    if (!before?.includes("\n")) return shown.replace(/\r?\n/g, "\r");
    throw new Failure(`${path} mixes CR and LF line endings, so an edit could damage it.`);
  }

  update(isAsked: boolean, onProgress?: Progress, signal?: AbortSignal): Promise<void> {
    return this.texts.update(isAsked, onProgress, signal);
  }

  indexedText(file: FileEntry): string | undefined {
    return this.texts.of(file);
  }

  async linesOf(path: string, signal?: AbortSignal): Promise<string[] | undefined> {
    const isDocument = this.needsConverter(path) && !this.isPlainText(path);
    return isDocument ? await this.#linesOfPart(path, "", signal) : undefined;
  }

  async read(request: ReadRequest, options: ReadOptions): Promise<Evidence> {
    const { path } = request;
    const { lines, ranges, part, note, overview } = await this.#contentOf(request, options.signal);
    if (lines.length === 0) {
      return {
        excerpts: [],
        notes: [`${path} ${this.needsConverter(path) ? "has no text" : "is empty"}.`],
      };
    }
    const wanted = ranges && within(ranges, request, lines.length);
    const pages = wanted?.map(([start_line, end_line]) => {
      const room = { share: 1 / wanted.length, end: end_line };
      return pageOfLines(lines, { path, start_line, end_line, part }, options, room);
    }) ?? [pageOfLines(lines, { ...request, part }, options)];
    const excerpts = pages.flatMap(({ excerpts }) => excerpts);
    const notes = [...note ? [`[${note}]`] : [], ...pages.flatMap(({ notes }) => notes)];
    const isStartOnly = notes.length > 0 && excerpts[0].start_line === 1 && !request.part;
    return { excerpts, notes: [...notes, isStartOnly && overview?.() || ""].filter(Boolean) };
  }

  async #contentOf(request: ReadRequest, signal?: AbortSignal): Promise<Content> {
    const { path, part } = request;
    const converter = this.isPlainText(path) ? undefined : this.converterOf(path);
    if (converter?.some((word) => word.includes("{part}"))) {
      return { lines: await this.#linesOfPart(path, part, signal), part };
    }
    if (converter && !this.needsConverter(path)) return await this.#pageOf(request, signal);
    const lines = await this.workspace.readLines(path, signal);
    const { summaryOf } = await import("./summary.ts");
    const overview = (): string =>
      converter ? `[It has ${partsIn(lines)}.]` : summaryOf(path, lines);
    return { lines, ranges: part ? rangesOf(path, lines, part) : undefined, part, overview };
  }

  async imageOf(path: string, reading: Promise<string>): Promise<ToolOutput> {
    if (!isImage(path)) return { text: await reading };
    // The words in it are for a model that cannot see, and for citing.
    const words = await reading.catch((error) => {
      if (error instanceof Unavailable) return error.message;
      throw error;
    });
    const { workspace } = this;
    const { size } = workspace.file(path).info;
    const type = (await import("./convert.ts")).imageType(workspace, path);
    const text = `${path} is an image of ${formatBytes(size)}. The text in it:\n${words}`;
    if (size <= MAX_IMAGE_BYTES) {
      return { text, image: { type, base64: workspace.readBytes({ path, size }).toBase64() } };
    }
    warn(`${path} is too large to show to the model, which gets only the text in it.`);
    return { text };
  }

  /** HTML is made readable, unless line numbers are given: those come from a search of its source. */
  async #pageOf(
    { path, start_line, end_line, part }: ReadRequest,
    signal?: AbortSignal,
  ): Promise<Content> {
    const source = { lines: await this.workspace.readLines(path) };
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
    const parts = this.#partsOf(path);
    if (!parts.has(part)) {
      const fingerprint = fingerprintAt(`${this.workspace.root}/${path}`)!;
      const saved = !part && this.texts.of({ path, fingerprint });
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

/** The lines of a part that are also among those that the request names. */
function within(ranges: [number, number][], request: ReadRequest, total: number): number[][] {
  const first = request.start_line || 1;
  const last = request.end_line ?? Math.max(first, total);
  const wanted = ranges.map(([from, to]) => [Math.max(from, first), Math.min(to, last)])
    .filter(([from, to]) => from <= to);
  if (wanted.length > 0) return wanted;
  const listed = ranges.map((range) => range.join("-"));
  throw new Failure(
    `${request.path} has lines ${listed} in that part, so ${first}-${last} is not a range in it.`,
  );
}
