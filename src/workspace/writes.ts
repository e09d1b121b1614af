/**
 * Every write to the repository, and its undoing. For the Nth write of a turn, `.ibid/undo/TURN/` holds
 * the old bytes as `N.before` and a record as `N.json`. Both are on disk before the file is touched.
 */
import { equals } from "@std/bytes/equals";
import { attempt, Failure, messageOf } from "../system/errors.ts";
import { dirname } from "../system/paths.ts";
import { type Attributes, removeDrafts, writeAtomically } from "../system/store.ts";
import { formatBytes, sha256, someOf, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { MAX_READ_BYTES, textOf } from "./boundary.ts";
import type { Workspace } from "./workspace.ts";

/** A file as it is now, or a place for a new one. */
export interface Target {
  /** Where it really is, relative to the root. */
  path: string;
  bytes?: Uint8Array<ArrayBuffer>;
  info?: Deno.FileInfo;
}

/** Refuses what lies outside the root, in `.git` or `.ibid`, or is a secret. */
export function targetOf(workspace: Workspace, asked: string): Target {
  if (/[\p{Cc}\p{Bidi_Control}]|[\\/]$/u.test(asked)) {
    throw new Failure(`${JSON.stringify(asked)} is not a valid name for a file.`);
  }
  const path = workspace.locate(asked);
  if (!exists(workspace, path)) return { path };
  const { info } = workspace.file(path);
  return { path, info, bytes: workspace.readBytes({ path, size: info.size }) };
}

/** Text that encodes back to the very same bytes, byte-order mark and all. */
export function exactText({ path, bytes }: Target): string | undefined {
  if (!bytes) return undefined;
  textOf(path, bytes);
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const text = attempt(() => decoder.decode(bytes));
  if (text !== undefined) return text;
  throw new Failure(`${path} is not UTF-8 text, so an edit could damage it. Convert it first.`);
}

/** The file as it is now, provided that it still holds the same bytes. */
function unchanged(workspace: Workspace, { path, bytes }: Target): Target {
  const now = targetOf(workspace, path);
  const isSame = now.bytes && bytes ? equals(now.bytes, bytes) : now.bytes === bytes;
  if (isSame && now.path === path) return now;
  throw new Failure("it changed after it was read. Read it again.");
}

/** Replaces the file in one step, or with no `bytes` deletes it, unless it has changed. */
function put(workspace: Workspace, target: Target, bytes?: Uint8Array, like?: Attributes): void {
  const { path, info } = unchanged(workspace, target);
  const absolute = `${workspace.root}/${path}`;
  if (!bytes) return Deno.removeSync(absolute);
  Deno.mkdirSync(dirname(absolute), { recursive: true });
  writeAtomically(absolute, bytes, info ?? like, () => unchanged(workspace, target));
}

/** Version 2 added deletions. A record of version 1 reads as it is. */
const VERSION = 2;
/** Lists the commands that a turn ran. */
const COMMANDS = "commands";
/** Marks a turn that undo could not finish, so that the next undo moves on. */
const PASSED_OVER = "passed-over";

interface Write {
  version: number;
  path: string;
  /** SHA-256 of the file before and after. A new file has none before, and a deleted one none after. */
  before: string | null;
  after: string | null;
  /** The permissions that a deleted file gets back. */
  mode?: number | null;
  /** Where a moved file was. It stays unless it can go back there. */
  moved_from?: string;
  /** How many of its folders were created with it. */
  new_folders: number;
}

export interface Undone {
  restored: string[];
  deleted: string[];
  /** The files that were left as they are, and why. */
  kept: { path: string; reason: string }[];
}

/** One editing turn's writes. */
export class UndoLog {
  #folder?: string;
  #writes = 0;

  constructor(readonly workspace: Workspace) {}

  /** Saves what `target` holds, and then replaces or deletes it. `source` is the file that moves to it. */
  async write(target: Target, bytes?: Uint8Array<ArrayBuffer>, source?: Target): Promise<void> {
    const { workspace, workspace: { store } } = this;
    const { path } = target;
    if (bytes && bytes.length > MAX_READ_BYTES) {
      throw new Failure(`${path} would be over ${formatBytes(MAX_READ_BYTES)}, too large to undo.`);
    }
    const before = await hashOf(target);
    const after = await hashOf({ bytes });
    let name: string | undefined;
    try {
      using _lock = await store.lock();
      const new_folders = foldersOf(path).filter((folder) => !exists(workspace, folder)).length;
      name = `${this.#turnFolder()}/${++this.#writes}`;
      if (target.bytes) store.write(`${name}.before`, target.bytes);
      const origin = { mode: target.info?.mode, moved_from: source?.path };
      const record: Write = { version: VERSION, path, before, after, new_folders, ...origin };
      store.write(`${name}.json`, JSON.stringify(record));
      put(workspace, target, bytes, source?.info);
      if (!bytes) removeIfEmpty(workspace, foldersOf(path));
    } catch (error) {
      if (name) forget(workspace, name);
      throw new Failure(`${path} was not written: ${messageOf(error)}`, { cause: error });
    }
  }

  /** Notes a command, so that undoing this turn can say what it does not take back. */
  noteCommand(command: string): void {
    this.workspace.store.append(`${this.#turnFolder()}/${COMMANDS}`, command);
  }

  /** Turns are numbered, and not dated, because clocks get set back. */
  #turnFolder(): string {
    const turn = numberOf(turnsOf(this.workspace)[0] ?? "0") + 1n;
    return this.#folder ??= `undo/${turn}-${crypto.randomUUID().slice(0, 8)}`;
  }
}

/** Puts back the last turn that can be put back. Undefined if there is none. */
export async function undoLastTurn(workspace: Workspace): Promise<Undone | undefined> {
  const { store } = workspace;
  if (turnsOf(workspace).length === 0) return undefined;
  using _lock = await store.lock();
  for (const folder of turnsOf(workspace).map((turn) => `undo/${turn}`)) {
    const names = store.list(folder);
    const undone: Undone = { restored: [], deleted: [], kept: [] };
    for (const file of newestFirst(names.filter((name) => /^\d+\.json$/.test(name)))) {
      await undoWrite(workspace, `${folder}/${numberOf(file)}`, undone);
    }
    const commands = splitLines(store.readText(`${folder}/${COMMANDS}`) ?? "");
    // Going on to the turn before would undo work that the user did not mean.
    const ranOnlyCommands = commands.length > 0 && names.length === 1;
    const isFirstTry = !names.includes(PASSED_OVER);
    if (ranOnlyCommands) {
      store.remove(folder);
      const cause = `The last turn only ran ${someOf(commands)}, which cannot be undone.`;
      throw new Failure(`${cause} Undo again to put back the turn before it.`);
    }
    if (commands.length > 0 && isFirstTry) {
      warn(`Whatever these commands changed is not undone: ${someOf(commands)}.`);
    }
    if (undone.kept.length > 0) store.write(`${folder}/${PASSED_OVER}`, "");
    else store.remove(folder);
    const hasReport = undone.restored.length + undone.deleted.length > 0 ||
      (isFirstTry && names.some((name) => name.endsWith(".json")));
    const restored = [...new Set(undone.restored)].filter((path) => exists(workspace, path));
    const deleted = undone.deleted.filter((path) => !restored.includes(path));
    if (hasReport) return { ...undone, restored, deleted };
  }
}

async function undoWrite(workspace: Workspace, name: string, undone: Undone): Promise<void> {
  const { root, store } = workspace;
  const text = store.readText(`${name}.json`) ?? "";
  const write: Partial<Write> = Object(attempt(() => JSON.parse(text)));
  try {
    if (![1, VERSION].includes(write.version ?? 0) || typeof write.path !== "string") {
      throw new Failure("its record is damaged, or of a newer ibid.");
    }
    if (undone.kept.some(({ path }) => path === write.moved_from)) {
      throw new Failure(`it cannot go back to ${write.moved_from}.`);
    }
    const target = targetOf(workspace, write.path);
    const now = await hashOf(target);
    const old = store.read(`${name}.before`);
    if (now !== write.after && now !== write.before) {
      const copy = old ? ` The old text is in .ibid/${name}.before.` : "";
      throw new Failure(`it was changed after the edit.${copy}`);
    }
    if (await hashOf({ bytes: old }) !== write.before) throw new Failure("its copy is damaged.");
    if (now === write.after) {
      // A record may have come with the repository, so it grants no more than plain permissions.
      put(workspace, target, old, { mode: write.mode && write.mode & 0o777 });
      undone[old ? "restored" : "deleted"].push(target.path);
    }
    removeDrafts(dirname(`${root}/${target.path}`));
    removeIfEmpty(workspace, foldersOf(target.path).slice(0, write.new_folders ?? 0));
    forget(workspace, name);
  } catch (error) {
    // A full disk is temporary: keep this turn, so that the next `undo` tries it again.
    if (!(error instanceof Failure)) {
      const advice = "Fix that, and undo again.";
      throw new Failure(`Cannot put back ${write.path}: ${messageOf(error)}. ${advice}`);
    }
    const path = String(write.path ?? `.ibid/${name}.json`);
    undone.kept = undone.kept.filter((later) => later.path !== path);
    undone.kept.push({ path, reason: messageOf(error) });
  }
}

function removeIfEmpty({ root }: Workspace, folders: string[]): void {
  for (const folder of folders) attempt(() => Deno.removeSync(`${root}/${folder}`));
}

function forget({ store }: Workspace, name: string): void {
  for (const extension of [".json", ".before"]) attempt(() => store.remove(name + extension));
}

function turnsOf({ store }: Workspace): string[] {
  return newestFirst(store.list("undo").filter((name) => /^\d+-\w+$/.test(name)));
}

function newestFirst(names: string[]): string[] {
  return names.sort((a, b) => Number(numberOf(b) - numberOf(a)));
}

function numberOf(name: string): bigint {
  return BigInt(name.replace(/\D.*/, ""));
}

/** The folders above `path`, innermost first. */
function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index)).reverse();
}

function exists({ root }: Workspace, path: string): boolean {
  return attempt(() => Deno.lstatSync(`${root}/${path}`)) !== undefined;
}

async function hashOf({ bytes }: Pick<Target, "bytes">): Promise<string | null> {
  return bytes ? await sha256(bytes) : null;
}
