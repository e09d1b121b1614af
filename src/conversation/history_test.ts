// What the user said must outlast resuming and compaction.
import { assertEquals, assertMatch, assertNotMatch, assertRejects } from "@std/assert";
import { connect } from "../../agent.ts";
import { openIndex } from "../../rag.ts";
import { Repo } from "../../testing/fixtures.ts";
import { call, delta, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { Conversation } from "./conversation.ts";
import { resume } from "./sessions.ts";

const write = (path) => call(["write_file", { path, content: "x\n" }]);
const read = (path) => call(["read_file", { path }]);
const declining = (reason) => ({ approve: () => Promise.resolve({ approved: false, reason }) });
const typing = (...steps) => ({ steering: () => steps.shift() ?? [] });

/** Each conversation that `open` returns is like another terminal on the same one. */
function setUp(files = {}, settings = {}) {
  const repo = new Repo({ "a.txt": "one\n", ...files });
  let replies = [];
  const server = new ModelServer([() => replies.shift() ?? "Fine."]);
  const index = openIndex(repo.root, { base_url: server.url, ...settings });
  const model = connect(index.workspace.settings);
  const first = new Conversation(index);
  const open = () => resume(index, first.id);
  const begin = (conversation, question, options, ...script) => {
    replies = script;
    return conversation.ask(question, { model, ...options });
  };
  const ask = (...args) => Array.fromAsync(begin(...args));
  return {
    repo,
    server,
    first,
    open,
    begin,
    ask,
    compact: (conversation, ...script) => {
      replies = script;
      return Array.fromAsync(conversation.compact(model));
    },
    /** What the model is sent with one more question. */
    sent: async (conversation = open()) => (await ask(conversation, "And now?"), server.text(-1)),
    async [Symbol.asyncDispose]() {
      await server[Symbol.asyncDispose]();
      repo[Symbol.dispose]();
    },
  };
}

/** Runs a turn up to an event. Nothing more is saved until it goes on, as if it had been killed. */
async function runUntil(events, type) {
  while ((await events.next()).value.type !== type);
}

Deno.test("every kind of refusal outlasts resuming and repeated compaction", async () => {
  await using t = setUp({ ".gitignore": "own.txt\n", "own.txt": "mine\n" }, { commands: ["true"] });
  t.repo.git("init");
  await t.ask(t.first, "One?", declining("keep the hash"), write("b.txt"));
  await t.ask(t.first, "Two?", declining("too slow"), call(["run_command", { command: "true" }]));
  await t.ask(t.first, "Three?", declining("private"), read("own.txt"));
  await t.ask(t.first, "Four?", { ...declining("too harsh"), plan: true }, "1. Burn it");
  await assertRejects(() => t.ask(t.first, "Five?", { ...declining(), plan: true }, "1. Sink it"));
  const all =
    /keep the hash.*b.txt[^]*too slow.*true[^]*private.*own.txt[^]*harsh.*Burn it[^]*Sink it/;
  assertMatch(await t.sent(t.first), all);
  for (let round = 0; round < 3; round++) {
    assertMatch(await t.sent(), all);
    await t.compact(t.open());
  }
  // The refusal names the file, which must not count as the user naming it.
  await t.ask(t.open(), "Six?", {}, read("own.txt"));
  assertNotMatch(t.server.text(-1), /mine/);
});

Deno.test("a refusal in the middle of a long conversation is not crowded out", async () => {
  await using t = setUp({}, { context_tokens: 8192 });
  for (let turn = 0; turn < 40; turn++) {
    if (turn === 20) await t.ask(t.first, "Well?", declining("keep the hash"), write("b.txt"));
    await t.ask(t.first, `Question ${turn}: ${"word ".repeat(60)}?`);
  }
  assertMatch(await t.sent(), /keep the hash[^]*a model's summary/);
});

Deno.test("a killed turn keeps what the user added and declined", async () => {
  await using t = setUp();
  const options = { ...declining("keep the hash"), ...typing(["Use tabs."]) };
  await runUntil(t.begin(t.first, "Well?", options, write("b.txt")), "tool_end");
  assertMatch(await t.sent(), /Use tabs[^]*keep the hash/);
  await t.compact(t.open());
  assertMatch(await t.sent(), /Use tabs[^]*keep the hash[^]*a model's summary/);
});

Deno.test("a killed question that is asked again moves no turn into the summary", async () => {
  await using t = setUp();
  await runUntil(t.begin(t.first, "Run the tests."), "thinking");
  const second = t.open();
  await t.ask(second, "Why?", {}, "Because.");
  await t.compact(second);
  await t.ask(second, "From now on, use tabs.");
  await t.ask(second, "Run the tests.");
  const sent = await t.sent();
  assertMatch(sent, /a model's summary[^]*use tabs.\nFine.\nRun the tests.\nFine/);
  assertNotMatch(sent, /Because|no answer/);
});

Deno.test("a summary leaves out no turn of another terminal, even with the same question", async () => {
  await using t = setUp();
  await t.ask(t.first, "Why?", {}, "First.");
  await t.ask(t.open(), "Why?", {}, "Second.");
  await t.ask(t.first, "Why?", {}, "Third.");
  await t.compact(t.first);
  assertEquals((await t.sent()).match(/First\.|Second\.|Third\./g), ["Second."]);
});

Deno.test("a turn that was running when another terminal summed it up is kept whole", async () => {
  await using t = setUp();
  const running = t.begin(t.first, "Why?", declining("keep the hash"), write("b.txt"), "Because.");
  await runUntil(running, "thinking");
  const second = t.open();
  await Array.fromAsync(running);
  await t.compact(second);
  assertMatch(await t.sent(), /Because[^]*keep the hash/);
});

Deno.test("with two terminals, the turn that was undone is the one that is said to be", async () => {
  await using t = setUp();
  const approve = () => Promise.resolve({ approved: true });
  await t.ask(t.first, "Why?");
  await t.ask(t.open(), "add b", { approve }, write("b.txt"));
  await t.ask(t.first, "add c", { approve }, write("c.txt"));
  await ibid(t.repo, ["undo"], { allow: ALL });
  assertEquals((await t.sent()).match(/(?<=undone the changes .*question ).*/g), ['3, "add c".']);
});

Deno.test("a reply that is a call is no summary", async () => {
  await using t = setUp();
  await t.ask(t.first, "Why?", {}, "Because.");
  const look = "Let me look at the file first.";
  for (
    const reply of [
      [delta({ content: look }), ...read("a.txt")],
      `${look}\n<tool_call>{"name": "read_file", "arguments": {"path": "a.txt"}}</tool_call>`,
      `${look}\ntool: read_file({"path": "a.txt"})`,
    ]
  ) await assertRejects(() => t.compact(t.first, reply), Error, "no whole summary");
  assertMatch(await t.sent(), /Because/);
});

Deno.test("a line typed in mid-turn attaches and opens files as a question does", async () => {
  await using t = setUp({
    ".gitignore": "*.local\n",
    "plan.local": "the plan\n",
    "named.local": "the named\n",
    "other.local": "the other\n",
    ".env": "A=hidden\n",
  });
  t.repo.git("init");
  const options = typing([], ["see @plan.local, @.env and @gone.txt, or named.local"]);
  const script = [read("a.txt"), read("named.local"), read("other.local"), "See plan.local:1."];
  const { result } = (await t.ask(t.first, "Well?", options, ...script)).at(-1);
  assertMatch(t.server.text(-1), /1\| the plan[^]*see @plan[^]*1\| the named/);
  assertNotMatch(t.server.text(-1), /A=hidden|\| the other/);
  assertMatch(result.warnings.join("\n"), /Not attached.*\.env[^]*Not attached.*gone.txt/);
  assertEquals(result.references[0].status, "verified");
});

Deno.test("a line typed during one step of a plan goes to the later steps", async () => {
  await using t = setUp();
  const options = { plan: true, ...typing(["Use tabs."]) };
  await t.ask(t.first, "Well?", options, "1. Look\n2. Tell", "Looked.", "PASS", "Told.", "PASS");
  assertMatch(t.server.text(3), /Use tabs[^]*Looked/);
});
