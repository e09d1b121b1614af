/** The one way to the repository's files. Deno follows links, so the boundary is enforced here. */
import type { Settings } from "../settings/shape.ts";
import { attempt, Failure, messageOf, UsageError } from "../system/errors.ts";
import { masked } from "../system/masking.ts";
import { dirname, realFolder, realPathOf, resolve } from "../system/paths.ts";
import { granted } from "../system/permissions.ts";
import { Store } from "../system/store.ts";
import { formatBytes, nearest } from "../system/text.ts";
import { shownText } from "./documents/shown_text.ts";
import { isIgnoredInSkipped } from "./git_view.ts";
import { IgnoreRules, isIgnoredWithin } from "./ignore.ts";
import { escapeControlCharacters, hasControlCharacter } from "./names.ts";
import { holdsPrivateKey, isInSecretFolder, isSecretPath } from "./secrets.ts";
import { type FileEntry, Lister, type Listing, NOT_CHECKED_OUT, type Omission } from "./walk.ts";

export const MAX_READ_BYTES = 32_000_000;
const MAX_PATH_LENGTH = 4096;

export class Outside extends Failure {}
export class NotText extends Failure {}
export class Secret extends Failure {}

const decoder = new TextDecoder();

export class Boundary {
  readonly root: string;
  readonly store: Store;
  /** The `ignore` setting, and that of each folder above this one. */
  readonly ignoreRules: IgnoreRules[];
  readonly #lister: Lister;
  #lastListing?: Listing;

  /**
   * If this is a folder of an `outer` workspace, it shows nothing that the outer one hides.
   * With `unmasked`, it has the same files as that one, and reads them with their credentials masked.
   */
  constructor(
    folder: string,
    readonly settings: Settings,
    readonly outer?: Boundary,
    readonly unmasked?: Boundary,
  ) {
    this.root = realFolder(folder);
    if (dirname(this.root) === this.root || isInSecretFolder(this.root)) {
      throw new UsageError(`${this.root} is not a project folder. Name one with -C DIR.`);
    }
    this.store = new Store(this.root);
    const above = settings.ignore_above ?? [];
    const rulesAbove = above.map(({ folder, ignore }) =>
      new IgnoreRules(ignore.join("\n"), folder)
    );
    if (isIgnoredWithin(rulesAbove, this.root, true)) {
      const files = above.map(({ folder }) => `${folder}/.ibid/config.yaml`).join(" or ");
      throw new UsageError(`${this.root} is hidden by the ignore setting in ${files}.`);
    }
    const own = new IgnoreRules(settings.ignore.join("\n"), this.root);
    this.ignoreRules = [...rulesAbove, ...outer?.ignoreRules ?? [], own];
    this.#lister = unmasked ? unmasked.#lister : new Lister(this, outer);
  }

  get writable(): boolean {
    return granted({ name: "write", path: this.root }) && this.store.writable;
  }

  /** Every file that is neither ignored nor secret, as of now, sorted by path. */
  list(): FileEntry[] {
    return ((this.unmasked ?? this).#lastListing = this.#lister.list()).files;
  }

  get isMasked(): boolean {
    return this.unmasked !== undefined;
  }

  get #listing(): Listing | undefined {
    return (this.unmasked ?? this).#lastListing;
  }

  /** A whole text, such as a file or a program's output, as this workspace shows it. */
  mask(text: string): string {
    return this.isMasked ? masked(text) : text;
  }

  /** Returns the last result of `list`, for callers that can use a slightly old one. */
  lastListed(): FileEntry[] {
    return this.#listing?.files ?? this.list();
  }

  /** What the last listing left out, and why. */
  omissions(): Omission[] {
    this.lastListed();
    return this.#listing?.skipped ?? [];
  }

  /** The omission of a real path, or of a folder that it lies in. */
  omissionOf(path: string): Omission | undefined {
    return this.omissions().find((one) => `${path}/`.startsWith(`${one.path}/`));
  }

  refuseIfNotCheckedOut(path: string): void {
    const omission = this.omissionOf(path);
    if (omission?.reason !== NOT_CHECKED_OUT) return;
    const cure = "git submodule update --init --recursive";
    throw new Failure(`The submodule ${omission.path} is not checked out. Run ${cure}.`);
  }

  /**
   * What keeps a real path from a model: the `ignore` setting, git's rules, or a control character in
   * its name. The other files in a `skip` folder are dependencies, and are only left out of searches.
   */
  hiddenBy(path: string): "setting" | "git" | "name" | undefined {
    const absolute = `${this.root}/${path}`;
    const info = attempt(() => Deno.statSync(absolute));
    if (isIgnoredWithin(this.ignoreRules, absolute, Boolean(info?.isDirectory))) return "setting";
    if (hasControlCharacter(path)) return "name";
    const isListed = (files: FileEntry[]): boolean => files.some((file) => file.path === path);
    if (!info?.isFile || isListed(this.lastListed()) || isListed(this.list())) return undefined;
    const omission = this.omissionOf(path);
    if (!omission) return undefined;
    // A worktree is not walked, so any file in it may be one that git ignores.
    if (omission.reason === "ignored" || omission.reason === "worktree") return "git";
    const skipped = `${this.root}/${omission.path}`;
    return isIgnoredInSkipped(this.root, skipped, absolute) ? "git" : undefined;
  }

  refuseIfHidden(path: string): void {
    if (this.hiddenBy(path) !== "setting") return;
    throw new Failure(`${path} is hidden by the ignore setting, so no model is shown it.`);
  }

  /** Resolves the links in `path`, and returns it relative to the root. It need not exist. */
  locate(path: string): string {
    if (path.length > MAX_PATH_LENGTH) {
      throw new Failure(`A path may have ${MAX_PATH_LENGTH} characters, not ${path.length}.`);
    }
    const written = resolve(this.#baseOf(path), path);
    // The root itself may be named through a link, as /tmp is on macOS, or in other letter case.
    const mayLeadIn = !written.startsWith(this.root) && granted({ name: "read", path: written });
    const named = this.#inside(mayLeadIn && realPathOf(written) || written, path);
    let existing = `${this.root}/${named}`;
    while (!attempt(() => Deno.lstatSync(existing))) existing = dirname(existing);
    const real = realPathOf(existing);
    if (!real) throw new Failure(`${path} is a link that leads nowhere.`);
    return this.#inside(resolve(real + `${this.root}/${named}`.slice(existing.length)), path);
  }

  /** Whether there is anything at `path`. Unlike `file`, it does not look for similar names. */
  has(path: string): boolean {
    return attempt(() => Deno.statSync(`${this.root}/${this.locate(path)}`)) !== undefined;
  }

  isFolder(path: string): boolean {
    const absolute = `${this.root}/${this.locate(path)}`;
    return attempt(() => Deno.statSync(absolute).isDirectory) ?? false;
  }

  /** Like `locate`, for what must be an ordinary file. A user can name an ignored one. */
  file(path: string): { path: string; absolute: string; info: Deno.FileInfo } {
    const real = this.locate(path);
    if (hasControlCharacter(real)) {
      throw new Failure(
        `${
          escapeControlCharacters(real)
        } has a control character in its name. Rename it to open it.`,
      );
    }
    const absolute = `${this.root}/${real}`;
    const info = attempt(() => Deno.statSync(absolute));
    const files = this.lastListed();
    if (!info) {
      this.refuseIfNotCheckedOut(real);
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

  /** Reads a file that `list` has just given, and so has already passed the checks on its path. */
  readListed(file: Pick<FileEntry, "path" | "size">): string {
    return this.mask(shownText(file.path, textOf(file.path, this.readBytes(file))));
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

  /** Enough of a file's bytes to tell what kind of file it is. */
  readStart(path: string): Uint8Array {
    using file = Deno.openSync(this.file(path).absolute);
    const start = new Uint8Array(256);
    return start.subarray(0, file.readSync(start) ?? 0);
  }

  /** Users and models also name the files of an inner folder by their paths in the whole repository. */
  #baseOf(path: string): string {
    const { root, outer } = this;
    const folder = root.slice((outer ?? this).root.length + 1);
    if (!outer || !path.startsWith(`${folder}/`) || outer.has(`${folder}/${path}`)) return root;
    return outer.has(path) || !outer.has(`${folder}/${folder}`) ? outer.root : root;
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
