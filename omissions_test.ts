// Whatever is skipped, cut or stopped early is told to the user, and to the model where it matters.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { onWarning, openIndex } from "./rag.ts";
import { callTool, numberedLines, Repo } from "./testing/fixtures.ts";
import { call, delta, ModelServer } from "./testing/model_server.ts";
import { ALL, ibid, talk } from "./testing/run.ts";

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

Deno.test("encoded data stays out of the index", async () => {
  const data = crypto.getRandomValues(new Uint8Array(60_000)).toBase64().replace(/.{76}/g, "$&\n");
  using repo = new Repo({ "a.txt": `needle\n${data}` });
  const index = openIndex(repo.root);
  assertEquals((await index.search("needle")).length, 1);
  assert(index.workspace.store.stat("index.json")?.size < 2000);
});

Deno.test("a path that exists means itself, even if it is ignored or looks like a glob", async () => {
  using repo = new Repo({
    ".gitignore": "logs/",
    "logs/app.log": "x",
    "app/[id]/page.tsx": "x",
    "app/i/page.tsx": "x",
  });
  const grep = (glob) => callTool(repo, "grep", { pattern: "x", glob });
  assertEquals(await grep("logs/app.log"), "logs/app.log:1: x");
  assertEquals(await grep("app/[id]/page.tsx"), "app/[id]/page.tsx:1: x");
  assertMatch(await grep("logs/*"), /An ignored file is searched only if/);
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

Deno.test("@- attaches standard input, and says that its middle was cut", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["ok"]);
  const input = `first\n${"noise\n".repeat(50_000)}last`;
  const { json } = await withModel(repo, server, ["ask", "why? @-"], { input });
  assertMatch(server.text(0), /first\n[^]*were cut here[^]*\nlast/);
  assertMatch(json.warnings.join(), /its middle was cut/);
});

Deno.test("without @-, a pipe is not read, and the user is told of @-", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["ok"]);
  const { err } = await withModel(repo, server, ["ask", "why?"], { input: "piped text" });
  assertStringIncludes(err, "@-");
  assert(!server.text(0).includes("piped text"));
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

Deno.test("a cut reply and a cut AGENTS.md are warnings that are saved with the turn", async () => {
  using repo = new Repo({ "AGENTS.md": numberedLines(200, "rule ".repeat(12)) });
  await using server = new ModelServer([[delta({ content: "It is" }, "length")]]);
  const turn = await talk(repo, server)();
  const saved = JSON.parse(repo.read(`.ibid/sessions/${turn.session}.jsonl`).split("\n")[1]);
  assertMatch(saved.result.warnings.join("\n"), /AGENTS.md.*Read on from line \d+[^]*output limit/);
  assertEquals(saved.result.is_complete, false);
});

Deno.test("--resume refuses a latest conversation that needs a newer ibid", async () => {
  using repo = new Repo({ ".ibid/sessions/20260101-a.jsonl": '{"version":1,"question":"a"}\n' });
  Deno.utimeSync(repo.at(".ibid/sessions/20260101-a.jsonl"), 1e9, 1e9);
  repo.write({ ".ibid/sessions/20260102-b.jsonl": '{"version":2}\n' });
  assertMatch((await ibid(repo, ["ask", "x", "--resume"])).err, /needs a newer ibid/);
});

Deno.test("turns that two processes saved at once are read as they were", async () => {
  const turn = (question) => {
    const messages = [{ role: "user", content: question }, { role: "assistant", content: "yes" }];
    return { type: "turn", question, messages };
  };
  const asked = ["a", "b"].map((question) => ({ type: "question", question }));
  const records = [...asked, turn("a"), turn("b")];
  const lines = records.map((record) => JSON.stringify({ version: 1, ...record }));
  using repo = new Repo({ ".ibid/sessions/20260101-a.jsonl": lines.join("\n") });
  await using server = new ModelServer(["ok"]);
  await withModel(repo, server, ["--resume", "ask", "why?"]);
  assertStringIncludes(server.text(0), "\na\nyes\nb\nyes\n");
  assert(!server.text(0).includes("no answer"));
});

Deno.test("a flag of another command gets a warning", async () => {
  using repo = new Repo();
  const { json } = await ibid(repo, ["search", "x", "--yes", "--json"]);
  assertEquals(json.warnings, ["ibid search does not take --yes, so it is ignored."]);
});
