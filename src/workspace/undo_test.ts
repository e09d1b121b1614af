import { assert, assertEquals, assertMatch } from "@std/assert";
import { BEFORE, changeEverything, failAt, VERSIONS } from "../../testing/failing_turn.ts";
import { Repo } from "../../testing/fixtures.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { sha256 } from "../system/text.ts";
import { snapshotOf } from "./snapshot.ts";
import { undoLastTurn } from "./undo.ts";
import { UndoLog } from "./writes.ts";

const SCRIPT = `${import.meta.dirname}/../../testing/failing_turn.ts`;
const AFTER = { "a.txt": "1\n", "new/c.txt": "c\n", "new/d.txt": "a new file\n" };
const undo = (repo, stack) => undoLastTurn(repo.workspace(), stack);
const textsIn = (repo) =>
  Object.fromEntries(repo.workspace().list().map(({ path }) => [path, repo.read(path)]));
const isTorn = (repo) =>
  Object.entries(VERSIONS).some(([path, texts]) =>
    repo.has(path) && !texts.includes(repo.read(path))
  );

/** Whether the process was killed, which it is not once `step` is past its last one. */
async function killAt(repo, step, phase = "turn") {
  const options = { args: ["run", "--allow-all", SCRIPT, `${step}`, phase], cwd: repo.root };
  const { signal, success } = await new Deno.Command(Deno.execPath(), options).output();
  assert(success || signal === "SIGKILL");
  return !success;
}

async function undoAll(repo) {
  for (let undone; (undone = await undo(repo));) assertEquals(undone.kept, []);
  assertEquals(textsIn(repo), BEFORE);
}

for (const phase of ["turn", "undo"]) {
  Deno.test(`after a kill at any step of the ${phase}, the next command repairs the files and says so`, async () => {
    let torn = 0;
    for (let step = 1;; step++) {
      using repo = new Repo(BEFORE);
      if (!await killAt(repo, step, phase)) break;
      if (isTorn(repo)) {
        torn++;
        assertMatch(
          (await ibid(repo, ["tree"], { allow: ALL })).err,
          /was cut off, so the file is put back/,
        );
      }
      assert(!isTorn(repo), `step ${step}`);
      await undoAll(repo);
      if (phase === "turn") continue;
      await undo(repo, "redo");
      assertEquals(textsIn(repo), AFTER, `step ${step}`);
    }
    assert(torn > 0);
  });
}

Deno.test("an error at any step leaves each file whole, and the turn can be undone", async () => {
  for (let step = 1, hasFailed = true; hasFailed; step++) {
    using repo = new Repo(BEFORE);
    hasFailed = false;
    {
      using _ = failAt(step, () => {
        hasFailed = true;
        throw new Error("No space left on device");
      });
      await changeEverything(repo.workspace()).catch(() => {});
    }
    assert(!isTorn(repo), `step ${step}`);
    await undoAll(repo);
  }
});

/** A repository in which a kill has left a.txt half written. */
async function tornRepo() {
  for (let step = 1;; step++) {
    const repo = new Repo(BEFORE);
    assert(await killAt(repo, step));
    if (isTorn(repo)) return repo;
    repo[Symbol.dispose]();
  }
}

Deno.test("what the user has saved since a kill is left alone, and a copied journal does nothing", async () => {
  using repo = await tornRepo();
  using copy = new Repo({
    "a.txt": repo.read("a.txt"),
    ".ibid/undo/writing.json": repo.read(".ibid/undo/writing.json"),
  });
  assertMatch((await ibid(copy, ["tree"], { allow: ALL })).err, /was not written here/);
  assertEquals(copy.read("a.txt"), repo.read("a.txt"));

  assertMatch((await ibid(repo, ["tree"])).err, /cut off.*--allow-write/);
  repo.write({ "a.txt": "mine\n" });
  assertMatch(
    (await ibid(repo, ["tree"], { allow: ALL })).err,
    /changed since, so it is left alone/,
  );
  assertEquals(repo.read("a.txt"), "mine\n");
});

Deno.test("redo puts back what undo took away, unless the file has changed since", async () => {
  using repo = new Repo(BEFORE);
  await changeEverything(repo.workspace());
  const after = textsIn(repo);
  for (let round = 0; round < 2; round++) {
    assertEquals([(await undo(repo)).title, textsIn(repo), repo.has("new")], [
      "everything",
      BEFORE,
      false,
    ]);
    assertEquals([(await undo(repo, "redo")).kept, textsIn(repo), repo.has("old")], [
      [],
      after,
      false,
    ]);
  }
  await undo(repo);
  repo.write({ "a.txt": "mine\n" });
  assertEquals([(await undo(repo, "redo")).kept[0].path, repo.read("a.txt")], ["a.txt", "mine\n"]);
});

Deno.test("a damaged copy is not restored", async () => {
  using repo = new Repo(BEFORE);
  await changeEverything(repo.workspace());
  const [turn] = repo.workspace().store.list("undo");
  repo.write({ [`.ibid/undo/${turn}/1.before`]: "on" });
  assertMatch((await undo(repo)).kept[0].reason, /copy is damaged/);
  assertEquals(repo.read("a.txt"), "1\n");
});

Deno.test("the records of version 2 undo a deletion and a move", async () => {
  const hash = await sha256(new TextEncoder().encode("x"));
  const record = (fields) => JSON.stringify({ version: 2, new_folders: 0, ...fields });
  using repo = new Repo({
    "new/b": "x",
    ".ibid/undo/1-a/1.json": record({
      path: "new/b",
      before: null,
      after: hash,
      new_folders: 1,
      moved_from: "old/a",
    }),
    ".ibid/undo/1-a/2.json": record({ path: "old/a", before: hash, after: null, mode: 0o104751 }),
    ".ibid/undo/1-a/2.before": "x",
  });
  assertEquals(await undo(repo), { title: "", restored: ["old/a"], deleted: ["new/b"], kept: [] });
  assertEquals([textsIn(repo), repo.has("new")], [{ "old/a": "x" }, false]);
  assertEquals(Deno.statSync(repo.at("old/a")).mode & 0o7777, 0o751);
});

/** One turn. A change is a path and its new text, `null` to delete it, or `{ to }` to move it. */
async function turn(repo, ...changes) {
  const log = new UndoLog(repo.workspace(), "rename");
  for (const [path, change] of changes) {
    const target = snapshotOf(log.workspace, path);
    if (change === null) await log.delete(target);
    else if (change.to) await log.move(target, change.to);
    else await log.write(target, new TextEncoder().encode(change));
    log.deleteEmptyFolders(path);
  }
}

Deno.test("undo and redo keep a later line, a byte-order mark and CRLF", async () => {
  const lib = (name) => `def ${name}(): pass\n`;
  const app = (name) => `\ufeffimport lib\r\nlib.${name}()\r\n`;
  using repo = new Repo({ "lib.py": lib("load"), "app.py": app("load") });
  await turn(repo, ["lib.py", lib("read")], ["app.py", app("get")], ["app.py", app("read")]);
  repo.write({ "app.py": `${app("read")}mine()\r\n` });
  for (const [command, name] of [["undo", "load"], ["redo", "read"]]) {
    repo.write({ "lib.py": `#\n${repo.read("lib.py")}` });
    const { code, err } = await ibid(repo, [command], { allow: ALL });
    assertMatch(err, /lib.py was changed since, and keeps those changes/);
    assertEquals([code, repo.read("lib.py").replaceAll("#\n", "")], [0, lib(name)]);
    assertEquals(
      Deno.readFileSync(repo.at("app.py")),
      new TextEncoder().encode(`${app(name)}mine()\r\n`),
    );
  }
});

Deno.test("a blocked undo changes nothing and says what to do, and skipping reaches the turn before", async () => {
  using repo = new Repo({ a: "0\n", b: "0\n" });
  await turn(repo, ["a", "1\n"]);
  await turn(repo, ["new", "1\n"], ["b", "1\n"]);
  repo.write({ new: "1\nmine\n" });
  const { code, out } = await ibid(repo, ["undo"], { allow: ALL });
  assertMatch(out, /no file was changed:\nnew is in the way.*\n.*ibid undo skip/);
  assertMatch((await ibid(repo, ["undo", "skip"], { allow: ALL })).out, /^Skipped "rename"/);
  assertEquals([code, textsIn(repo)], [1, { a: "1\n", b: "1\n", new: "1\nmine\n" }]);
  assertEquals([(await undo(repo)).restored, await undo(repo)], [["a"], undefined]);
});

for (const [stack, from, to] of [["undo", AFTER, BEFORE], ["redo", BEFORE, AFTER]]) {
  Deno.test(`an error at any step of ${stack} changes all files or none`, async () => {
    for (let step = 1, hasFailed = true; hasFailed; step++) {
      using repo = new Repo(BEFORE);
      await changeEverything(repo.workspace());
      if (stack === "redo") await undo(repo);
      hasFailed = false;
      const failing = failAt(step, () => {
        hasFailed = true;
        throw new Error("No space left on device");
      });
      const undone = await undo(repo, stack).catch(() => {}).finally(() => failing.dispose());
      if (undone?.kept.length > 0) {
        assertEquals(textsIn(repo), from, `step ${step}`);
        assertEquals([repo.has("new"), repo.has("old")], [from === AFTER, from === BEFORE]);
        assertEquals((await undo(repo, stack)).kept, []);
      }
      assertEquals(textsIn(repo), to, `step ${step}`);
    }
  });
}

Deno.test("changes that build on each other go back and forth", async () => {
  const before = { a: "a\n", b: "b\n", "d/c": "c\n" };
  using repo = new Repo(before);
  await turn(repo, ["a", "A\n"], ["a", { to: "t" }], ["b", { to: "a" }], ["t", { to: "b/a" }], [
    "d/c",
    null,
  ], ["d", "file\n"]);
  const after = textsIn(repo);
  for (const [stack, texts] of [["undo", before], ["redo", after], ["undo", before]]) {
    assertEquals([(await undo(repo, stack)).kept, textsIn(repo)], [[], texts]);
  }
});

Deno.test("undo and redo write through the hard links that an edit had, and through no new one", async () => {
  using repo = new Repo({ a: "0" });
  for (const name of ["twin", "../store"]) Deno.linkSync(repo.at("a"), repo.at(name));
  await turn(repo, ["a", "1"], ["twin", "2"]);
  for (const [stack, text] of [["undo", "0"], ["redo", "2"], ["undo", "0"]]) {
    assertEquals([(await undo(repo, stack)).kept, repo.read("../store")], [[], text]);
  }
  Deno.linkSync(repo.at("a"), repo.at("../backup"));
  assertMatch((await undo(repo, "redo")).kept[0].reason, /new hard links/);
  assertEquals(repo.read("../backup"), "0");
});

Deno.test("a torn file is named from a folder above or below", async () => {
  using repo = await tornRepo();
  for (const folder of ["old", ".."]) {
    const { err } = await ibid(repo, ["search", "one", "-C", folder], { allow: ALL });
    assertMatch(err, /ws\/a.txt was cut off/);
  }
});
