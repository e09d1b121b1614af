/** Takes back the last turn's changes, or with the stack `redo`, the last undo's. */
import { attempt, Failure, messageOf } from "../system/errors.ts";
import type { Store } from "../system/store.ts";
import { someOf, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { lockForWriting } from "./in_place.ts";
import { exists, hashOf, targetOf } from "./target.ts";
import type { Workspace } from "./workspace.ts";
import {
  forget,
  newestFirst,
  type Stack,
  STACKS,
  turnsOn,
  UNDO_VERSION,
  UndoLog,
  type UndoRecord,
} from "./writes.ts";

/** Marks a turn that could not be taken back in full, so that the next undo moves on. */
const PASSED_OVER = "passed-over";

export interface Undone {
  /** The question of the turn. Older records have none. */
  title: string;
  restored: string[];
  deleted: string[];
  /** The files that were left as they are, and why. */
  kept: { path: string; reason: string }[];
}

/** Puts back the last turn that can be put back. Undefined if there is none. */
export async function undoLastTurn(
  workspace: Workspace,
  stack: Stack = "undo",
): Promise<Undone | undefined> {
  const { store } = workspace;
  if (turnsOn(store, stack).length === 0) return undefined;
  using _lock = await lockForWriting(workspace);
  for (const folder of turnsOn(store, stack).map((turn) => `${stack}/${turn}`)) {
    const names = store.list(folder);
    const records = newestFirst(names.filter((name) => /^\d+\.json$/.test(name)));
    const commands = splitLines(store.readText(`${folder}/commands`) ?? "");
    const isFirstTry = !names.includes(PASSED_OVER);
    // Going on to the turn before would undo work that the user did not mean.
    if (commands.length > 0 && records.length === 0 && isFirstTry) {
      store.remove(folder);
      const cause = `The last turn only ran ${someOf(commands)}, which cannot be undone.`;
      throw new Failure(`${cause} Undo again to put back the turn before it.`);
    }

    const title = store.readText(`${folder}/title`) ?? "";
    const undone: Undone = { title, restored: [], deleted: [], kept: [] };
    const turnId = store.readText(`${folder}/turn`);
    const log = new UndoLog(workspace, title, turnId, stack === "undo" ? "redo" : "undo");
    for (const file of records) {
      await undoRecord(log, `${folder}/${file.replace(".json", "")}`, undone);
    }
    if (commands.length > 0 && isFirstTry) {
      warn(`Whatever these commands changed is not undone: ${someOf(commands)}.`);
    }
    if (undone.kept.length > 0) store.write(`${folder}/${PASSED_OVER}`, "");
    else store.remove(folder);
    const restored = [...new Set(undone.restored)].filter((path) => exists(workspace, path));
    const deleted = undone.deleted.filter((path) => !restored.includes(path));
    const hasChanged = undone.restored.length + undone.deleted.length > 0;
    if (hasChanged || (isFirstTry && records.length > 0)) return { ...undone, restored, deleted };
  }
}

async function undoRecord(log: UndoLog, name: string, undone: Undone): Promise<void> {
  const { workspace, workspace: { store } } = log;
  const change: UndoRecord = Object(
    attempt(() => JSON.parse(store.readText(`${name}.json`) ?? "")),
  );
  try {
    if (![1, 2, UNDO_VERSION].includes(change.version) || typeof change.path !== "string") {
      throw new Failure("its record is damaged, or of a newer ibid.");
    }
    const path = workspace.locate(change.path);
    if (change.is_folder) await undoFolder(log, name, { ...change, path });
    else await undoFile(log, name, { ...change, path }, undone);
    log.deleteEmptyFolders(path, change.new_folders ?? 0);
    forget(store, name);
  } catch (error) {
    // A full disk is temporary: keep this turn, so that the next `undo` tries it again.
    if (!(error instanceof Failure)) {
      throw new Failure(
        `Cannot put back ${change.path}: ${messageOf(error)}. Fix that, and try again.`,
      );
    }
    const path = String(change.path ?? `.ibid/${name}.json`);
    undone.kept = undone.kept.filter((later) => later.path !== path);
    undone.kept.push({ path, reason: messageOf(error) });
  }
}

async function undoFile(
  log: UndoLog,
  name: string,
  change: UndoRecord,
  undone: Undone,
): Promise<void> {
  const { workspace, workspace: { store } } = log;
  const { path, before, after, between = [], from, moved_from } = change;
  const target = targetOf(workspace, path);
  const now = await hashOf(target);
  if (now === before) return;
  const old = store.read(`${name}.before`);
  if (now !== after && !(now && between.includes(now))) {
    const copy = old ? ` The text to put back is in .ibid/${name}.before.` : "";
    throw new Failure(`it was changed after the edit.${copy}`);
  }
  const origin = from && targetOf(workspace, from);
  if ((origin && origin.info) || undone.kept.some((one) => one.path === moved_from)) {
    throw new Failure(`it cannot go back to ${from ?? moved_from}.`);
  }

  if (origin) await log.move(target, origin.path);
  else if (before === null) await log.delete(target);
  // A deleted file was kept itself, and a program that had it open may have added to it.
  else if (after === null && old) await log.restore(`${name}.before`, change);
  else if (old && await hashOf({ bytes: old }) === before) await log.write(target, old);
  else throw new Failure("its copy is damaged.");
  undone[before === null ? "deleted" : "restored"].push(path);
  if (origin) undone.restored.push(origin.path);
}

/** A folder that was deleted comes back, and one that came back goes again if it is empty. */
async function undoFolder(log: UndoLog, name: string, change: UndoRecord): Promise<void> {
  const { workspace, workspace: { store } } = log;
  const kept = attempt(() => [...Deno.readDirSync(store.locate(`${name}.before`))]);
  if (!kept) return log.deleteEmptyFolders(`${change.path}/`, 1);
  // A folder that came with the repository could hold anything.
  if (kept.length > 0) throw new Failure("its copy is damaged.");
  if (!exists(workspace, change.path)) await log.restore(`${name}.before`, change);
}

/** How many bytes all turns take on disk. */
export function sizeOfUndoData(store: Store): number {
  const folders = STACKS.flatMap((stack) =>
    turnsOn(store, stack).map((turn) => `${stack}/${turn}`)
  );
  const files = folders.flatMap((folder) => store.list(folder).map((name) => `${folder}/${name}`));
  return files.reduce((sum, name) => sum + (store.stat(name)?.size ?? 0), 0);
}
