import {
  assert,
  assertEquals,
  assertMatch,
  assertNotEquals,
  assertNotMatch,
  assertStringIncludes,
} from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer, refusal } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";

const RULE = "Always answer in French.";
const isSummary = (body) => body.messages.at(-1).content.includes("Summarise this conversation");
const longTalk = (summary) => (body) => isSummary(body) ? summary : "word ".repeat(250);

Deno.test("the user's first rule is still sent after many turns, in a small window too", async () => {
  for (const [context_tokens, turns] of [[4096, 12], [8192, 20]]) {
    using repo = new Repo({ "a.py": "A = 1\n" });
    await using server = new ModelServer([longTalk("They talked. a.py:1: A = 2")]);
    const ask = talk(repo, server, { context_tokens });
    await ask(RULE);
    for (let turn = 0; turn < turns; turn++) await ask(`Question ${turn}?`);
    assert(server.requests.some(isSummary));
    assertEquals(server.requests.filter((body) => !JSON.stringify(body).includes(RULE)), []);
    assertMatch(server.text(-1), /a model's summary[^]*They talked/);
  }
});

Deno.test("/compact is saved, its summary cannot be cited, and the turns stay whole", async () => {
  using repo = new Repo({ "a.py": "A = 1\n" });
  await using server = new ModelServer(["First answer.", "a.py:1: A = 1", "See a.py:1."]);
  const run = (args, input) =>
    ibid(repo, [...args, "--base-url", server.url], { allow: ALL, input });
  assertMatch((await run(["chat"], "unmatched\n/compact\n")).err, /went into a summary/);
  const { json } = await run(["ask", "more", "--resume", "--json"]);
  assertEquals(json.references[0].status, "unread");
  assertNotMatch(server.text(-1), /First answer/);
  assertMatch(repo.read(`.ibid/sessions/${json.session}.jsonl`), /First answer/);
});

Deno.test("if the summary fails, the turns stay", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["First answer.", refusal(400, "no"), "Second."]);
  const input = "one\n/compact\ntwo\n";
  const { code } = await ibid(repo, ["chat", "--base-url", server.url], { allow: ALL, input });
  assertEquals(code, 1);
  assertMatch(server.text(-1), /First answer/);
});

Deno.test("a later turn knows what was changed and how the check ended", async () => {
  using repo = new Repo({ "a.txt": "one\n" });
  const write = (path) => call(["write_file", { path, content: "x\n" }]);
  await using server = new ModelServer([
    write("b.txt"),
    "I added b.",
    write("c.txt"),
    "I added c.",
    "Yes.",
  ]);
  const ask = talk(repo, server, { check: "test -f c.txt" });
  const { answer } = await ask("add", { approve: () => Promise.resolve({ approved: true }) });
  assertEquals(answer, "I added b.\n\nAfter the check failed:\n\nI added c.");
  assertStringIncludes(server.text(0), "checked with `test -f c.txt`");
  await ask("Did the tests pass?");
  assertStringIncludes(server.text(-1), "Changed b.txt, c.txt.\nThe check, test -f c.txt, passed.");
});

Deno.test("--resume keeps the model on the same server, and says so on another", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["Yes."]);
  await using other = new ModelServer(["Yes."]);
  const ask = ({ url }, ...flags) =>
    ibid(repo, ["ask", "hi", "--base-url", url, ...flags], { allow: ALL });
  await ask(server, "--model", "chosen");
  await ask(server, "--resume");
  assertEquals(server.requests[1].model, "chosen");
  assertMatch((await ask(other, "--resume")).err, /used chosen at/);
  assertNotEquals(other.requests[0].model, "chosen");
});

Deno.test("what the user adds in mid-turn goes with the next step, and is remembered", async () => {
  using repo = new Repo({ "a.txt": "one\n" });
  await using server = new ModelServer([call(["read_file", { path: "a.txt" }]), "Done."]);
  const typed = [[], ["Use tabs."]];
  const ask = talk(repo, server);
  await ask("look", { steering: () => typed.shift() ?? [] });
  assertEquals(server.requests[1].messages.at(-1), { role: "user", content: "Use tabs." });
  await ask("and now?");
  assertStringIncludes(server.text(-1), "look\n\nUse tabs.");
});

Deno.test("guides add up: those above the folder, and that of a package which is read", async () => {
  using repo = new Repo({
    "AGENTS.md": "Top rule.\n",
    "api/AGENTS.md": "Api rule.\n",
    "api/a.py": "A = 1\n",
  });
  repo.git("init");
  await using server = new ModelServer(["No.", call(["read_file", { path: "api/a.py" }]), "No."]);
  const ask = (...flags) =>
    ibid(repo, ["ask", "unmatched", "--base-url", server.url, ...flags], { allow: ALL });
  await ask("-C", "api");
  assertMatch(server.text(0), /Top rule[^]*Api rule/);
  await ask();
  assertEquals([1, 2].map((at) => server.text(at).includes("Api rule")), [false, true]);
});

Deno.test("a later turn knows that a change was undone, until it is redone", async () => {
  using repo = new Repo();
  await using server = new ModelServer([
    call(["write_file", { path: "b", content: "x" }]),
    "Done.",
  ]);
  const input = "add b\n/undo\nand now?\n/redo\nand now?\n";
  await ibid(repo, ["--yes", "--base-url", server.url], { allow: ALL, input });
  const isTold = (at) =>
    server.text(at).includes('undone the changes that you made for question 1, "add b"');
  assertEquals([isTold(2), isTold(3)], [true, false]);
});

Deno.test("of two turns with one question, only the one that was undone is said to be", async () => {
  using repo = new Repo();
  const write = call(["write_file", { path: "b", content: "x" }]);
  await using server = new ModelServer([write, "Done.", write, "Done."]);
  const input = "add b\n/undo\nadd b\nand now?\n";
  await ibid(repo, ["--yes", "--base-url", server.url], { allow: ALL, input });
  assertEquals(server.text(-1).match(/(?<=undone the changes .*question )\d/g), ["1"]);
});

Deno.test("a repair of citations does not use up what the user has typed", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["See gone.py:3.", "Sorry."]);
  const typed = [[], ["Explain groups instead."]];
  await talk(repo, server)("look", { steering: () => typed.shift() ?? [] });
  assertEquals([server.requests.length, typed.length], [2, 1]);
});

Deno.test("a later turn knows why an edit was declined", async () => {
  using repo = new Repo();
  await using server = new ModelServer([
    call(["write_file", { path: "b", content: "x" }]),
    "Fine.",
  ]);
  const ask = talk(repo, server);
  await ask("add b", { approve: () => Promise.resolve({ approved: false, reason: RULE }) });
  await ask("and now?");
  assertStringIncludes(server.text(-1), RULE);
});

Deno.test("a rule that was added to a long question outlasts a compaction", async () => {
  using repo = new Repo();
  await using server = new ModelServer([longTalk("They talked.")]);
  const ask = talk(repo, server, { context_tokens: 8192 });
  const typed = [[RULE]];
  await ask("Hello.");
  await ask("word ".repeat(1500), { steering: () => typed.shift() ?? [] });
  for (let turn = 0; turn < 4; turn++) await ask(`Question ${turn}?`);
  assertMatch(server.text(-1), /in French[^]*They talked/);
});
