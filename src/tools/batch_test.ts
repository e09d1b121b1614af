import { assertEquals, assertMatch } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

const FILES = { "a.txt": "one\ntwo\n", "b.txt": "three\n" };
const edit = (path, old, text) => ["edit_file", { path, old, new: text }];
const read = (path) => ["read_file", { path }];
const CHANGE = [
  read("a.txt"),
  read("b.txt"),
  edit("a.txt", "one", "1"),
  edit("a.txt", "1\ntwo", "1\n2"),
  edit("b.txt", "three", "3"),
];

/** The requests that the user got, and the files at each request and at the end. */
async function turnWith(calls, decisions, options = {}) {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(...calls), "Done."]);
  const files = () => Object.keys(FILES).map((path) => repo.read(path));
  const asked = [];
  const approve = (request) =>
    Promise.resolve(decisions[asked.push({ ...request, files: files() }) - 1]);
  const { tool_calls, failed_edits } = await talk(repo, server)("unmatched", {
    approve,
    ...options,
  });
  return { asked, files: files(), tool_calls, failed_edits };
}

Deno.test("the edits of one reply get one prompt with one diff, before any is written", async () => {
  const { asked, files } = await turnWith(CHANGE, [{ approved: true }]);
  assertEquals(asked.map(({ files }) => files), [Object.values(FILES)]);
  assertMatch(asked[0].diff, /-one\n-two\n\+1\n\+2\n[^]*-three\n\+3/);
  assertEquals(files, ["1\n2\n", "3\n"]);
});

Deno.test("a change can be declined whole, or taken file by file", async () => {
  const none = await turnWith(CHANGE, [{ approved: false, reason: "too much" }]);
  assertEquals([none.asked.length, none.files], [1, Object.values(FILES)]);
  assertEquals(none.tool_calls.slice(2).map(({ skipped }) => skipped), Array(3).fill("declined"));
  const some = await turnWith(CHANGE, [{ byPart: true }, { approved: false }, { approved: true }]);
  assertEquals(some.files, [FILES["a.txt"], "3\n"]);
});

Deno.test("if one edit of a reply cannot apply, none is made, and the end names them", async () => {
  const { asked, files, failed_edits } = await turnWith(
    [...CHANGE, edit("b.txt", "four", "4")],
    [],
  );
  assertEquals([asked, files], [[], Object.values(FILES)]);
  assertMatch(
    failed_edits.join("\n"),
    /of a.txt was not made.*\n.*of b.txt was not made.*old is not in/,
  );
});

Deno.test("the user sees the files as a command will meet them", async () => {
  const calls = [read("a.txt"), edit("a.txt", "one", "evil"), ["run_command", {
    command: "cat a.txt",
  }], edit("a.txt", "evil", "fine")];
  const { asked } = await turnWith(calls, Array(3).fill({ approved: true }), {
    mayProposeCommands: true,
  });
  assertEquals(asked.map(({ diff, action }) => diff?.match(/^\+\w+/m)[0] ?? action), [
    "+evil",
    "Run cat a.txt",
    "+fine",
  ]);
});

Deno.test("an unlisted command is put to the user only where one is there to ask", async () => {
  const calls = [["run_command", { command: "echo hi" }]];
  const attended = await turnWith(calls, [{ approved: true }], { mayProposeCommands: true });
  assertEquals([attended.asked[0].kind, attended.tool_calls[0].error], ["unlisted", null]);
  assertEquals((await turnWith(calls, [{ approved: true }])).asked, []);
});
