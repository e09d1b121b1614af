import { assert, assertEquals, assertRejects } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ibid } from "../../testing/run.ts";
import { removeDrafts } from "../system/store.ts";
import { targetOf, undoLastTurn, UndoLog } from "./writes.ts";

const DRAFT = `.ibid/.ibid-${crypto.randomUUID()}.tmp`;

function edit(repo, text) {
  const workspace = repo.workspace();
  return new UndoLog(workspace).write(targetOf(workspace, "a.txt"), new TextEncoder().encode(text));
}

/** Saves a.txt, as its user would, while ibid syncs its draft of that file. */
function saveDuringSync(repo) {
  const { syncSync } = Deno.FsFile.prototype;
  Deno.FsFile.prototype.syncSync = function () {
    const hasDraft = [...Deno.readDirSync(repo.root)].some(({ name }) => name.endsWith(".tmp"));
    if (hasDraft) repo.write({ "a.txt": "mine" });
    syncSync.call(this);
  };
  return { [Symbol.dispose]: () => Deno.FsFile.prototype.syncSync = syncSync };
}

Deno.test("a save while an edit's draft is synced survives", async () => {
  using repo = new Repo({ "a.txt": "old" });
  using _ = saveDuringSync(repo);
  await assertRejects(() => edit(repo, "new"), Error, "it changed after it was read");
  assertEquals(repo.read("a.txt"), "mine");
});

Deno.test("a save while undo's draft is synced survives", async () => {
  using repo = new Repo({ "a.txt": "old" });
  await edit(repo, "new");
  using _ = saveDuringSync(repo);
  assertEquals((await undoLastTurn(repo.workspace())).kept[0].path, "a.txt");
  assertEquals(repo.read("a.txt"), "mine");
});

Deno.test("an edit waits for the writer that holds the lock, and then sees its change", async () => {
  using repo = new Repo({ "a.txt": "old" });
  const lock = await repo.workspace().store.lock();
  const refused = assertRejects(() => edit(repo, "new"), Error, "it changed after it was read");
  await ibid(repo, ["--version"]);
  assertEquals(repo.read("a.txt"), "old");
  repo.write({ "a.txt": "theirs" });
  lock[Symbol.dispose]();
  await refused;
});

Deno.test("an edit that could not be undone for its size is refused", async () => {
  using repo = new Repo({ "a.txt": "old" });
  await assertRejects(() => edit(repo, "x".repeat(32_000_001)), Error, "too large to undo");
});

Deno.test("the draft of a living writer is kept", () => {
  using repo = new Repo({ [DRAFT]: "half" });
  using draft = Deno.openSync(repo.at(DRAFT));
  draft.lockSync(true);
  removeDrafts(repo.at(".ibid"));
  assert(repo.has(DRAFT));
});
