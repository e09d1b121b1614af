import { assert, assertEquals, assertMatch, assertRejects } from "@std/assert";
import { connect } from "../../../agent.ts";
import { blocks, messageEvents, sse } from "../../../testing/api_streams.ts";
import { Repo } from "../../../testing/fixtures.ts";
import { readDamagedStreams } from "../../../testing/fuzz.ts";
import { ModelServer } from "../../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../../testing/run.ts";
import { turnsOf } from "../turns.ts";
import { anthropic } from "./anthropic.ts";

const { text, thinking, redacted, call, error } = blocks;
const FILES = { "x.ts": "ex\n", "y.ts": "why\n", "AGENTS.md": "Be brief.\n" };
const SETTINGS = {
  model: "m",
  api_key: "sk-12345678",
  providers: { custom: { api: "anthropic" } },
};
const ROUND = [
  thinking("first"),
  text("Reading."),
  call("toolu_1", "read_file", { path: "x.ts" }),
  redacted,
  call("toolu_2", "read_file", { path: "y.ts" }),
];
const reply = (content, ending?) => sse(messageEvents(content, ending));
const ANSWER = reply([text("See x.ts:1.")]);
const bodyOf = (messages) =>
  anthropic.body({ turns: turnsOf(messages, true), tools: [], endpoint: {} });

async function run(script, settings = {}, questions = ["unmatched"]) {
  using repo = new Repo(FILES);
  await using server = new ModelServer(script);
  const ask = talk(repo, server, { ...SETTINGS, ...settings });
  let turn;
  for (const question of questions) turn = await ask(question);
  return { ...turn, requests: server.requests, heard: server.heard };
}

Deno.test("parallel calls run, and their reply goes back as it came", async () => {
  const { requests, references, usage } = await run([reply(ROUND, "tool_use"), ANSWER]);
  const [, said, results] = requests[1].messages;
  assertEquals(said, { role: "assistant", content: ROUND });
  assertEquals(results.content.map(({ tool_use_id }) => tool_use_id), ["toolu_1", "toolu_2"]);
  assertEquals(references[0].status, "verified");
  assertEquals([usage.prompt_tokens, usage.cached_tokens, usage.total_tokens], [200, 140, 214]);
});

Deno.test("thinking is named only once it is in use, and may then be dropped", async () => {
  const { requests } = await run([reply(ROUND, "tool_use"), ANSWER]);
  assertEquals(requests[0].thinking, undefined);
  assertEquals(requests[1].thinking.block_binding, { prefix_mismatch_behavior: "drop_block" });
});

Deno.test("the key and the version go in Anthropic's headers", async () => {
  const { path, headers } = (await run([ANSWER])).heard.at(-1);
  assertEquals(path, "/v1/messages");
  assertEquals(["x-api-key", "anthropic-version", "authorization"].map((one) => headers.get(one)), [
    "sk-12345678",
    "2023-06-01",
    null,
  ]);
});

Deno.test("the effort is sent, and a row's body overrides the output limit", async () => {
  const providers = { custom: { api: "anthropic", body: { max_tokens: 99 } } };
  const [high] = (await run([ANSWER], { reasoning_effort: "high", providers })).requests;
  assertEquals([high.output_config, high.max_tokens], [{ effort: "high" }, 99]);
});

Deno.test("no effort turns thinking off, or down where a model cannot stop", async () => {
  const sentTo = async (model) => {
    const [body] = (await run([ANSWER], { model, reasoning_effort: "none" })).requests;
    return [body.thinking.type, body.output_config?.effort];
  };
  for (const model of ["claude-haiku-5-5", "claude-sonnet-5", "claude-opus-4-5-20251101"]) {
    assertEquals(await sentTo(model), ["disabled", undefined], model);
  }
  for (const model of ["claude-sonnet-5-5", "claude-opus-5-5", "claude-fable-5-1"]) {
    assertEquals(await sentTo(model), ["adaptive", "low"], model);
  }
});

Deno.test("a note before a call is the reply's text, and reasoning never is", async () => {
  const content = [thinking(""), thinking("The limit is wrong."), ROUND[2]];
  await using server = new ModelServer([reply(content, "tool_use")]);
  const replyOf = async (model) => {
    const client = connect({ ...SETTINGS, base_url: server.url, model });
    const events = client.reply({ messages: [{ role: "user", content: "Fix it." }], tools: [] });
    let next = await events.next();
    while (!next.done) next = await events.next();
    return next.value;
  };
  const noted = await replyOf("claude-sonnet-5-5");
  assertEquals([noted.text, noted.content], ["The limit is wrong.", ""]);
  assertEquals(server.requests[0].thinking.display, "updates");
  assertMatch(server.heard[0].headers.get("anthropic-beta"), /thinking-display-updates/);
  assertEquals((await replyOf("claude-sonnet-4-6")).text, "");
});

Deno.test("a failed call's result is marked as an error", async () => {
  const calls = [ROUND[2], call("toolu_2", "read_file", { path: "absent.ts" })];
  const { requests } = await run([reply(calls, "tool_use"), ANSWER]);
  const results = requests[1].messages.at(-1).content;
  assertEquals(results.map(({ is_error }) => is_error), [undefined, true]);
});

Deno.test("a refusal gives its category and its explanation", async () => {
  const events = messageEvents([], "refusal");
  events.at(-2).delta.stop_details = { category: "cyber", explanation: "It is malware." };
  await assertRejects(() => run([sse(events)]), Error, "cyber: It is malware.");
});

Deno.test("every turn marks the same system prompt and guide, within four marks", async () => {
  const { requests } = await run([reply([text("No.")])], {}, ["first", "second", "third"]);
  const prefixOf = ({ tools, system, messages }) => [tools, system, messages[0].content[0]];
  const [, system, guide] = prefixOf(requests[0]);
  assertMatch(guide.text, /Be brief/);
  assert(system[0].cache_control && guide.cache_control);
  assertEquals(prefixOf(requests[2]), prefixOf(requests[0]));
  assertEquals(JSON.stringify(requests[2]).match(/cache_control/g).length, 4);
});

Deno.test("thinking goes back after --resume", async () => {
  using repo = new Repo({ ...FILES, "../settings.yaml": JSON.stringify(SETTINGS) });
  await using server = new ModelServer([reply(ROUND, "tool_use"), ANSWER]);
  const flags = ["--config", "../settings.yaml", "--base-url", server.url, "--json"];
  const { session } = (await ibid(repo, ["ask", "first", ...flags], { allow: ALL })).json;
  await ibid(repo, ["ask", "second", ...flags, `--resume=${session}`], { allow: ALL });
  assertEquals(server.requests[2].messages[1].content, ROUND);
});

Deno.test("an image is part of its result", () => {
  const images = [{ type: "image/png", base64: "AAAA" }];
  const { messages } = bodyOf([{ role: "tool", content: "", answers: { id: "a" }, images }]);
  assertEquals(messages[0].content[0].content, [
    { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } },
  ]);
});

Deno.test("another provider's IDs, names and blank texts are made acceptable", () => {
  const round = (id) => [
    { role: "assistant", content: "\n", calls: [{ id, name: "a.b", arguments: "{" }] },
    { role: "tool", content: "done", answers: { id } },
  ];
  const history = ["functions.read:0", "call_0", "call_0"].flatMap(round);
  const { messages } = bodyOf([{ role: "user", content: "Why?" }, ...history]);
  assertEquals(
    messages.slice(1).flatMap(({ content }) => content),
    ["ibid_0", "call_0", "ibid_2"].flatMap((id) => [
      call(id, "a_b", {}),
      { type: "tool_result", tool_use_id: id, content: [text("done")] },
    ]),
  );
});

Deno.test("the text protocol works", async () => {
  const script = [reply([text('tool: read_file({"path": "x.ts"})')]), ANSWER];
  const { requests, references } = await run(script, { protocol: "text" });
  assertEquals([requests[1].tools, references[0].status], [undefined, "verified"]);
});

Deno.test("a call that the output limit cut is not run", async () => {
  const { tool_calls, warnings } = await run([reply([ROUND[2]], "max_tokens"), ANSWER]);
  assert(tool_calls[0].error);
  assertMatch(warnings[0], /output limit/);
});

for (
  const [ending, message] of [
    ["refusal", "content filter"],
    ["model_context_window_exceeded", "context size"],
  ]
) {
  Deno.test(`a reply that ends with ${ending} is a failure`, async () => {
    await assertRejects(() => run([reply([text("Half")], ending)]), Error, message);
  });
}

Deno.test("a stream that fails or breaks off is tried again", async () => {
  const half = messageEvents([text("Half")]).slice(0, -2);
  const script = [sse([...half, error("overloaded_error", "Overloaded")]), sse(half), ANSWER];
  const { notices, answer } = await run(script);
  assertMatch(notices, /Overloaded[^]*cut off/);
  assertEquals(answer, "See x.ts:1.");
});

Deno.test("every page of models is listed, and an endless list is an error", async () => {
  const pages = {
    "/models": { data: [{ id: "a" }], has_more: true, last_id: "a" },
    "/models?after_id=a": { data: [{ id: "b" }], has_more: false },
  };
  assertEquals((await anthropic.models((path) => pages[path])).map(({ name }) => name), ["a", "b"]);
  await assertRejects(() => anthropic.models(() => pages["/models"]), Error, "no end");
});

Deno.test("fuzz: a damaged stream gives a reply or a server's error", async () => {
  await readDamagedStreams(anthropic, "custom");
});
