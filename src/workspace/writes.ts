/**
 * Every change to the repository, with the record that can take it back. For the Nth change of a turn,
 * `.ibid/undo/TURN/` holds `N.json`, and as `N.before` the old bytes or the deleted file itself.
 * Undoing a turn makes the opposite changes, and so leaves a turn of the same form in `.ibid/redo/`.
 */
import { attempt, Failure } from "../system/errors.ts";
import { dirname } from "../system/paths.ts";
import type { Store } from "../system/store.ts";
import { formatBytes } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { MAX_READ_BYTES } from "./boundary.ts";
import { hasCutWrite, writeInPlace } from "./in_place.ts";
import { exists, hashOf, requireUnchanged, type Target } from "./target.ts";
import type { Workspace } from "./workspace.ts";

export const UNDO_VERSION = 3;

export const STACKS = ["undo", "redo"] as const;
export type Stack = typeof STACKS[number];

export interface UndoRecord {
  version: number;
  path: string;
  /** SHA-256 of the file before and after. A new file has none before, and a deleted one none after. */
  before: string | null;
  after: string | null;
  /** What earlier writes of the same turn left in the file. */
  between?: string[];
  /** How many of its folders were created with it. */
  new_folders?: number;
  /** Where a moved file was. */
  from?: string;
  /** Whether it is a folder, which a deletion left empty. */
  is_folder?: boolean;
  /** Version 2 copied files to delete or move them, and so noted these. */
  mode?: number | null;
  moved_from?: string;
}

/** The changes of one turn. Each is recorded before it is made, and its caller holds the lock. */
export class UndoLog {
  #folder?: string;
  #count = 0;
  /** The record of each file that was written, so that more writes of it need no more copies. */
  readonly #written = new Map<string, { name: string; change: UndoRecord }>();

  /** `title` is the turn's question, and `turnId` tells it from others that asked the same. */
  constructor(
    readonly workspace: Workspace,
    readonly title = "",
    readonly turnId = "",
    readonly stack: Stack = "undo",
  ) {}

  /** Creates a file, or replaces its bytes. */
  async write(target: Target, bytes: Uint8Array<ArrayBuffer>): Promise<void> {
    const { workspace, workspace: { store } } = this;
    const { path } = target;
    if (bytes.length > MAX_READ_BYTES) {
      throw new Failure(`it would be over ${formatBytes(MAX_READ_BYTES)}, too large to undo.`);
    }
    const before = await hashOf(target);
    const after = await hashOf({ bytes });
    const last = this.#written.get(path);
    // If the user has changed the file since the last write, their version gets a copy of its own.
    if (last && before && last.change.after === before) {
      const change = { ...last.change, after, between: [...last.change.between ?? [], before] };
      store.write(`${last.name}.json`, JSON.stringify(change));
      writeInPlace(workspace, target, bytes);
      this.#written.set(path, { ...last, change });
    } else {
      const made = this.#make(
        { path, before, after },
        () => writeInPlace(workspace, target, bytes),
        target.bytes,
      );
      this.#written.set(path, made);
    }
  }

  async move(source: Target, to: string): Promise<void> {
    const after = await hashOf(source);
    this.#make({ path: to, from: source.path, before: null, after }, () => {
      requireUnchanged(this.workspace, source);
      this.#renameTo(to, this.#absolute(source.path));
    });
  }

  async delete(target: Target): Promise<void> {
    const { path } = target;
    this.#make({ path, before: await hashOf(target), after: null }, (kept) => {
      requireUnchanged(this.workspace, target);
      relocate(this.#absolute(path), kept);
    });
  }

  /** Deletes up to `most` of the folders above `path`, as far as they are empty. */
  deleteEmptyFolders(path: string, most = Infinity): void {
    for (const folder of foldersOf(path).slice(0, most)) {
      const absolute = this.#absolute(folder);
      if (attempt(() => [...Deno.readDirSync(absolute)])?.length !== 0) continue;
      const change = { path: folder, before: null, after: null, is_folder: true };
      // An empty folder that must stay does no harm.
      attempt(() => this.#make(change, (kept) => Deno.renameSync(absolute, kept)));
    }
  }

  /** Puts back the file or folder that a deletion kept as `name` in the store. */
  async restore(name: string, { path, is_folder, mode, version }: UndoRecord): Promise<void> {
    const { store } = this.workspace;
    const kept = store.locate(name);
    // A record may have come with the repository, so it grants no more than plain permissions.
    if (version < 3 && mode) Deno.chmodSync(kept, mode & 0o777);
    const after = is_folder ? null : await hashOf({ bytes: store.read(name) });
    this.#make({ path, before: null, after, is_folder }, () => this.#renameTo(path, kept));
  }

  /** Notes a command, so that undoing this turn can say what it does not take back. */
  noteCommand(command: string): void {
    this.workspace.store.append(`${this.#turnFolder()}/commands`, command);
  }

  /** Saves a record and any `old` bytes, and then calls `act` with the place of `N.before`. */
  #make(
    fields: Omit<UndoRecord, "version">,
    act: (kept: string) => void,
    old?: Uint8Array,
  ): { name: string; change: UndoRecord } {
    const { workspace, workspace: { store } } = this;
    const new_folders =
      foldersOf(fields.path).filter((folder) => !exists(workspace, folder)).length;
    const change = { version: UNDO_VERSION, ...fields, new_folders };
    const name = `${this.#turnFolder()}/${++this.#count}`;
    for (const path of [fields.path, fields.from]) this.#written.delete(path ?? "");
    try {
      if (old) store.write(`${name}.before`, old);
      store.write(`${name}.json`, JSON.stringify(change));
      act(store.locate(`${name}.before`));
      return { name, change };
    } catch (error) {
      if (!hasCutWrite(workspace)) forget(store, name);
      throw error;
    }
  }

  #renameTo(path: string, from: string): void {
    requireUnchanged(this.workspace, { path }); // A rename would replace whatever is there.
    Deno.mkdirSync(dirname(this.#absolute(path)), { recursive: true });
    relocate(from, this.#absolute(path));
  }

  #absolute(path: string): string {
    return `${this.workspace.root}/${path}`;
  }

  /** Turns are numbered, and not dated, because clocks get set back. */
  #turnFolder(): string {
    const { stack, workspace: { store } } = this;
    if (this.#folder) return this.#folder;
    const number = numberOf(turnsOn(store, stack)[0] ?? "0") + 1n;
    const folder = `${stack}/${number}-${crypto.randomUUID().slice(0, 8)}`;
    store.write(`${folder}/title`, this.title);
    if (this.turnId) store.write(`${folder}/turn`, this.turnId);
    return this.#folder = folder;
  }
}

/** No rename can leave a file system, such as a volume that is mounted inside the repository. */
function relocate(from: string, to: string): void {
  try {
    Deno.renameSync(from, to);
  } catch (error) {
    if ((error as { code?: string }).code !== "EXDEV") throw error;
    Deno.copyFileSync(from, to);
    Deno.removeSync(from);
    warn(`${from} was copied to another file system, so it keeps only its bytes and its mode.`);
  }
}

export function forget(store: Store, name: string): void {
  for (const extension of [".json", ".before"]) attempt(() => store.remove(name + extension));
}

export function turnsOn(store: Store, stack: Stack): string[] {
  return newestFirst(store.list(stack).filter((name) => /^\d+-\w+$/.test(name)));
}

/** The IDs of the turns that were undone, and not redone. */
export function undoneTurns(store: Store): string[] {
  return turnsOn(store, "redo").flatMap((turn) => store.readText(`redo/${turn}/turn`) ?? []);
}

export function newestFirst(names: string[]): string[] {
  return names.sort((a, b) => Number(numberOf(b) - numberOf(a)));
}

function numberOf(name: string): bigint {
  return BigInt(name.replace(/\D.*/, ""));
}

/** The folders above `path`, innermost first. */
function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index)).reverse();
}
