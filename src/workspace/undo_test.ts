import { assert, assertEquals, assertMatch } from "@std/assert";
import { Random, Repo } from "../../testing/fixtures.ts";
import { targetOf, undoLastTurn, UndoLog } from "./writes.ts";

const SCRIPT = `${import.meta.dirname}/../../testing/editing_forever.ts`;
const BODY = `${"x".repeat(99)}\n`.repeat(500);
const names = (folder) => [...Deno.readDirSync(folder)].map(({ name }) => name).sort();

async function killAnEdit(afterMs) {
  using repo = new Repo({ "a.txt": `<0>\n${BODY}` });
  const options = { args: ["run", "--allow-all", SCRIPT], cwd: repo.root, stdout: "piped" };
  const child = new Deno.Command(Deno.execPath(), options).spawn();
  for await (const _ of child.stdout) break;
  await new Promise((resolve) => setTimeout(resolve, afterMs));
  child.kill("SIGKILL");
  assertEquals((await child.status).signal, "SIGKILL");

  assertEquals(repo.read("a.txt").replace(/^<\d+>\n/, ""), BODY);
  const created = repo.has("new")
    ? names(repo.at("new")).filter((name) => name.endsWith(".txt"))
    : [];
  for (const name of created) assertEquals(repo.read(`new/${name}`), "whole");
  const wasEdited = !repo.read("a.txt").startsWith("<0>");
  for (let undone; (undone = await undoLastTurn(repo.workspace()));) assertEquals(undone.kept, []);
  assertEquals(repo.read("a.txt"), `<0>\n${BODY}`);
  assertEquals(names(repo.root).filter((name) => name !== ".ibid"), ["a.txt"]);
  return wasEdited;
}

Deno.test("killed at 200 random moments, each file is old or new, and can be undone", async () => {
  const random = new Random(8);
  const outcomes = [];
  for (let round = 0; round < 50; round++) {
    outcomes.push(...await Promise.all(random.many(4, 4, () => killAnEdit(random.below(60)))));
  }
  assert(outcomes.includes(true));
});

Deno.test("a damaged copy is not restored", async () => {
  using repo = new Repo({ "a.txt": "old\n" });
  const workspace = repo.workspace();
  await new UndoLog(workspace).write(
    targetOf(workspace, "a.txt"),
    new TextEncoder().encode("new\n"),
  );
  const turn = workspace.store.list("undo").find((name) => /^\d/.test(name));
  repo.write({ [`.ibid/undo/${turn}/1.before`]: "ol" });
  const { kept } = await undoLastTurn(workspace);
  assertEquals(repo.read("a.txt"), "new\n");
  assertMatch(kept[0].reason, /copy is damaged/);
});
