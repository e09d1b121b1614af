import { assert, assertEquals, assertMatch } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

const approve = () => Promise.resolve({ approved: true });

Deno.test("a follow-up has the last diff and its lines, and no hits for its own words", async () => {
  using repo = new Repo({ "a.py": "def greet():\n    pass\n", "other.md": "shorter and shorter" });
  const edit = call(["edit_file", { path: "a.py", old: "pass", new: "return 'hello'" }]);
  await using server = new ModelServer([edit, "Done."]);
  const ask = talk(repo, server);
  await ask("finish greet", { approve });
  await ask("now make it shorter", { approve });
  assertMatch(server.text(-1), /2\| {5}return 'hello'[^]*- {4}pass\n\+ {4}return/);
  assert(!server.text(-1).includes("other.md"));
});

Deno.test("a follow-up has the lines that were cited, and a new subject is searched", async () => {
  using repo = new Repo({ "a.py": "limit = 3\n", "b.py": "timeout = 9\n" });
  await using server = new ModelServer(["It is 3 (a.py:1)."]);
  const ask = talk(repo, server);
  await ask("limit?");
  await ask("and the timeout?");
  assertMatch(server.text(-1), /1\| limit = 3[^]*1\| timeout = 9/);
});

Deno.test("a request that only points at piped input is not searched for", async () => {
  using repo = new Repo({ "notes.md": "fix fix fix" });
  await using server = new ModelServer(["ok"]);
  await talk(repo, server)("fix this @-", { input: "It broke." });
  assertEquals(server.text(0).includes("notes.md"), false);
});

Deno.test("what a follow-up attaches comes after the lines that were cited before", async () => {
  using repo = new Repo({ "a.py": "limit = 3\n", "b.py": "timeout = 9\n" });
  await using server = new ModelServer(["It is 3 (a.py:1)."]);
  const ask = talk(repo, server);
  await ask("limit?");
  await ask("and in @b.py ?");
  assertEquals(server.text(-1).match(/limit = 3|timeout = 9/g).slice(0, 2), [
    "limit = 3",
    "timeout = 9",
  ]);
});

Deno.test("a new subject is searched, also where no name has its words", async () => {
  using repo = new Repo({ "a.c": "/* Joins the surrogates. */\n" });
  await using server = new ModelServer(["Yes."]);
  const ask = talk(repo, server);
  await ask("hello");
  await ask("How are surrogates handled?");
  assertMatch(server.text(-1), /1\| .*Joins the surrogates/);
});

Deno.test("a follow-up has every line that was cited", async () => {
  const paths = [..."abcdefgh"].map((name) => `${name}.py`);
  using repo = new Repo(Object.fromEntries(paths.map((path) => [path, "limit = 3\n"])));
  const reads = call(...paths.map((path) => ["read_file", { path }]));
  await using server = new ModelServer([reads, paths.map((path) => `${path}:1`).join(", ")]);
  const ask = talk(repo, server);
  await ask("hello");
  await ask("why is it so?");
  assertEquals(server.text(-1).match(/1\| limit = 3/g).length, paths.length);
});

Deno.test("a follow-up warns if the undo data cannot be read", async () => {
  using repo = new Repo({ ".ibid/redo/1-a/turn": "" });
  Deno.truncateSync(repo.at(".ibid/redo/1-a/turn"), 2 ** 32);
  await using server = new ModelServer(["Yes."]);
  const ask = talk(repo, server);
  await ask("hello");
  assertMatch((await ask("why?")).notices, /not told which edits were undone: .*too large/);
});

Deno.test("a follow-up warns of cited lines that cannot be read, unless they are gone", async () => {
  const paths = ["binary.py", "deleted.py", "shorter.py"];
  using repo = new Repo(Object.fromEntries(paths.map((path) => [path, "\nlimit = 3\n"])));
  const reads = call(...paths.map((path) => ["read_file", { path }]));
  await using server = new ModelServer([
    reads,
    paths.map((path) => `${path}:2`).join(", "),
    "Yes.",
  ]);
  const ask = talk(repo, server);
  await ask("limit?");
  repo.write({ "binary.py": "a\0\0\0b", "shorter.py": "x\n" });
  Deno.removeSync(repo.at("deleted.py"));
  assertEquals((await ask("why?")).notices.match(/(?<=earlier lines of )\w+/g), ["binary"]);
});

Deno.test("a follow-up is told whether the user has applied a proposed patch", async () => {
  const cases = [
    ["a\nlimit = 3\n", "3", "4"],
    ["\ufeffa\r\nlimit = 3\r\n", "3", "4"],
    ["a\nb\n", "b\n", "b\nc\n"],
    ["a\nb\n", "b\n", ""],
    ["a\nb", "b", "c"],
    [undefined, "", "new\n"],
  ];
  for (const [text, old, replacement] of cases) {
    for (const isApplied of [false, true]) {
      using repo = new Repo(text ? { "a.py": text } : {});
      const propose = call(["propose_patch", { path: "a.py", old, new: replacement }]);
      await using server = new ModelServer([propose, "Done."]);
      const ask = talk(repo, server);
      repo.write({ "../a.patch": (await ask("hello")).patches[0].diff });
      if (isApplied) repo.git("apply", "../a.patch");
      await ask("why?");
      const told = server.text(-1).match(/since applied it|Not applied/g);
      assertEquals(told, [isApplied ? "since applied it" : "Not applied"], JSON.stringify(text));
    }
  }
});

Deno.test("a follow-up has the lines of a proposal that the user made in another way", async () => {
  using repo = new Repo({ "a.py": "limit = 3\n" });
  const propose = call(["propose_patch", { path: "a.py", old: "3", new: "4" }]);
  await using server = new ModelServer([propose, "Done."]);
  const ask = talk(repo, server);
  await ask("hello");
  repo.write({ "a.py": "limit = 5\n" });
  await ask("why?");
  assertMatch(server.text(-1), /1\| limit = 5[^]*may have changed since/);
});
