import {
  assert,
  assertEquals,
  assertMatch,
  assertRejects,
  assertStringIncludes,
} from "@std/assert";
import { numberedLines, Repo } from "../testing/fixtures.ts";
import { call, delta, hang, ModelServer, refusal, say, stream } from "../testing/model_server.ts";
import { talk } from "../testing/run.ts";

const FILES = { "x.ts": "ex\n", "y.ts": "why\n", "big.txt": numberedLines(200, "x".repeat(50)) };
const NOW = { "retry-after-ms": "1" };
const READ_X = ["read_file", { path: "x.ts" }];
const piece = (fields) => delta({ tool_calls: [fields] });
const results = (body) => body.messages.filter(({ role }) => role === "tool");

Deno.test("pieces of parallel calls land on their own call, however they are labelled", async () => {
  const open = (fields) => piece({ ...fields, function: { name: "read_file", arguments: "" } });
  const more = (fields, json) => piece({ ...fields, function: { arguments: json } });
  const [x, y] = ["x", "y"].map((name) => `{"path":"${name}.ts"}`);
  const interleaved = x.match(/.{1,3}/g).flatMap((part, at) => [
    more({ index: 0, id: "" }, part),
    more({ index: 1 }, y.substr(3 * at, 3)),
  ]);
  const whole = (json) => piece({ function: { name: "read_file", arguments: json } });
  const streams = [
    [open({ index: 0, id: "a" }), open({ index: 1, id: "b" }), ...interleaved],
    [
      open({ index: 0, id: "a" }),
      more({ index: 0 }, x),
      open({ index: 0, id: "b" }),
      more({ index: 0 }, y),
    ],
    [open({ id: "a" }), open({ id: "b" }), more({ id: "a" }, x), more({ id: "b" }, y)],
    [whole(x), whole(y)],
    [open({ index: 0 }), more({ index: 0 }, x), open({ index: 0 }), more({ index: 0 }, y)],
  ];
  using repo = new Repo(FILES);
  for (const pieces of streams) {
    await using server = new ModelServer([[...pieces, delta({}, "stop")], "done"]);
    await talk(repo, server)();
    const [first, second] = results(server.requests[1]);
    assertEquals([first.content, second.content], ["x.ts:1\n1| ex", "y.ts:1\n1| why"]);
    assert(first.tool_call_id && first.tool_call_id !== second.tool_call_id);
  }
});

Deno.test("reasoning and signatures go back as they came, and are never the answer", async () => {
  using repo = new Repo(FILES);
  const extra_content = { google: { thought_signature: "sig" } };
  const detail = (text) => ({ type: "reasoning.text", index: 0, text });
  await using server = new ModelServer([
    [
      delta({ reasoning_content: "r", reasoning: "r", reasoning_details: [detail("a")] }),
      delta({ reasoning_content: "1", reasoning_details: [detail("b")] }),
      ...call(READ_X),
      piece({ index: 0, extra_content }),
    ],
    "<think>tool: list_files({})\nhmm</think>one",
    "two",
  ]);
  const ask = talk(repo, server, { provider: "deepseek", api_key: "dummy" });
  const turn = await ask();
  assertEquals([turn.answer, turn.streamed, turn.tool_calls.length], ["one", "one", 1]);
  await ask();
  const [calling, answering] = server.requests[2].messages.filter((m) => m.role === "assistant");
  assertEquals([calling.reasoning_content, answering.reasoning_content], ["r1", ""]);
  assertEquals(calling.reasoning_details, [detail("ab")]);
  assertEquals(calling.tool_calls[0].extra_content, extra_content);
});

Deno.test("a cut or malformed stream, or an error inside a 200, is tried again", async () => {
  using repo = new Repo(FILES);
  const start = delta({ content: "The cause is" });
  const broken = [
    [start],
    [delta({ content: "" })],
    [start, delta({}, "abort")],
    [start, { object: "error" }, "[DONE]"],
    [start, { error: "busy" }],
    [delta({ tool_calls: [null] })],
  ];
  await Promise.all(broken.map(async (pieces) => {
    await using server = new ModelServer([stream(pieces), "whole"]);
    assertEquals((await talk(repo, server)()).answer, "whole");
  }));
  await using server = new ModelServer([stream([start])]);
  await assertRejects(() => talk(repo, server)(), Error, "cut off");
  assertEquals(server.requests.length, 4);
});

Deno.test("a call cut by the output limit is not run, and the history stays valid", async () => {
  using repo = new Repo(FILES);
  const cut = [
    piece({ index: 0, id: "a", function: { name: "grep", arguments: '{"pattern":"hal' } }),
  ];
  await using server = new ModelServer([[...cut, delta({}, "length")], "ok"]);
  await talk(repo, server)();
  const [assistant, result] = server.requests[1].messages.slice(-2);
  assertEquals(assistant.tool_calls[0].function.arguments, "{}");
  assertStringIncludes(result.content, "smaller step");
});

Deno.test("a spent quota, a wrong key or a long wait stops at once, with the message", async () => {
  using repo = new Repo(FILES);
  const cases = [
    [refusal(429, "insufficient_quota", NOW), "insufficient_quota"],
    [refusal(429, "slow down", { "retry-after": "86400" }), "wait of 86400 s"],
    [refusal(401, "bad key sk-dummy-123"), "bad key [key]"],
    [Response.json({ error: { code: 401, message: "in a 200" } }), "in a 200"],
    [refusal(402, "no credit"), "no credit"],
    [refusal(500, "boom", { "x-should-retry": "false" }), "boom"],
    [Response.json([{ error: { message: "in an array" } }], { status: 400 }), "400: in an array"],
    [Response.redirect("http://127.0.0.1:9/", 307), "307"],
  ];
  for (const [response, cause] of cases) {
    await using server = new ModelServer([response]);
    await assertRejects(() => talk(repo, server, { api_key: "sk-dummy-123" })(), Error, cause);
    assertEquals(server.requests.length, 1);
  }
});

Deno.test("passing errors are retried a few times, and silence times out", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([
    refusal(429, "rate limit", NOW),
    "ok",
    refusal(503, "down", NOW),
  ]);
  assertEquals((await talk(repo, server)()).answer, "ok");
  await assertRejects(() => talk(repo, server)(), Error, "503: down");
  assertEquals(server.requests.length, 2 + 4);
  await using silent = new ModelServer([() => hang()]);
  await assertRejects(() => talk(repo, silent, { timeout_seconds: 0.2 })(), Error, "was silent");
});

Deno.test("a key that the server echoes shows nowhere", async () => {
  using repo = new Repo(FILES);
  const api_key = "sk-dummy-123";
  await using server = new ModelServer([call(["grep", { pattern: api_key }]), `It is ${api_key}.`]);
  const turn = await talk(repo, server, { api_key })();
  assertEquals([turn.streamed, JSON.stringify(turn).includes(api_key)], ["It is [key].", false]);
});

Deno.test("only what the user set is sent, and refused fields are given up", async () => {
  using repo = new Repo(FILES);
  const effort = "Function tools with reasoning_effort are not supported for m";
  const strict = (body) => {
    if (body.stream_options) return refusal(400, "unknown field stream_options");
    return body.tools ? refusal(400, effort) : "ok";
  };
  await using server = new ModelServer([strict]);
  const providers = { custom: { context_tokens: 9000, body: { top_k: 3 } } };
  assertEquals((await talk(repo, server, { providers })()).answer, "ok");
  assertEquals(server.requests.map((body) => body.reasoning_effort), [
    undefined,
    undefined,
    "none",
    undefined,
  ]);
  assertEquals(Object.keys(server.requests[3]), ["model", "stream", "messages", "top_k"]);
});

Deno.test("every known wording of 'no tools' leads to the text protocol", async () => {
  using repo = new Repo(FILES);
  const refusals = [
    refusal(500, "tools param requires --jinja flag"),
    refusal(500, "Unsupported param: tools"),
    Response.json({ message: '"auto" tool choice requires --enable-auto-tool-choice' }, {
      status: 400,
    }),
    refusal(404, "No endpoints found that support tool use"),
    refusal(400, "The tool call is not supported."),
  ];
  for (const response of refusals) {
    await using server = new ModelServer([response, "ok"]);
    assertStringIncludes((await talk(repo, server)()).notices, "text protocol");
  }
});

Deno.test("in a small window, calls keep their results and the question stays", async () => {
  using repo = new Repo(FILES);
  let round = 0;
  const read = () => ["read_file", { path: "big.txt", start_line: ++round }];
  await using server = new ModelServer([(body) => body.tools ? call(read(), read()) : "done"]);
  const turn = await talk(repo, server, { context_tokens: 4096 })("the question");
  assertEquals([turn.answer, turn.tool_calls.length], ["done", 20]);
  for (const body of server.requests) {
    assertEquals([body.messages[0].role, body.messages[1].content], ["system", "the question"]);
    assert(JSON.stringify(body).length < 3 * 4096);
  }
});

Deno.test("after 'too long' it sends less, a bounded number of times", async () => {
  using repo = new Repo(FILES);
  const wordings = [
    "context_length_exceeded",
    "exceeds the available context size",
    "Prompt too long",
  ];
  for (const wording of wordings) {
    const limited = (body) => JSON.stringify(body).length > 6000 ? refusal(400, wording) : "fits";
    await using server = new ModelServer([call(["read_file", { path: "big.txt" }]), limited]);
    assertEquals((await talk(repo, server)()).answer, "fits");
    assertMatch(results(server.requests.at(-1))[0].content, /^big.txt:1[^]*Cut to fit/);
  }
  await using server = new ModelServer([refusal(400, wordings[0])]);
  await assertRejects(() => talk(repo, server)(), Error, "Raise the server's context size");
});

Deno.test("a server that counts too few tokens is said to have cut the prompt", async () => {
  using repo = new Repo(FILES);
  const usage = { prompt_tokens: 300, completion_tokens: 1 };
  await using server = new ModelServer([
    call(["read_file", { path: "big.txt" }]),
    stream([...say("ok"), { choices: [], usage }]),
  ]);
  assertMatch((await talk(repo, server)()).notices, /cut the prompt.*Raise its context/);
});

Deno.test("an interrupt cancels both calls, and the conversation goes on", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(READ_X, READ_X), "later"]);
  const ask = talk(repo, server);
  const stop = new AbortController();
  const onEvent = ({ type }) => type === "tool_start" && stop.abort();
  await assertRejects(() => ask("first", { signal: stop.signal, onEvent }));
  assertEquals((await ask("second")).answer, "later");
  assertEquals(results(server.requests[1]).map((m) => /cancelled/.test(m.content)), [true, true]);
});
