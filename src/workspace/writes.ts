/**
 * Every change to the repository, with the record that can take it back. For the Nth change of a turn,
 * `.ibid/undo/TURN/` holds `N.json`, and as `N.before` the old bytes or the deleted file itself.
 * Undoing a turn makes the opposite changes, and so leaves a turn of the same form in `.ibid/redo/`.
 */
import { attempt, Failure } from "../system/errors.ts";
import { sharedEnds } from "../system/line_diff.ts";
import { dirname } from "../system/paths.ts";
import type { Store } from "../system/store.ts";
import { formatBytes } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { MAX_READ_BYTES } from "./boundary.ts";
import { hasCutWrite, writeInPlace } from "./in_place.ts";
import { exists, type FileSnapshot, hashOf, requireUnchanged } from "./snapshot.ts";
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
  /** The bytes after a write: the first `head` and last `tail` old bytes, around `middle` in Base64. */
  written?: { head: number; middle: string; tail: number };
  /** How many hard links the file had when it was written. */
  links?: number | null;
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
  /** What reverses each change so far, oldest first. Only an undo or a redo keeps these. */
  #reversals?: (() => void)[];

  /** `title` is the turn's question, and `turnId` tells it from others that asked the same. */
  constructor(
    readonly workspace: Workspace,
    readonly title = "",
    readonly turnId = "",
    readonly stack: Stack = "undo",
  ) {}

  /** Creates a file, or replaces its bytes. */
  async write(target: FileSnapshot, bytes: Uint8Array<ArrayBuffer>): Promise<void> {
    const { workspace, workspace: { store } } = this;
    const { path } = target;
    if (bytes.length > MAX_READ_BYTES) {
      throw new Failure(`it would be over ${formatBytes(MAX_READ_BYTES)}, too large to undo.`);
    }
    const before = await hashOf(target);
    const after = await hashOf({ bytes });
    this.#turnFolder(); // This forgets the earlier writes if their folder is gone.
    const last = this.#written.get(path);
    const first = last && store.read(`${last.name}.before`);
    if (last?.change.before && !first) {
      // Without its copy, the earlier record would block the undo of the whole turn.
      attempt(() => store.remove(`${last.name}.json`));
      warn(
        `The undo data was deleted for ${path}, so ibid undo takes back only its later changes.`,
      );
    }
    const write = (): void => writeInPlace(workspace, target, bytes);
    const reverse = (): void => {
      if (target.bytes) writeInPlace(workspace, { path, bytes }, target.bytes);
      else Deno.removeSync(this.#absolute(path));
    };
    // The file gets a new copy if the user has changed it since the last write, or that copy is gone.
    if (!last || last.change.after !== before || (last.change.before && !first) || !before) {
      const written = writtenOver(target.bytes, bytes);
      const fields = { path, before, after, written, links: target.info?.nlink };
      this.#written.set(path, this.#make(fields, write, reverse, target.bytes));
      return;
    }

    const save = (change: UndoRecord): void => {
      store.write(`${last.name}.json`, JSON.stringify(change));
      this.#written.set(path, { ...last, change });
    };
    const between = [...last.change.between ?? [], before];
    save({ ...last.change, after, between, written: writtenOver(first, bytes) });
    try {
      write();
    } catch (error) {
      // The record may stay as it is, since `between` has the file's hash.
      attempt(() => save(last.change));
      throw error;
    }
    this.#reversals?.push(reverse);
  }

  async move(source: FileSnapshot, to: string): Promise<void> {
    const after = await hashOf(source);
    const from = this.#absolute(source.path);
    this.#make({ path: to, from: source.path, before: null, after }, () => {
      requireUnchanged(this.workspace, source);
      this.#renameTo(to, from);
    }, () => this.#renameTo(source.path, this.#absolute(to)));
  }

  async delete(target: FileSnapshot): Promise<void> {
    const { path } = target;
    this.#make({ path, before: await hashOf(target), after: null }, (kept) => {
      requireUnchanged(this.workspace, target);
      relocate(this.#absolute(path), kept);
    }, (kept) => this.#renameTo(path, kept));
  }

  /** Deletes up to `most` of the folders above `path`, as far as they are empty. */
  deleteEmptyFolders(path: string, most = Infinity): void {
    for (const folder of foldersOf(path).slice(0, most)) {
      const absolute = this.#absolute(folder);
      if (attempt(() => [...Deno.readDirSync(absolute)])?.length !== 0) continue;
      const change = { path: folder, before: null, after: null, is_folder: true };
      const remove = (kept: string): void => Deno.renameSync(absolute, kept);
      // An empty folder that must stay does no harm.
      attempt(() => this.#make(change, remove, (kept) => Deno.renameSync(kept, absolute)));
    }
  }

  /** Puts back the file or folder that a deletion kept as `name` in the store. */
  async restore(name: string, { path, is_folder, mode, version }: UndoRecord): Promise<void> {
    const { store } = this.workspace;
    const kept = store.locate(name);
    // A record may have come with the repository, so it grants no more than plain permissions.
    if (version < 3 && mode) Deno.chmodSync(kept, mode & 0o777);
    const after = is_folder ? null : await hashOf({ bytes: store.read(name) });
    this.#make(
      { path, before: null, after, is_folder },
      () => this.#renameTo(path, kept),
      () => relocate(this.#absolute(path), kept),
    );
  }

  /**
   * Starts to take back the turn in `folder`, in a way that `rollBack` can reverse. If a kill cut an
   * earlier try short, this log goes on in that try's folder, so that the turn stays one turn.
   */
  begin(folder: string): void {
    const { stack, workspace: { store } } = this;
    const earlier = store.readText(`${folder}/into`);
    this.#folder = turnsOn(store, stack).map((turn) => `${stack}/${turn}`)
      .find((one) => one === earlier);
    const [newest = "0"] = this.#folder ? recordsIn(store, this.#folder) : [];
    this.#count = Number(numberOf(newest));
    this.#reversals = [];
    store.write(`${folder}/into`, this.#turnFolder());
  }

  /** Marks the record `name` as taken back, so that an undo after a kill does not repeat it. */
  markDone(name: string): void {
    const [open, done] = ["json", "done"].map((end) =>
      this.workspace.store.locate(`${name}.${end}`)
    );
    Deno.renameSync(open, done);
    this.#reversals?.push(() => Deno.renameSync(done, open));
  }

  /** Reverses every change since `begin`, newest first. */
  rollBack(): void {
    const { store } = this.workspace;
    for (const reverse of this.#reversals?.toReversed() ?? []) reverse();
    if (this.#folder && recordsIn(store, this.#folder).length === 0) store.remove(this.#folder);
  }

  /** Notes a command, so that undoing this turn can say what it does not take back. */
  noteCommand(command: string): void {
    this.workspace.store.append(`${this.#turnFolder()}/commands`, command);
  }

  /** Saves a record and any `old` bytes, and then acts. Both functions get the place of `N.before`. */
  #make(
    fields: Omit<UndoRecord, "version">,
    act: (kept: string) => void,
    reverse: (kept: string) => void,
    old?: Uint8Array,
  ): { name: string; change: UndoRecord } {
    const { workspace, workspace: { store } } = this;
    const newFolders = foldersOf(fields.path).filter((folder) => !exists(workspace, folder));
    const change = { version: UNDO_VERSION, ...fields, new_folders: newFolders.length };
    const name = `${this.#turnFolder()}/${++this.#count}`;
    const kept = store.locate(`${name}.before`);
    const discard = (): void => {
      for (const end of [".json", ".before"]) attempt(() => store.remove(name + end));
      for (const folder of newFolders) attempt(() => Deno.removeSync(this.#absolute(folder)));
    };
    for (const path of [fields.path, fields.from]) this.#written.delete(path ?? "");
    try {
      if (old) store.write(`${name}.before`, old);
      store.write(`${name}.json`, JSON.stringify(change));
      act(kept);
    } catch (error) {
      if (!hasCutWrite(workspace)) discard();
      throw error;
    }
    this.#reversals?.push(() => {
      reverse(kept);
      discard();
    });
    return { name, change };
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
    if (this.#folder && store.stat(`${this.#folder}/title`)) return this.#folder;
    if (this.#folder && this.#count > 0) {
      warn("This turn's undo data was deleted, so ibid undo takes back only its later changes.");
      this.#written.clear();
    }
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
    try {
      Deno.copyFileSync(from, to);
      Deno.removeSync(from);
    } catch (error) {
      attempt(() => Deno.removeSync(to));
      throw error;
    }
    warn(`${from} was copied to another file system, so it keeps only its bytes and its mode.`);
  }
}

/** What a record needs to rebuild `bytes` from the `old` ones, without a second whole copy. */
function writtenOver(old: Uint8Array | undefined, bytes: Uint8Array): UndoRecord["written"] {
  if (!old) return undefined;
  const { head, tail } = sharedEnds(old, bytes);
  return { head, middle: bytes.subarray(head, bytes.length - tail).toBase64(), tail };
}

/** The numbers of a turn's records, newest first. */
export function recordsIn(store: Store, folder: string): string[] {
  return newestFirst(store.list(folder).flatMap((name) => name.match(/^\d+(?=\.json$)/) ?? []));
}

export function turnsOn(store: Store, stack: Stack): string[] {
  return newestFirst(store.list(stack).filter((name) => /^\d+-\w+$/.test(name)));
}

/** The IDs of the turns that were undone, and not redone. */
export function undoneTurns(store: Store): string[] {
  return turnsOn(store, "redo").flatMap((turn) => store.readText(`redo/${turn}/turn`) ?? []);
}

function newestFirst(names: string[]): string[] {
  return names.sort((a, b) => Number(numberOf(b) - numberOf(a)));
}

function numberOf(name: string): bigint {
  return BigInt(name.replace(/\D.*/, ""));
}

/** The folders above `path`, innermost first. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index)).reverse();
}
