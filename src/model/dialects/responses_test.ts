import { assert, assertEquals, assertMatch, assertRejects } from "@std/assert";
import { items, responseEvents, sse } from "../../../testing/api_streams.ts";
import { Repo } from "../../../testing/fixtures.ts";
import { readDamagedStreams } from "../../../testing/fuzz.ts";
import { ModelServer } from "../../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../../testing/run.ts";
import { turnsOf } from "../turns.ts";
import { responses } from "./responses.ts";

const { text, refusal, reasoning, call, error } = items;
const FILES = { "x.ts": "ex\n", "y.ts": "why\n", "AGENTS.md": "Be brief.\n" };
const SETTINGS = { model: "gpt-6-luna", providers: { custom: { api: "responses" } } };
const ROUND = [
  reasoning("rs_1"),
  text("Reading.", "commentary"),
  call("call_1", "read_file", { path: "x.ts" }),
  reasoning("rs_2"),
  call("call_2", "read_file", { path: "y.ts" }),
];
const SENT_BACK = [
  ROUND[0],
  { type: "message", role: "assistant", content: "Reading.", phase: "commentary" },
  { type: "function_call", call_id: "call_1", name: "read_file", arguments: '{"path":"x.ts"}' },
  ROUND[3],
  { type: "function_call", call_id: "call_2", name: "read_file", arguments: '{"path":"y.ts"}' },
];
const reply = (output, ending?) => sse(responseEvents(output, ending));
const incomplete = (reason) => ({ status: "incomplete", incomplete_details: { reason } });
const failed = (code, message) => reply([], { status: "failed", error: { code, message } });
const ANSWER = reply([text("See x.ts:1.")]);
const inputOf = (messages) =>
  responses.body({ turns: turnsOf(messages, true), tools: [], endpoint: {} }).input;

async function run(script, settings = {}, questions = ["unmatched"]) {
  using repo = new Repo(FILES);
  await using server = new ModelServer(script);
  const ask = talk(repo, server, { ...SETTINGS, ...settings });
  let turn;
  for (const question of questions) turn = await ask(question);
  return { ...turn, requests: server.requests, heard: server.heard };
}

Deno.test("parallel calls run, and their reasoning goes back in its place", async () => {
  const { requests, references, usage } = await run([reply(ROUND), ANSWER]);
  const { input } = requests[1];
  assertEquals(input.slice(2, -2), SENT_BACK);
  assertEquals(input.slice(-2).map(({ call_id }) => call_id), ["call_1", "call_2"]);
  assertEquals(references[0].status, "verified");
  assertEquals([usage.prompt_tokens, usage.cached_tokens, usage.total_tokens], [200, 140, 214]);
});

Deno.test("nothing is stored, and the effort is sent", async () => {
  const { requests: [body], heard } = await run([ANSWER], { reasoning_effort: "low" });
  assertEquals(heard.at(-1).path, "/v1/responses");
  assertEquals([body.store, body.reasoning], [false, { effort: "low" }]);
});

Deno.test("reasoning that is only an ID, or that nothing follows, is not sent back", async () => {
  const output = [{ type: "reasoning", id: "rs_0", summary: [] }, ROUND[2], reasoning("rs_9")];
  const { requests } = await run([reply(output), ANSWER]);
  assertEquals(requests[1].input.slice(2, -1), [SENT_BACK[2]]);
});

Deno.test("every turn marks the same system prompt and guide, within three marks", async () => {
  const { requests } = await run([reply([text("No.")])], {}, ["first", "second", "third"]);
  const prefixOf = ({ tools, input }) => [tools, input[0].content[0], input[1].content[0]];
  const [, system, guide] = prefixOf(requests[0]);
  assertMatch(guide.text, /Be brief/);
  assert(system.prompt_cache_breakpoint && guide.prompt_cache_breakpoint);
  assertEquals(prefixOf(requests[2]), prefixOf(requests[0]));
  assertEquals(JSON.stringify(requests[2]).match(/prompt_cache_breakpoint/g).length, 3);
});

Deno.test("an older model gets no marks, nor does a row that turns them off", async () => {
  const providers = { custom: { api: "responses", body: { prompt_cache_options: null } } };
  for (const settings of [{ model: "gpt-5.5" }, { providers }]) {
    assert(!JSON.stringify((await run([ANSWER], settings)).requests).includes("prompt_cache"));
  }
});

Deno.test("reasoning goes back after --resume", async () => {
  using repo = new Repo({ ...FILES, "../settings.yaml": JSON.stringify(SETTINGS) });
  await using server = new ModelServer([reply(ROUND), ANSWER]);
  const flags = ["--config", "../settings.yaml", "--base-url", server.url, "--json"];
  const { session } = (await ibid(repo, ["ask", "first", ...flags], { allow: ALL })).json;
  await ibid(repo, ["ask", "second", ...flags, `--resume=${session}`], { allow: ALL });
  assertEquals(server.requests[2].input.slice(2, 7), SENT_BACK);
});

Deno.test("an image is part of its result", () => {
  const images = [{ type: "image/png", base64: "AAAA" }];
  const [{ output }] = inputOf([{ role: "tool", content: "a.png", answers: { id: "a" }, images }]);
  assertEquals(output, [
    { type: "input_text", text: "a.png" },
    { type: "input_image", image_url: "data:image/png;base64,AAAA", detail: "auto" },
  ]);
});

Deno.test("another provider's long IDs and blank texts are made acceptable", () => {
  const id = "x".repeat(65);
  const history = [
    { role: "assistant", content: "", calls: [{ id, name: "list", arguments: "" }] },
    { role: "tool", content: "done", answers: { id } },
  ];
  assertEquals(inputOf([{ role: "user", content: "Why?" }, ...history]).slice(1), [
    { type: "function_call", call_id: "ibid_0", name: "list", arguments: "{}" },
    { type: "function_call_output", call_id: "ibid_0", output: "done" },
  ]);
});

Deno.test("the text protocol works", async () => {
  const script = [reply([text('tool: read_file({"path": "x.ts"})')]), ANSWER];
  const { requests, references } = await run(script, { protocol: "text" });
  assertEquals([requests[1].tools, references[0].status], [undefined, "verified"]);
});

Deno.test("a call that the output limit cut is not run", async () => {
  const script = [reply([ROUND[2]], incomplete("max_output_tokens")), ANSWER];
  const { tool_calls, warnings } = await run(script);
  assert(tool_calls[0].error);
  assertMatch(warnings[0], /output limit/);
});

Deno.test("any other reason for an incomplete reply is named", async () => {
  const { warnings, is_complete } = await run([reply([text("Half")], incomplete("steered"))]);
  assertMatch(warnings[0], /steered/);
  assertEquals(is_complete, false);
});

for (
  const [name, response, message] of [
    ["a refusal", reply([refusal("No.")]), "content filter"],
    ["a filtered reply", reply([text("Half")], incomplete("content_filter")), "content filter"],
    ["an overflow", failed("context_length_exceeded", "Too much."), "context size"],
  ]
) {
  Deno.test(`${name} is a failure`, async () => {
    await assertRejects(() => run([response]), Error, message);
  });
}

Deno.test("a stream that fails or breaks off is tried again", async () => {
  const half = responseEvents([text("Half")]).slice(0, -1);
  const script = [sse([...half, error("server_error", "Try later.")]), sse(half), ANSWER];
  const { notices, answer } = await run(script);
  assertMatch(notices, /Try later[^]*cut off/);
  assertEquals(answer, "See x.ts:1.");
});

Deno.test("fuzz: a damaged stream gives a reply or a server's error", async () => {
  await readDamagedStreams(responses, "custom");
});

Deno.test("a model that does not reason is not asked for its reasoning", () => {
  const includeFor = (model) =>
    responses.body({ turns: [], tools: [], endpoint: { model } }).include;
  assertEquals(["gpt-4o-mini", "o3"].map(includeFor), [null, ["reasoning.encrypted_content"]]);
});
