/**
 * Takes back the last turn's changes, or with the stack `redo`, the last undo's: all of them or none.
 * undo_plan.ts works out the steps. This file picks the turn, runs them, and rolls back if one fails.
 */
import { Failure, messageOf } from "../system/errors.ts";
import type { Store } from "../system/store.ts";
import { someOf, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { lockForWriting } from "./in_place.ts";
import { exists } from "./snapshot.ts";
import { type Obstacle, planUndo, type UndoPlan } from "./undo_plan.ts";
import type { Workspace } from "./workspace.ts";
import { recordsIn, type Stack, STACKS, turnsOn, UndoLog } from "./writes.ts";

/** Marks a turn that the user chose to leave as it is. */
const SKIPPED = "skipped";
/** Marks what is left of a turn that an earlier release took back in part. */
const PASSED_OVER = "passed-over";

export interface Undone {
  /** The question of the turn. Older records have none. */
  title: string;
  restored: string[];
  deleted: string[];
  /** The files that are in the way, and why. If there are any, no file was changed. */
  kept: Obstacle[];
}

/** Takes back the last turn. Undefined if there is none. */
export async function undoLastTurn(
  workspace: Workspace,
  stack: Stack = "undo",
): Promise<Undone | undefined> {
  const { store } = workspace;
  if (turnsOn(store, stack).length === 0) return undefined;
  using _lock = await lockForWriting(workspace);
  for (const folder of openTurns(store, stack)) {
    const commands = splitLines(store.readText(`${folder}/commands`) ?? "");
    // A turn with `into` and no records is one whose undo was killed at its very end.
    if (recordsIn(store, folder).length === 0 && !store.stat(`${folder}/into`)) {
      store.remove(folder);
      if (commands.length === 0) continue;
      // Going on to the turn before would undo work that the user did not mean.
      const cause = `The last turn only ran ${someOf(commands)}, which cannot be undone.`;
      throw new Failure(`${cause} Undo again to put back the turn before it.`);
    }

    const plan = await planUndo(workspace, folder);
    if (plan.obstacles.length > 0 && store.stat(`${folder}/${PASSED_OVER}`)) {
      const paths = someOf(plan.obstacles.map(({ path }) => path));
      warn(`Passing over a later turn's change of ${paths}, which an earlier ${stack} left alone.`);
      continue;
    }
    const title = store.readText(`${folder}/title`) ?? "";
    const turnId = store.readText(`${folder}/turn`);
    const log = new UndoLog(workspace, title, turnId, stack === "undo" ? "redo" : "undo");
    const kept = plan.obstacles.length > 0 ? plan.obstacles : await carryOut(plan, folder, log);
    if (kept.length > 0) return { title, restored: [], deleted: [], kept };

    store.remove(folder);
    if (commands.length > 0) {
      warn(`Whatever these commands changed is not undone: ${someOf(commands)}.`);
    }
    for (const path of plan.merged) warn(`${path} was changed since, and keeps those changes.`);
    const restored = [...plan.restored].filter((path) => exists(workspace, path));
    const deleted = [...plan.deleted].filter((path) => !restored.includes(path));
    return { title, restored, deleted, kept };
  }
}

/** Takes the last turn off the stack and changes no file. Its copies stay until they are cleaned. */
export async function skipLastTurn(
  workspace: Workspace,
  stack: Stack = "undo",
): Promise<Undone | undefined> {
  const { store } = workspace;
  if (turnsOn(store, stack).length === 0) return undefined;
  using _lock = await lockForWriting(workspace);
  const folder = openTurns(store, stack).find((folder) =>
    recordsIn(store, folder).length > 0 && !store.stat(`${folder}/${PASSED_OVER}`)
  );
  if (!folder) return undefined;
  store.write(`${folder}/${SKIPPED}`, "");
  return { title: store.readText(`${folder}/title`) ?? "", restored: [], deleted: [], kept: [] };
}

/** The folders of the turns that were not skipped, newest first. */
function openTurns(store: Store, stack: Stack): string[] {
  const folders = turnsOn(store, stack).map((turn) => `${stack}/${turn}`);
  return folders.filter((folder) => !store.stat(`${folder}/${SKIPPED}`));
}

/** Runs every step. If one fails, it reverses the others, and returns that step's file. */
async function carryOut({ steps }: UndoPlan, folder: string, log: UndoLog): Promise<Obstacle[]> {
  let path = `.ibid/${folder}`;
  try {
    log.begin(folder);
    for (const { name, change, run } of steps) {
      path = change.path;
      await run?.(log);
      log.deleteEmptyFolders(path, change.new_folders ?? 0);
      log.markDone(name);
    }
    return [];
  } catch (error) {
    try {
      log.rollBack();
    } catch (second) {
      throw new Failure(
        `Cannot put back ${path}: ${messageOf(error)}. Rolling back failed too: ` +
          `${messageOf(second)}. The turn is partly put back. Fix that, and try again to finish.`,
      );
    }
    return [{ path, reason: messageOf(error) }];
  }
}

/** How many bytes all turns take on disk. */
export function sizeOfUndoData(store: Store): number {
  const folders = STACKS.flatMap((stack) =>
    turnsOn(store, stack).map((turn) => `${stack}/${turn}`)
  );
  const files = folders.flatMap((folder) => store.list(folder).map((name) => `${folder}/${name}`));
  return files.reduce((sum, name) => sum + (store.stat(name)?.size ?? 0), 0);
}
