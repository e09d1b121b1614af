import { assertEquals } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

Deno.test("a rename across ten files, a call at a time, fits the default steps", async () => {
  const paths = Array.from({ length: 10 }, (_, at) => `f${at}.py`);
  using repo = new Repo(Object.fromEntries(paths.map((path) => [path, "old()\n"])));
  const steps = paths.flatMap((path) => [
    call(["read_file", { path }]),
    call(["edit_file", { path, old: "old", new: "new" }]),
  ]);
  await using server = new ModelServer([...steps, "Done."]);
  const approve = ({ kind }) => Promise.resolve({ approved: kind === "edit" });
  assertEquals((await talk(repo, server)("unmatched", { approve })).is_complete, true);
  assertEquals(repo.read("f9.py"), "new()\n");
});
