/** The one way to the repository's files. Deno follows links, so the boundary is enforced here. */
import type { Settings } from "../settings/shape.ts";
import { attempt, Failure, messageOf, type Progress, UsageError } from "../system/errors.ts";
import { Store } from "../system/store.ts";
import { dirname, granted, realPathOf, resolve } from "../system/system.ts";
import { type Evidence, formatBytes, type Image, nearest, splitLines } from "../system/text.ts";
import { holdsPrivateKey, isInSecretFolder, isSecretPath } from "./secrets.ts";
import { type FileEntry, type Layout, type Listing, listingOf, plainView, walk } from "./walk.ts";

export const MAX_READ_BYTES = 32_000_000;
const MAX_PATH_LENGTH = 4096;

export class Outside extends Failure {}
export class NotText extends Failure {}
export class Secret extends Failure {}

export type ReadRequest = { path: string; start_line?: number; end_line?: number; part?: string };

export interface ReadOptions {
  signal?: AbortSignal;
  /** Builds the hint for reading on from `line`. By default, it gives the arguments of `read_file`. */
  howToGoOn?: (line: number, part?: string) => string;
}

/** The files whose lines are not their bytes, such as a PDF. */
export interface Documents {
  /** Whether a file has no lines but those that a converter gives. */
  needsConverter(path: string): boolean;
  /** Whether a file's size says little of its text, as with a notebook full of plots. */
  isBulky(path: string): boolean;
  /** The text that is read, searched and edited, for the text that a file stores. */
  shownText(path: string, stored: string): string;
  /** What a file must store for an edit of its shown text. It throws if nothing valid would do. */
  storedText(path: string, before: string | undefined, shown: string): string;
  /** Undefined for a file that is plain text. */
  linesOf(path: string, signal?: AbortSignal): Promise<string[] | undefined>;
  /** Reads any file, with the part that is asked for. */
  read(request: ReadRequest, options: ReadOptions): Promise<Evidence>;
  /** The `words` of a file, and if it is an image, that too. */
  imageOf(path: string, words: Promise<string>): Promise<{ text: string; image?: Image }>;
  /** Each way in which a file, as it is now, has been converted. A citation may mean any. */
  versionsOf(path: string): string[][];
  /** Converts what is new or changed for the index. `isAsked` is how a user turns that on. */
  update(isAsked: boolean, onProgress?: Progress, signal?: AbortSignal): Promise<void>;
  /** The text that `update` found, unless the file has changed since. */
  indexedText(file: FileEntry): string | undefined;
}

const decoder = new TextDecoder();

/** The real, absolute path of a folder that can serve as a workspace. */
export function findRoot(folder: string): string {
  if (!granted({ name: "read", path: folder })) {
    throw new UsageError(`Cannot read ${folder}. Run Deno with --allow-read.`);
  }
  if (!attempt(() => Deno.statSync(folder))?.isDirectory) {
    throw new UsageError(`${folder} is not a folder. Name the folder of a repository.`);
  }
  const root = resolve(Deno.realPathSync(folder));
  if (dirname(root) === root || isInSecretFolder(root)) {
    throw new UsageError(`${root} is not a project folder. Name one with -C DIR.`);
  }
  return root;
}

export class Workspace {
  readonly root: string;
  readonly store: Store;
  /** Extras may set these three. */
  readRepository = plainView;
  layout = (): Layout => walk(this, this.outer);
  documents?: Documents;
  /** The workspace that this is a folder of. It shows nothing that the outer one hides. */
  outer?: Workspace;
  #listing?: Listing;

  constructor(folder: string, readonly settings: Settings) {
    this.root = findRoot(folder);
    this.store = new Store(this.root);
  }

  get writable(): boolean {
    return granted({ name: "write", path: this.root }) && this.store.writable;
  }

  /** Every file that is neither ignored nor secret, as of now, sorted by path. */
  list(): FileEntry[] {
    this.#listing = listingOf(this.root, this.layout());
    return this.#listing.files;
  }

  /** As `list`, where a slightly old answer will do. */
  lastListed(): FileEntry[] {
    return this.#listing?.files ?? this.list();
  }

  /** What the last listing left out, and why. */
  omissions(): Listing["skipped"] {
    this.lastListed();
    return this.#listing?.skipped ?? [];
  }

  /** Where `path` really leads, relative to the root. It need not exist. */
  locate(path: string): string {
    if (path.length > MAX_PATH_LENGTH) {
      throw new Failure(`A path may have ${MAX_PATH_LENGTH} characters, not ${path.length}.`);
    }
    const written = resolve(this.root, path);
    // The root itself may be named through a link, as /tmp is on macOS, or in other letter case.
    const mayLeadIn = !written.startsWith(this.root) && granted({ name: "read", path: written });
    const named = this.#inside(mayLeadIn && realPathOf(written) || written, path);
    let existing = `${this.root}/${named}`;
    while (!attempt(() => Deno.lstatSync(existing))) existing = dirname(existing);
    const real = realPathOf(existing);
    if (!real) throw new Failure(`${path} is a link that leads nowhere.`);
    return this.#inside(resolve(real + `${this.root}/${named}`.slice(existing.length)), path);
  }

  /** Whether there is anything at `path`. Unlike `file`, it spends no time on what was meant. */
  has(path: string): boolean {
    return attempt(() => Deno.statSync(`${this.root}/${this.locate(path)}`)) !== undefined;
  }

  isFolder(path: string): boolean {
    const absolute = `${this.root}/${this.locate(path)}`;
    return attempt(() => Deno.statSync(absolute).isDirectory) ?? false;
  }

  /** Like `locate`, for what must be an ordinary file. Ignored files can be named. */
  file(path: string): { path: string; absolute: string; info: Deno.FileInfo } {
    const real = this.locate(path);
    const absolute = `${this.root}/${real}`;
    const info = attempt(() => Deno.statSync(absolute));
    const files = this.lastListed();
    if (!info) {
      const choices = nearest(real, files.map((file) => file.path)).join(", ");
      throw new Failure(`${path} does not exist.${choices && ` Nearest: ${choices}`}`);
    }
    if (info.isDirectory) throw new Failure(`${path} is a folder, not a file.`);
    if (!info.isFile) throw new Failure(`${path} is a special file, such as a pipe or a device.`);
    if (this.#listing?.aliases.has(info)) {
      throw new Failure(`${path} is another name for a secret.`);
    }
    return { path: real, absolute, info };
  }

  readText(path: string): string {
    const file = this.file(path);
    return this.readListed({ path: file.path, size: file.info.size });
  }

  /** The lines that a citation counts: a document's are those of its conversion. */
  async readLines(named: string, signal?: AbortSignal): Promise<string[]> {
    const { path } = this.file(named);
    return await this.documents?.linesOf(path, signal) ?? splitLines(this.readText(path));
  }

  /** Reads a file that `list` has just given, and so has already passed the checks on its path. */
  readListed(file: Pick<FileEntry, "path" | "size">): string {
    const text = textOf(file.path, this.readBytes(file));
    return this.documents?.shownText(file.path, text) ?? text;
  }

  /** As `readListed`, but it is the caller that must keep a private key from a model. */
  readBytes({ path, size }: Pick<FileEntry, "path" | "size">): Uint8Array<ArrayBuffer> {
    if (size > MAX_READ_BYTES) {
      const limit = formatBytes(MAX_READ_BYTES);
      throw new Failure(`${path} is too large to read: ${formatBytes(size)}, over ${limit}.`);
    }
    try {
      return Deno.readFileSync(`${this.root}/${path}`);
    } catch (error) {
      throw new Failure(`Cannot read ${path}: ${messageOf(error)}`, { cause: error });
    }
  }

  #inside(path: string, asked: string): string {
    if (!`${path}/`.startsWith(`${this.root}/`)) {
      // Small models make up a home folder in front of a real path.
      const meant = this.#listing?.files.find((file) => path.endsWith(`/${file.path}`))?.path;
      const advice = `Use a path relative to its root${meant ? `, such as ${meant}` : ""}.`;
      throw new Outside(`${asked} is outside the repository. ${advice}`);
    }
    const relative = path.slice(this.root.length + 1);
    if (this.outer) this.outer.#inside(path, asked);
    // A folder may have a secret file's name, so the file system is asked after a match.
    const isSecret = isSecretPath(relative) &&
      isSecretPath(relative, attempt(() => Deno.statSync(path).isDirectory));
    if (isSecret) throw new Failure(`${asked} is secret or private: access refused.`);
    return relative;
  }
}

/** The text of a file, unless it is binary or holds a private key. */
export function textOf(path: string, bytes: Uint8Array): string {
  // Source may have a NUL in a string. Binary files and UTF-16 have many, or bytes that are no text.
  const start = bytes.subarray(0, 1024);
  const hasManyNuls = start.includes(0) &&
    start.filter((byte) => byte === 0).length > 2 + start.length / 50;
  const text = hasManyNuls ? "" : decoder.decode(bytes);
  if (hasManyNuls || (text.includes("\0") && text.includes("\ufffd"))) {
    throw new NotText(`${path} is not UTF-8 text: it is binary, or was saved as UTF-16.`);
  }
  if (holdsPrivateKey(text)) throw new Secret(`${path} holds a private key: access refused.`);
  return text;
}
