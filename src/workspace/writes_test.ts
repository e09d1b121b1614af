import { assert, assertEquals, assertMatch, assertRejects, assertThrows } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { available } from "../../testing/optional.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { removeDrafts } from "../system/store.ts";
import { withWarnings } from "../system/warnings.ts";
import { lockForWriting } from "./in_place.ts";
import { snapshotOf } from "./snapshot.ts";
import { undoLastTurn } from "./undo.ts";
import { UndoLog } from "./writes.ts";

const DRAFT = `.ibid/.ibid-${crypto.randomUUID()}.tmp`;
const hasNoAcl = !available(["getfacl", "--version"], ["getfattr", "--version"]);
const bytesOf = (text) => new TextEncoder().encode(text);

async function edit(repo, text, log = new UndoLog(repo.workspace())) {
  const target = snapshotOf(log.workspace, "a.txt");
  using _lock = await lockForWriting(log.workspace);
  await log.write(target, bytesOf(text));
}

/** Saves a.txt, as its user would, while ibid syncs its own copies of that file. */
function saveDuringSync(repo) {
  const { syncSync } = Deno.FsFile.prototype;
  Deno.FsFile.prototype.syncSync = function () {
    repo.write({ "a.txt": "mine" });
    syncSync.call(this);
  };
  return { [Symbol.dispose]: () => Deno.FsFile.prototype.syncSync = syncSync };
}

Deno.test("a save while an edit's copies are synced survives", async () => {
  using repo = new Repo({ "a.txt": "old" });
  using _ = saveDuringSync(repo);
  await assertRejects(() => edit(repo, "new"), Error, "it changed after it was read");
  assertEquals(repo.read("a.txt"), "mine");
});

Deno.test("a save while undo's copies are synced survives", async () => {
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

Deno.test("an edited file keeps its hard links and its open handles", async () => {
  using repo = new Repo({ "a.txt": "old\n" });
  Deno.linkSync(repo.at("a.txt"), repo.at("twin"));
  using handle = Deno.openSync(repo.at("a.txt"), { append: true });
  await edit(repo, "new\n");
  handle.writeSync(bytesOf("more\n"));
  assertEquals([repo.read("a.txt"), repo.read("twin")], ["new\nmore\n", "new\nmore\n"]);
});

Deno.test("files and folders keep their access lists and attributes through every change", {
  ignore: hasNoAcl,
}, async () => {
  using repo = new Repo({ "d/a.txt": "old", "e/b.txt": "b" });
  const shell = (line) => {
    const { stdout, success } = new Deno.Command("sh", { args: ["-ec", line], cwd: repo.root })
      .outputSync();
    assert(success, line);
    return new TextDecoder().decode(stdout);
  };
  shell(
    "chmod 600 */*; chmod 700 d e; setfacl -m u:12:rw */* d e; setfattr -n user.k -v v */* d e",
  );
  const metadata = (paths) => shell(`stat -c %i ${paths}; getfacl ${paths}; getfattr -d ${paths}`);
  const before = metadata("d e */*");
  const workspace = repo.workspace();
  const log = new UndoLog(workspace);
  await log.write(snapshotOf(workspace, "d/a.txt"), bytesOf("new"));
  assertEquals(metadata("d e */*"), before);
  await log.move(snapshotOf(workspace, "d/a.txt"), "moved");
  await log.delete(snapshotOf(workspace, "e/b.txt"));
  for (const path of ["d/a.txt", "e/b.txt"]) log.deleteEmptyFolders(path);
  assertEquals([repo.has("d"), repo.has("e")], [false, false]);
  await undoLastTurn(workspace);
  assertEquals(metadata("d e */*"), before);
});

Deno.test("a turn keeps one copy of a file, which status shows and clean --undo deletes", async () => {
  const body = "x".repeat(100_000);
  using repo = new Repo({ "a.txt": `0${body}` });
  const log = new UndoLog(repo.workspace());
  for (let version = 1; version <= 16; version++) await edit(repo, version + body, log);
  const size = async () => (await ibid(repo, ["status", "--json"])).json.undo_bytes;
  assertEquals(Math.round(await size() / body.length), 1);
  await undoLastTurn(repo.workspace());
  assertEquals(repo.read("a.txt"), `0${body}`);
  await ibid(repo, ["clean"], { allow: ALL });
  assert(await size() > body.length);
  await ibid(repo, ["clean", "--undo"], { allow: ALL });
  assertEquals(await size(), 0);
});

Deno.test("what the user saves between two edits of a turn is not undone with them", async () => {
  using repo = new Repo({ "a.txt": "a\nb\nc\n" });
  const log = new UndoLog(repo.workspace());
  await edit(repo, "A\nb\nc\n", log);
  repo.write({ "a.txt": "A\nmine\nc\n" });
  await edit(repo, "A\nmine\nC\n", log);
  await undoLastTurn(repo.workspace());
  assertEquals(repo.read("a.txt"), "a\nmine\nc\n");
});

Deno.test("an edit gets a new copy if the turn's copy was deleted", async () => {
  for (const isWhole of [true, false]) {
    using repo = new Repo({ "a.txt": "0" });
    const log = new UndoLog(repo.workspace(), "the title");
    await edit(repo, "1", log);
    const [turn] = log.workspace.store.list("undo");
    const lost = isWhole ? ".ibid" : `.ibid/undo/${turn}/1.before`;
    Deno.removeSync(repo.at(lost), { recursive: true });
    const { warnings } = await withWarnings(() => edit(repo, "2", log));
    assertMatch(warnings.join(), /undo data was deleted/);
    const { title, kept } = await undoLastTurn(repo.workspace());
    assertEquals([title, kept, repo.read("a.txt")], ["the title", [], "1"]);
  }
});

Deno.test("nothing is written into a submodule that is not checked out", () => {
  for (const folder of ["libs/core", "vendor/core"]) {
    using repo = new Repo({ ".gitmodules": `[submodule "core"]\n\tpath = ${folder}\n` });
    Deno.mkdirSync(repo.at(folder), { recursive: true });
    const open = (rest) => snapshotOf(repo.workspace(), folder + rest);
    for (const rest of ["/util.py", "/new/util.py"]) {
      assertThrows(() => open(rest), Error, `${folder} is not checked out`);
    }
    open("2/util.py");
    repo.write({ [`${folder}/main.py`]: "" });
    open("/util.py");
  }
});

Deno.test("a move that fills another file system leaves nothing there", async () => {
  using repo = new Repo({ "a.txt": "whole" });
  const { renameSync, copyFileSync } = Deno;
  using originals = new DisposableStack();
  originals.defer(() => Object.assign(Deno, { renameSync, copyFileSync }));
  Deno.renameSync = (from, to) => {
    if (to.includes("/volume/")) throw Object.assign(new Error(), { code: "EXDEV" });
    renameSync(from, to);
  };
  Deno.copyFileSync = (_from, to) => {
    Deno.writeTextFileSync(to, "who");
    throw new Error("No space left on device");
  };
  const log = new UndoLog(repo.workspace());
  const move = () => log.move(snapshotOf(log.workspace, "a.txt"), "volume/new/a.txt");
  await assertRejects(move, Error, "No space");
  assertEquals([repo.read("a.txt"), repo.has("volume")], ["whole", false]);
});
