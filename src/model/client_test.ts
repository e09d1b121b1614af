import {
  assert,
  assertEquals,
  assertMatch,
  assertRejects,
  assertStringIncludes,
} from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, delta, ModelServer, say, stream } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";
import { FILES } from "../../testing/turns.ts";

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

Deno.test("a key that the server echoes shows nowhere", async () => {
  using repo = new Repo(FILES);
  const api_key = "sk-dummy-123";
  await using server = new ModelServer([call(["grep", { pattern: api_key }]), `It is ${api_key}.`]);
  const turn = await talk(repo, server, { api_key })();
  assertEquals([turn.streamed, JSON.stringify(turn).includes(api_key)], ["It is [key].", false]);
});

Deno.test("in a small window, calls keep their results and the question stays", async () => {
  using repo = new Repo(FILES);
  let round = 0;
  const read = () => ["read_file", { path: "big.txt", start_line: ++round }];
  await using server = new ModelServer([(body) => body.tools ? call(read(), read()) : "done"]);
  const turn = await talk(repo, server, { context_tokens: 4096 })("the question");
  assertEquals([turn.answer, turn.tool_calls.length], ["done", 20]);
  for (const body of server.requests) {
    assertMatch(body.messages[1].content, /the question$/);
    assert(JSON.stringify(body).length < 3 * 4096);
  }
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
