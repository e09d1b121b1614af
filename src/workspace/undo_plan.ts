/**
 * Works out how to take back a turn, and writes nothing. The records are played backwards on copies
 * in memory, so that each step sees what the steps before it will leave.
 */
import { attempt, Failure, messageOf } from "../system/errors.ts";
import { mergeLines } from "../system/merge.ts";
import { exactText, exists, type FileSnapshot, hashOf, snapshotOf } from "./snapshot.ts";
import type { Workspace } from "./workspace.ts";
import { foldersOf, recordsIn, UNDO_VERSION, type UndoLog, type UndoRecord } from "./writes.ts";

type Bytes = Uint8Array<ArrayBuffer>;
type Contents = Omit<FileSnapshot, "path">;
/** Takes back one record. It is undefined where there is nothing left to do. */
type Run = ((log: UndoLog) => Promise<void> | void) | undefined;

export interface Obstacle {
  path: string;
  reason: string;
}

export async function planUndo(workspace: Workspace, folder: string): Promise<UndoPlan> {
  const plan = new UndoPlan(workspace);
  for (const number of recordsIn(workspace.store, folder)) await plan.add(`${folder}/${number}`);
  return plan;
}

export class UndoPlan {
  readonly steps: { name: string; change: UndoRecord; run: Run }[] = [];
  readonly obstacles: Obstacle[] = [];
  readonly restored = new Set<string>();
  readonly deleted = new Set<string>();
  /** The restored files that keep later changes. */
  readonly merged = new Set<string>();
  /** What each path will hold after the steps so far. */
  readonly #byPath = new Map<string, Contents>();
  /** Hard links share their contents, so that a write through one shows in the others. */
  readonly #byInode = new Map<string, Contents>();

  constructor(readonly workspace: Workspace) {}

  /** Adds the step for the record `name`, or the reason why there can be none. */
  async add(name: string): Promise<void> {
    const { workspace, workspace: { store } } = this;
    const record: UndoRecord = Object(
      attempt(() => JSON.parse(store.readText(`${name}.json`) ?? "")),
    );
    try {
      if (![1, 2, UNDO_VERSION].includes(record.version) || typeof record.path !== "string") {
        throw new Failure("its record is damaged, or of a newer ibid.");
      }
      const change = { ...record, path: workspace.locate(record.path) };
      const run = change.is_folder
        ? this.#planFolder(name, change)
        : change.from
        ? this.#planMove(change.path, workspace.locate(change.from))
        : await this.#planFile(name, change);
      this.steps.push({ name, change, run });
      // The folders that came with the file go with it, and a file may have had their place.
      for (const folder of foldersOf(change.path).slice(0, change.new_folders ?? 0)) {
        this.#byPath.set(folder, {});
      }
    } catch (error) {
      const path = String(record.path ?? `.ibid/${name}.json`);
      if (this.obstacles.some((later) => later.path === path)) return;
      this.obstacles.push({ path, reason: messageOf(error) });
    }
  }

  async #planFile(name: string, change: UndoRecord): Promise<Run> {
    const { store } = this.workspace;
    const { path, before, after, between = [], links } = change;
    const file = this.#at(path);
    const target = { ...file, path };
    const now = await hashOf(file);
    if (now === before) return;
    const isAsLeft = now === after || (now !== null && between.includes(now));

    if (before === null) {
      if (!isAsLeft) throw new Failure("it would be deleted, but was changed since. Move it away.");
      this.#byPath.set(path, {});
      this.deleted.add(path);
      return (log) => log.delete(target);
    }

    const copy = `${name}.before`;
    const old = store.read(copy);
    // A deleted file was kept itself, and a program that had it open may have added to it.
    if (!old || (after !== null && await hashOf({ bytes: old }) !== before)) {
      throw new Failure("its copy is damaged.");
    }
    this.restored.add(path);
    if (after === null) {
      if (!isAsLeft) throw new Failure("another file has taken its place. Move that one away.");
      this.#byPath.set(path, this.#shared({ bytes: old, info: store.stat(copy) }));
      return (log) => log.restore(copy, change);
    }

    if (links && (file.info?.nlink ?? 0) > links) {
      throw new Failure("it has new hard links, which would change too. Replace it with a copy.");
    }
    const bytes = isAsLeft ? old : await withoutEdit(target, change, old);
    if (!bytes) {
      const cause = now ? "it was changed since, and the two do not merge" : "it is gone";
      throw new Failure(`${cause}. The text to put back is in .ibid/${copy}.`);
    }
    if (!isAsLeft) this.merged.add(path);
    file.bytes = bytes;
    return (log) => log.write(target, bytes);
  }

  /** A moved file goes back with whatever it holds now. */
  #planMove(path: string, from: string): Run {
    const file = this.#at(path);
    const target = { ...file, path };
    const isTaken = this.#at(from).bytes !== undefined;
    if (!file.bytes && isTaken) return;
    if (!file.bytes) throw new Failure(`it is gone, so it cannot go back to ${from}.`);
    if (isTaken) throw new Failure(`it cannot go back to ${from}. Move that file away.`);
    this.#byPath.set(from, file).set(path, {});
    this.deleted.add(path);
    this.restored.add(from);
    return (log) => log.move(target, from);
  }

  /** A folder that was deleted comes back, and one that came back goes again if it is empty. */
  #planFolder(name: string, change: UndoRecord): Run {
    const { workspace, workspace: { store } } = this;
    const kept = attempt(() => [...Deno.readDirSync(store.locate(`${name}.before`))]);
    if (!kept) {
      this.#byPath.set(change.path, {});
      return (log) => log.deleteEmptyFolders(`${change.path}/`, 1);
    }
    // A folder that came with the repository could hold anything.
    if (kept.length > 0) throw new Failure("its copy is damaged.");
    return async (log) => {
      if (!exists(workspace, change.path)) await log.restore(`${name}.before`, change);
    };
  }

  #at(path: string): Contents {
    if (!this.#byPath.has(path)) {
      this.#byPath.set(path, this.#shared(snapshotOf(this.workspace, path)));
    }
    return this.#byPath.get(path)!;
  }

  #shared(file: Contents): Contents {
    const { dev, ino, nlink } = file.info ?? {};
    if (!ino || !nlink || nlink === 1) return file;
    const inode = `${dev}:${ino}`;
    if (!this.#byInode.has(inode)) this.#byInode.set(inode, file);
    return this.#byInode.get(inode)!;
  }
}

/** A file that was changed after an edit, with only the edit's lines taken back, if that is clean. */
async function withoutEdit(
  now: FileSnapshot,
  { written, after }: UndoRecord,
  old: Bytes,
): Promise<Bytes | undefined> {
  if (!written) return undefined;
  const { head, middle, tail } = written;
  const parts = [old.slice(0, head), Uint8Array.fromBase64(middle), old.slice(old.length - tail)];
  const edited = await new Blob(parts).bytes();
  if (await hashOf({ bytes: edited }) !== after) return undefined;
  const [base, wanted, current] = [edited, old, now.bytes].map((bytes) =>
    attempt(() => exactText({ path: now.path, bytes }))
  );
  if (base === undefined || wanted === undefined || current === undefined) return undefined;
  const merged = await mergeLines(base, wanted, current);
  return merged === undefined ? undefined : new TextEncoder().encode(merged);
}
