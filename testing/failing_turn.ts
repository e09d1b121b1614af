/** One turn of every kind of change, in which one call to the file system fails or kills the process. */
import { openIndex } from "../rag.ts";
import { lockForWriting } from "../src/workspace/in_place.ts";
import { snapshotOf } from "../src/workspace/snapshot.ts";
import { undoLastTurn } from "../src/workspace/undo.ts";
import { UndoLog } from "../src/workspace/writes.ts";

export const BEFORE = { "a.txt": "one two three\n", "old/b.txt": "b\n", "c.txt": "c\n" };
/** Each text that a file has at some point of the turn. */
export const VERSIONS = {
  "a.txt": [BEFORE["a.txt"], "one 2 3 and a longer end\n", "1\n"],
  "new/d.txt": ["a new file\n"],
};

export async function changeEverything(workspace) {
  const log = new UndoLog(workspace, "everything");
  using _lock = await lockForWriting(workspace);
  const write = (path, text) =>
    log.write(snapshotOf(workspace, path), new TextEncoder().encode(text));
  for (const text of VERSIONS["a.txt"].slice(1)) await write("a.txt", text);
  await write("new/d.txt", VERSIONS["new/d.txt"][0]);
  await log.move(snapshotOf(workspace, "c.txt"), "new/c.txt");
  await log.delete(snapshotOf(workspace, "old/b.txt"));
  log.deleteEmptyFolders("old/b.txt");
}

/** Calls `fail` at the `step`th call that changes the disk. A write is first made in part. */
export function failAt(step, fail) {
  const originals = new DisposableStack();
  const calls = [
    [Deno.FsFile.prototype, ["writeSync", "truncateSync", "syncSync"]],
    [Deno, ["renameSync", "removeSync"]],
  ];
  for (const [owner, names] of calls) {
    for (const name of names) {
      const original = owner[name];
      originals.defer(() => owner[name] = original);
      owner[name] = function (first, ...rest) {
        if (--step !== 0) return original.call(this, first, ...rest);
        if (name === "writeSync") original.call(this, first.subarray(0, first.length >> 1));
        fail();
      };
    }
  }
  return originals;
}

// With "undo", the kill comes while the turn is undone.
if (import.meta.main) {
  const { workspace } = openIndex(".");
  const [step, phase] = Deno.args;
  if (phase === "undo") await changeEverything(workspace);
  failAt(Number(step), () => Deno.kill(Deno.pid, "SIGKILL"));
  await (phase === "undo" ? undoLastTurn : changeEverything)(workspace);
}
