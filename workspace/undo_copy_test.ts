import { assertEquals, assertMatch } from "@std/assert";
import { Repo } from "../testing/fixtures.ts";
import { targetOf, undoLastTurn, UndoLog } from "./writes.ts";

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
