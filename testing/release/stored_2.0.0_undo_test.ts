/**
 * The JSON holds, byte for byte, the files and the undo data as release 2.0.0 left project.json: a turn
 * that edited twice, moved, deleted and created, and a later one that was undone. Never record it anew.
 */
import { assertEquals } from "@std/assert";
import { Repo } from "../fixtures.ts";
import { ALL, ibid } from "../run.ts";
import PROJECT from "./project.json" with { type: "json" };
import STORED from "./stored_2.0.0_undo.json" with { type: "json" };

const PATHS = [...Object.keys(PROJECT), "docs/guide.md", "docs/limits.md"];
const textsIn = (repo) => PATHS.map((path) => repo.has(path) ? repo.read(path) : undefined);
const run = (repo, command) => ibid(repo, [command, "--json"], { allow: ALL });

Deno.test("2.0.0 stored: a turn is undone, and both turns are redone", async () => {
  using repo = new Repo(STORED);
  const { code, json } = await run(repo, "undo");
  assertEquals([code, json.title, json.warnings], [0, "Raise the limit and tidy up", []]);
  assertEquals([textsIn(repo), repo.has("docs")], [PATHS.map((path) => PROJECT[path]), false]);
  await run(repo, "redo");
  assertEquals(textsIn(repo), PATHS.map((path) => STORED[path]));
  await run(repo, "redo");
  assertEquals(repo.read("src/client.ts"), PROJECT["src/client.ts"].replace("send", "post"));
});

Deno.test("2.0.0 stored: a later change blocks the whole turn", async () => {
  using repo = new Repo({ ...STORED, "src/retry.ts": `${STORED["src/retry.ts"]}// mine\n` });
  const before = textsIn(repo);
  const { code, json } = await run(repo, "undo");
  assertEquals([code, json.kept[0].path, textsIn(repo)], [1, "src/retry.ts", before]);
});
