import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, delta, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

const FILES = {
  "retry.ts": "export function retry() {\n  return 3;\n}\n",
  "long.txt": numberedLines(500),
};

const LOCAL = { provider: "llamacpp", model: "tiny" };

Deno.test("a small model answers from the excerpts, with no tools", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["Three times."]);
  const turn = await talk(repo, server, LOCAL)("how often do we retry?");
  assertEquals(turn.answer, "Three times.");
  assertEquals(server.requests.map((body) => "tools" in body), [false]);
});

Deno.test("in a conversation that may edit, a small model's question says nothing of editing", async () => {
  const approve = () => Promise.resolve({ approved: true });
  for (const [small_model, isTold] of [[true, false], [false, true]]) {
    using repo = new Repo(FILES);
    await using server = new ModelServer(["Three times."]);
    await talk(repo, server, { ...LOCAL, small_model })("how often do we retry?", { approve });
    assertEquals(server.text(0).includes("say what you changed"), isTold);
  }
});

Deno.test("a small model that cannot tell gets the tools, and keeps the question in view", async () => {
  using repo = new Repo(FILES);
  const script = ["I cannot tell.", call(["read_file", { path: "made_up.ts" }]), "Three times."];
  await using server = new ModelServer(script);
  const turn = await talk(repo, server, LOCAL)("how often do we retry?");
  assertEquals(turn.answer, "Three times.");
  assertEquals(server.requests.map((body) => "tools" in body), [false, true, true]);
  assertMatch(server.requests[2].messages.at(-1).content, /still: how often do we retry\?/);
  assertStringIncludes(server.text(2), "return 3;");
});

Deno.test("a call in a small model's first reply is run", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(["list_files", {}]), "Done."]);
  const turn = await talk(repo, server, LOCAL)("how often do we retry?");
  assertEquals(turn.tool_calls, [{ name: "list_files", arguments: {}, error: null }]);
});

Deno.test("a model's size decides whether it is small, unless the user does", async () => {
  using repo = new Repo(FILES);
  const cases = [
    [{ provider: "llamacpp", model: "qwen3-coder:30b-a3b" }, true],
    [{ model: "granite-4.0-350m" }, false],
    [{ ...LOCAL, small_model: false }, true],
  ];
  for (const [settings, hasTools] of cases) {
    await using server = new ModelServer(["ok"]);
    await talk(repo, server, settings)("retry?");
    assertEquals("tools" in server.requests[0], hasTools, JSON.stringify(settings));
  }
});

Deno.test("a small model's first try uses up no step", async () => {
  using repo = new Repo(FILES);
  const read = (path) => call(["read_file", { path }]);
  await using server = new ModelServer([read("retry.ts"), read("long.txt"), "retry.ts:2"]);
  const turn = await talk(repo, server, { ...LOCAL, max_steps: 2 })("What does retry return?");
  assertEquals(turn.warnings, []);
});

Deno.test("a failed call of an earlier turn gets no reminder of a later question", async () => {
  using repo = new Repo(FILES);
  const failing = [
    delta({ reasoning_content: "Hmm." }),
    ...call(["read_file", { path: "absent" }]),
  ];
  await using server = new ModelServer([failing, "It is 3.", "Yes."]);
  const ask = talk(repo, server, LOCAL);
  await ask("What does retry return?");
  await ask("Is retry exported?");
  assertStringIncludes(server.text(-1), "[No longer shown.]");
  assertEquals(server.text(-1).includes("The question is still"), false);
});

Deno.test("a call that fails on the last step gets one reminder of the question", async () => {
  using repo = new Repo(FILES);
  const failing = call(["read_file", { path: "absent" }]);
  await using server = new ModelServer([failing, failing, "It is 3."]);
  await talk(repo, server, { ...LOCAL, max_steps: 1 })("unmatched");
  assertEquals(server.text(-1).match(/The question is still/g).length, 1);
});
