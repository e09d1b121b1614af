import { assert, assertEquals, assertMatch } from "@std/assert";
import { BEFORE, changeEverything, failAt, VERSIONS } from "../../testing/failing_turn.ts";
import { Repo } from "../../testing/fixtures.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { sha256 } from "../system/text.ts";
import { undoLastTurn } from "./undo.ts";

const SCRIPT = `${import.meta.dirname}/../../testing/failing_turn.ts`;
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
