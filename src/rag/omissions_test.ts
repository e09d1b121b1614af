// Whatever is skipped, cut or stopped early is told to the user, and to the model where it matters.
import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { onWarning, openIndex } from "../../rag.ts";
import { callTool, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";

async function searchWarnings(repo, query, settings) {
  const warnings = [];
  await onWarning((one) => warnings.push(one), () => openIndex(repo.root, settings).search(query));
  return warnings.join("\n");
}

const withModel = (repo, server, args, options) =>
  ibid(repo, [...args, "--json", "--base-url", server.url], { allow: ALL, ...options });

Deno.test("a search names the files that it could not search, and why", async () => {
  const utf16 = new Uint8Array([..."const needle = 1"].flatMap((c) => [c.charCodeAt(0), 0]));
  using repo = new Repo({ "dump.sql": "needle ".repeat(50), "b.cs": utf16 });
  assertEquals(
    await searchWarnings(repo, "needle", { max_file_bytes: 100 }),
    "Not searched: b.cs (not UTF-8 text), dump.sql (over max_file_bytes).",
  );
});

Deno.test("a search is quiet where the files left out are not at stake", async () => {
  using repo = new Repo({ "dump.sql": "x ".repeat(99), "a.ts": "retry failed request twice" });
  const query = "is a failed request retried twice?";
  assertEquals(await searchWarnings(repo, query, { max_file_bytes: 100 }), "");
});

Deno.test("a file that was unreadable is read again", async () => {
  using repo = new Repo({ "a.ts": "needle" });
  await new Promise((resolve) => setTimeout(resolve, 30));
  const index = openIndex(repo.root);
  index.workspace.readBytes = () => {
    throw new Error("busy");
  };
  assertEquals(await index.search("needle"), []);
  assertEquals((await openIndex(repo.root).search("needle")).length, 1);
});

Deno.test("source with a NUL in a string is searched", async () => {
  using repo = new Repo({ "a.js": 'const needle = "\0";' });
  assertEquals((await openIndex(repo.root).search("needle")).length, 1);
});

Deno.test("a pattern that is slow on one file still searches the others, and names it", async () => {
  using repo = new Repo({ "a.js": "x".repeat(200_000), "b.py": "def make():" });
  const { code, json, err } = await ibid(repo, ["find", ".*def make", "--json"]);
  assertEquals([code, json.results.map(({ path }) => path)], [0, ["b.py"]]);
  assertEquals(json.warnings, ["Not searched: a.js (the pattern is too slow on it)."]);
  assertStringIncludes(err, json.warnings[0]);
});

Deno.test("reading a file that is not UTF-8 says so", async () => {
  using repo = new Repo({ "gbk.txt": Uint8Array.of(0xd6, 0xd0, 0xce, 0xc4, 10) });
  assertStringIncludes(await callTool(repo, "read_file", { path: "gbk.txt" }), "is not UTF-8");
});

Deno.test("deep arguments and endless paths are refused", async () => {
  using repo = new Repo();
  const deep = `{"path":${"[".repeat(50_000)}${"]".repeat(50_000)}}`;
  assertMatch(await callTool(repo, "read_file", deep), /^Error: The arguments are not a JSON/);
  const path = "a/".repeat(20_000);
  assertMatch(await callTool(repo, "read_file", { path }), /^Error: A path may have 4096/);
});

Deno.test("an edit that runs out of steps warns and fails", async () => {
  using repo = new Repo();
  const create = call(["edit_file", { path: "a.txt", old: "", new: "x" }]);
  await using server = new ModelServer([create, "Half done."]);
  const { code, json } = await withModel(repo, server, ["edit", "do", "-y", "--max-steps", "1"]);
  assertMatch(json.warnings.join(), /limit of 1 step/);
  assertEquals(code, 1);
});

Deno.test("the user can give a turn more steps", async () => {
  using repo = new Repo();
  const list = (glob) => call(["list_files", { glob }]);
  await using server = new ModelServer([list("a"), list("b"), "Done."]);
  const approve = ({ kind }) => Promise.resolve({ approved: kind === "steps" });
  const turn = await talk(repo, server, { max_steps: 1 })("do", { approve });
  assertEquals([turn.tool_calls.length, turn.is_complete], [2, true]);
});

Deno.test("an edit that cannot be written fails", async () => {
  using repo = new Repo({ ".ibid/undo": "a file where a folder must go" });
  const create = call(["edit_file", { path: "a.txt", old: "", new: "x" }]);
  await using server = new ModelServer([create, "Done."]);
  assertEquals((await withModel(repo, server, ["edit", "do", "-y"])).code, 1);
});

Deno.test("a flag of another command gets a warning", async () => {
  using repo = new Repo();
  const { json } = await ibid(repo, ["search", "x", "--yes", "--json"]);
  assertEquals(json.warnings, ["ibid search does not take --yes, so it is ignored."]);
});

Deno.test("a repository's ignore setting hides a file from a search", async () => {
  using repo = new Repo({
    "a.ts": "banana",
    "b.ts": "banana bread",
    ".ibid/config.yaml": "ignore: [a.ts]\n",
  });
  const { out, err } = await ibid(repo, ["search", "banana"]);
  assertMatch(out, /b\.ts:1/);
  assertEquals([out.includes("a.ts"), err], [false, ""]);
});
