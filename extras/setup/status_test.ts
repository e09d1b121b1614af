import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const FILES = {
  "src/retry.ts": "export function retry() {\n  return 3;\n}\n",
  "README.md": "# Demo\n",
};

Deno.test("processes that index at once leave one good index, which clean deletes", async () => {
  using repo = new Repo({ ...FILES, ".ibid/config.yaml": "max_steps: 4" });
  const allow = ["--allow-read", "--allow-write=.ibid"];
  const runs = await Promise.all([1, 2, 3].map(() => ibid(repo, ["index"], { allow })));
  for (const { out, err } of runs) {
    assertMatch(out + err, /^Indexed 2 files as 2 chunks, .*json\.\n$/);
  }
  const { json } = await ibid(repo, ["status", "--json"]);
  assertEquals([json.files, json.settings.max_steps, json.abilities.saving], [2, 4, false]);
  assertStringIncludes((await ibid(repo, ["clean"])).err, "--allow-write=.ibid");
  await ibid(repo, ["clean"], { allow });
  const left = [...Deno.readDirSync(repo.at(".ibid"))].map(({ name }) => name).sort();
  assertEquals(left, [".gitignore", "config.yaml"]);
});

Deno.test("clean spares the undo data", async () => {
  using repo = new Repo();
  const create = call(["edit_file", { path: "a.txt", old: "", new: "x" }]);
  await using server = new ModelServer([create, "Done."]);
  await ibid(repo, ["edit", "do", "--yes", "--base-url", server.url], { allow: ALL });
  assertEquals((await ibid(repo, ["clean"], { allow: ALL })).code, 0);
  assert(repo.has("a.txt"));
  await ibid(repo, ["undo"], { allow: ALL });
  assert(!repo.has("a.txt"));
});
