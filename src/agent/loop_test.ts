import {
  assert,
  assertEquals,
  assertMatch,
  assertRejects,
  assertStringIncludes,
} from "@std/assert";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer, refusal } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

const FILES = {
  "retry.ts": "export function retry() {\n  return 3;\n}\n",
  "long.txt": numberedLines(500),
};
const statuses = ({ references }) => references.map((r) => `${r.path}:${r.start_line} ${r.status}`);

Deno.test("an easy question takes one round trip, because the hits are in it", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["Three times, see retry.ts:2."]);
  const turn = await talk(repo, server)("how often do we retry?");
  assertStringIncludes(server.text(0), "retry.ts:\n1| export function retry() {");
  assertEquals(server.requests[0].messages.map(({ role }) => role), ["system", "user"]);
  assertEquals([turn.steps, statuses(turn)], [1, ["retry.ts:2 verified"]]);
  assertEquals(turn.streamed, turn.answer);
});

Deno.test("several native calls run in one turn, and a failed one does not stop the rest", async () => {
  using repo = new Repo(FILES);
  const calls = call(["read_file", "{bad"], ["search_code", { query: "return" }]);
  await using server = new ModelServer([calls, "retry.ts:2"]);
  const turn = await talk(repo, server)();
  const [assistant, bad, good] = server.requests[1].messages.slice(-3);
  assertEquals(assistant.tool_calls[0].function.arguments, "{}");
  assertMatch(bad.content, /^Error: The arguments are not a JSON object/);
  assertEquals([good.role, good.tool_call_id], ["tool", "call_1"]);
  assertStringIncludes(good.content, "2|   return 3;");
  const searched = { name: "search_code", arguments: { query: "return" }, error: null };
  assertEquals(turn.tool_calls[1], searched);
  assertEquals(statuses(turn), ["retry.ts:2 verified"]);
});

Deno.test("the text protocol takes several calls, with JSON across lines", async () => {
  using repo = new Repo(FILES);
  const reply =
    'Looking.\ntool: read_file({\n  "path": "retry.ts"\n})\ntool: search_code({"query":"line"})\nIt is 9.';
  await using server = new ModelServer([reply, "retry.ts:1-3"]);
  const turn = await talk(repo, server, { protocol: "text" })();
  assertEquals(server.requests[0].tools, undefined);
  assertStringIncludes(server.text(0), "- search_code(query, limit?): ");
  assertEquals(server.requests[1].messages.map(({ role }) => role), [
    "system",
    "user",
    "assistant",
    "user",
  ]);
  assertMatch(server.text(1), /2\| {3}return 3;[^]*Result of search_code:\nlong.txt/);
  assert(!server.text(1).includes("It is 9") && !turn.streamed.includes("tool:"));
  assertEquals(statuses(turn), ["retry.ts:1 verified"]);
});

Deno.test("at the step limit the model is asked for its answer, at last with no tools", async () => {
  using repo = new Repo(FILES);
  let line = 0;
  const step = (body) =>
    body.tools ? call(["read_file", { path: "long.txt", end_line: ++line }]) : "enough";
  await using server = new ModelServer([step]);
  const turn = await talk(repo, server)();
  assertEquals([turn.answer, turn.tool_calls.length, turn.steps], ["enough", 10, 12]);
  assertStringIncludes(server.requests.at(-1).messages.at(-1).content, "No more tools");
});

Deno.test("a model that repeats a call is told, and then stopped", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(["list_files", {}])]);
  await assertRejects(() => talk(repo, server)(), Error, "gave no answer");
  assertStringIncludes(server.requests[2].messages.at(-1).content, "You made this call before");
  assertEquals(server.requests.length, 6);
});

Deno.test("failed citations get exactly one round of repair", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["retry.ts:1, long.txt:300, retry.ts:4 and gone.ts:1"]);
  const turn = await talk(repo, server)("retry");
  assertEquals(server.requests.length, 2);
  assertMatch(
    server.text(1),
    /- long.txt:300: the model was not shown.*\n- retry.ts:4: there is no such/,
  );
  const expected = [
    "retry.ts:1 verified",
    "long.txt:300 unread",
    "retry.ts:4 missing",
    "gone.ts:1 missing",
  ];
  assertEquals(statuses(turn), expected);
});

Deno.test("a repair may read the lines, and one that fails keeps the first answer", async () => {
  using repo = new Repo(FILES);
  const read = call(["read_file", { path: "long.txt", start_line: 300 }]);
  await using server = new ModelServer([
    "long.txt:300",
    read,
    "long.txt:300",
    "long.txt:9",
    refusal(400, "no"),
  ]);
  const ask = talk(repo, server);
  assertEquals(statuses(await ask()), ["long.txt:300 verified"]);
  assertEquals(statuses(await ask()), ["long.txt:9 unread"]);
});

Deno.test("lines that changed, or that were cut before the model saw them, are not verified", async () => {
  using repo = new Repo({ ...FILES, "wide.txt": numberedLines(200, "x".repeat(45)) });
  const answer = () => {
    repo.write({ "retry.ts": FILES["retry.ts"].replace("3", "4") });
    return "retry.ts:1 retry.ts:2 wide.txt:1 wide.txt:200";
  };
  await using server = new ModelServer([call(["read_file", { path: "wide.txt" }]), answer]);
  const turn = await talk(repo, server, { context_tokens: 4096 })("retry");
  assertEquals(turn.references.map(({ status }) => status), [
    "verified",
    "unread",
    "verified",
    "unread",
  ]);
});

Deno.test("later questions carry earlier answers, not tool output", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([
    call(["read_file", { path: "retry.ts" }]),
    "one",
    "retry.ts:2",
  ]);
  const ask = talk(repo, server);
  await ask("first");
  assertEquals(statuses(await ask("second")), ["retry.ts:2 verified"]);
  assertEquals(
    server.requests[2].messages.slice(1).map(({ content }) => content.split("\n").at(-1)),
    [
      "first",
      "one",
      "second",
    ],
  );
});

Deno.test("no secret reaches a request, whichever tool is asked", async () => {
  using repo = new Repo({
    ".env": "TOKEN=hunter2",
    "../out.txt": "TOKEN=hunter2",
    "a.ts": "TOKEN",
  });
  Deno.symlinkSync(".env", repo.at("link.txt"));
  const reads = [".env", "link.txt", "../out.txt"].map((path) => ["read_file", { path }]);
  const calls = call(...reads, ["grep", { pattern: "TOKEN", glob: "*" }], ["search_code", {
    query: "TOKEN",
  }]);
  await using server = new ModelServer([calls, ".env:1"]);
  assertEquals(statuses(await talk(repo, server)("TOKEN")), [".env:1 missing"]);
  assert(!JSON.stringify(server.requests).includes("hunter2"));
});

Deno.test("an apology does not replace an answer, and an announced call is no answer", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([
    "retry.ts:1 and gone.ts:1",
    "Sorry!",
    "Let me look.\ntool: list_files({})",
  ]);
  assertEquals((await talk(repo, server)("retry")).answer, "retry.ts:1 and gone.ts:1");
  await assertRejects(() => talk(repo, server, { max_steps: 1 })(), Error, "gave no answer");
});

Deno.test("of 18 calls in one reply 16 run, and the other two each get an error", async () => {
  using repo = new Repo({ "a.txt": numberedLines(20) });
  const read = (_, at) => ["read_file", { path: "a.txt", start_line: at + 1 }];
  await using server = new ModelServer([call(...Array.from({ length: 18 }, read)), "ok"]);
  await talk(repo, server)();
  const results = server.requests[1].messages.filter(({ role }) => role === "tool");
  assertEquals(
    results.map(({ content }) => content.slice(0, 6)),
    [...Array(16).fill("a.txt:"), "Error:", "Error:"],
  );
});

Deno.test("a long line that ends in an ellipsis of its own can be cited", async () => {
  using repo = new Repo({ "a.txt": `${"word ".repeat(50)}…\n` });
  await using server = new ModelServer([call(["read_file", { path: "a.txt" }]), "a.txt:1"]);
  assertEquals(statuses(await talk(repo, server)()), ["a.txt:1 verified"]);
});

Deno.test("a repair that meets the limit on steps is warned of, and the first answer stands", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["It is in absent.ts:1.", "Sorry."]);
  const { warnings, is_complete } = await talk(repo, server, { max_steps: 1 })();
  assertMatch(warnings.join(), /limit of 1 steps/);
  assertEquals(is_complete, true);
});

Deno.test("an answer that is forced after an empty last step is incomplete", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(["read_file", { path: "retry.ts" }]), "", "Done."]);
  const { warnings, is_complete } = await talk(repo, server, { max_steps: 2 })();
  assertMatch(warnings.join(), /limit of 2 steps/);
  assertEquals(is_complete, false);
});

Deno.test("a model that repeats itself is not offered more steps", async () => {
  using repo = new Repo(FILES);
  const read = call(["read_file", { path: "retry.ts" }]);
  await using server = new ModelServer([read, read, read, read, "Done."]);
  const asked = [];
  const approve = ({ kind }) => Promise.resolve({ approved: asked.push(kind) > 0 });
  const { warnings } = await talk(repo, server, { max_steps: 4 })("unmatched", { approve });
  assertEquals(asked, []);
  assertMatch(warnings.join(), /kept repeating/);
});
