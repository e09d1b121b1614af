import { assert, assertEquals, assertMatch, assertRejects } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, hang, ModelServer, refusal } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";
import { tasksIn } from "./tasks.ts";

const FILES = { "w.txt": "1\n", "x.txt": "2\n", "y.txt": "3\n", "z.txt": "4\n" };
const workers = (count) => ({ workers: count });
const last = (body) => body.messages.at(-1).content;
const partOf = (body) => body.messages[1]?.content.match(/with citations: (\w+)$/)?.[1];
const reader = (body) => {
  const path = `${partOf(body)}.txt`;
  return body.messages.at(-1).role === "tool" ? `${path}:1` : call(["read_file", { path }]);
};

Deno.test("each step of a plan is judged by its tool results, with one retry", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["Plan:\n1. x\n2. gone", (body) => {
    if (last(body).includes("Reply PASS")) {
      return last(body).includes("1| 2") ? "PASS" : "FAIL: no file";
    }
    if (!partOf(body)) return "All went well: x.txt:1";
    return partOf(body) === "gone" && body.messages.at(-1).role === "tool"
      ? "Did it."
      : reader(body);
  }]);
  const turn = await talk(repo, server)("unmatched", { plan: true });
  assertEquals(turn.tasks.map(({ status }) => status), ["done", "failed"]);
  assertEquals(turn.tool_calls.map((one) => one.arguments.path), ["x.txt", "gone.txt", "gone.txt"]);
  assertEquals(turn.answer, "All went well: x.txt:1\n\nThese steps failed:\n- gone");
  assertEquals([turn.references[0].status, turn.streamed], ["verified", "All went well: x.txt:1"]);
  assertMatch(server.text(-1), /2\. gone \(failed\)\nDid it.\nThe judge said: FAIL: no file/);
});

Deno.test("a reply that is no list falls back to the plain loop", async () => {
  using repo = new Repo(FILES);
  for (const options of [{ plan: true }, workers(2)]) {
    await using server = new ModelServer(["It is [1] of a kind.", "plain"]);
    const turn = await talk(repo, server)("unmatched", options);
    assertEquals([turn.answer, turn.steps, turn.tasks], ["plain", 2, undefined]);
  }
});

Deno.test("workers run N at once, apart, and one that fails loses no other's work", async () => {
  using repo = new Repo(FILES);
  const pair = Promise.withResolvers();
  let [open, most] = [0, 0];
  await using server = new ModelServer(['["w", "x", "y"]', async (body) => {
    if (!partOf(body)) return "w.txt:1 x.txt:1 z.txt:1";
    most = Math.max(most, ++open);
    if (open === 2) pair.resolve();
    await pair.promise;
    open--;
    return partOf(body) === "y" ? refusal(400, "no") : reader(body);
  }]);
  const turn = await talk(repo, server)("unmatched", workers(2));
  assertEquals([most, turn.references.map(({ status }) => status)], [2, [
    "verified",
    "verified",
    "unread",
  ]]);
  assertMatch(turn.answer, /failed:\n- y$/);
  const ofX = server.requests.filter((body) => partOf(body) === "x");
  assert(!/w\.txt|propose_patch/.test(JSON.stringify(ofX)));
});

Deno.test("workers share a bound on steps, and an interrupt stops them all", async () => {
  using repo = new Repo(FILES);
  let turn = 0;
  const busy = (body) => body.tools ? call(["grep", { pattern: `${turn++}` }]) : "enough";
  await using server = new ModelServer(["1. w\n2. x\n3. y\n4. z", busy]);
  assertEquals(
    (await talk(repo, server, { max_steps: 4 })("unmatched", workers(4))).tool_calls.length,
    4 * 2 + 2,
  );

  const [stop, closed] = [new AbortController(), Promise.withResolvers()];
  let open = 0;
  const wait = () => {
    if (++open === 2) setTimeout(() => stop.abort(), 20);
    return hang(() => --open === 0 && closed.resolve());
  };
  await using slow = new ModelServer(["- w\n- x\n- y", wait]);
  await assertRejects(() => talk(repo, slow)("unmatched", { ...workers(2), signal: stop.signal }));
  await closed.promise;
  assertEquals(slow.requests.length, 3);
});

Deno.test("lists are read as models write them", () => {
  const replies = [
    "1. a\n  2. b",
    "**1. a**\n**2.** b",
    "### Step 1: a\n- how\n### Step 2: b",
    '```json\n{"steps": ["a", "b"]}\n```',
  ];
  for (const reply of replies) {
    assertEquals(tasksIn(reply, 9).map(({ title }) => title), ["a", "b"]);
  }
  assertEquals(tasksIn('It reads config["DEBUG"]', 9), []);
});

Deno.test("if the joining fails, the reports are the answer", async () => {
  using repo = new Repo(FILES);
  const report = (body) => last(body).startsWith("x.txt") ? "x.txt:1: a two" : reader(body);
  await using server = new ModelServer([
    "1. x",
    (body) => partOf(body) ? report(body) : refusal(400, "no"),
  ]);
  const turn = await talk(repo, server)("unmatched", workers(2));
  assertEquals([turn.answer, turn.references[0].status], ["x\nx.txt:1: a two", "verified"]);
});
