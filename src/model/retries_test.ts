import {
  assert,
  assertEquals,
  assertMatch,
  assertRejects,
  assertStringIncludes,
} from "@std/assert";
import { connect } from "../../agent.ts";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, delta, hang, ModelServer, refusal, stream } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";
import { endless, FILES, turnWith, warningsOf } from "../../testing/turns.ts";
import { UNCITED } from "../citations/references.ts";
import { diagnose, retryDelay } from "./retries.ts";

const NOW = { "retry-after-ms": "1" };

const results = (body) => body.messages.filter(({ role }) => role === "tool");

const errorFor = (status, error) =>
  diagnose(JSON.stringify({ error }), new Response("", { status }));

const READ_BIG = call(["read_file", { path: "big.txt" }]);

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

Deno.test("an effort that the user chose outlasts a refusal of tools", async () => {
  const refused = refusal(400, "Function tools with reasoning_effort are not supported");
  const { server, notices } = await turnWith([refused, "ok"], { reasoning_effort: "high" });
  assertEquals(server.requests.map((body) => body.reasoning_effort), ["high", "high"]);
  assertMatch(notices, /text protocol/);
});

Deno.test("a wait is shown", async () => {
  const { notices } = await turnWith([refusal(429, "busy", { "retry-after-ms": "1" }), "ok"]);
  assertMatch(notices, /^Trying again in 1 s\. .*busy/);
});

Deno.test("a request that is too large, a throttle and a spent quota are told apart", () => {
  const cases = [
    [429, "Request too large on tokens per min (TPM)", "rate_limit_exceeded", "too_long"],
    [429, "Rate limit reached on tokens per min (TPM)", "rate_limit_exceeded", "throttled"],
    [429, "Allocated quota exceeded, please increase", "insufficient_quota", "throttled"],
    [429, "Free allocated quota exceeded.", "insufficient_quota", "final"],
    [429, "You exceeded your current quota", "insufficient_quota", "final"],
    [429, "Rate limit exceeded: free-models-per-day", "", "final"],
    [429, "Slow down", "", "throttled"],
    [400, "This model's maximum prompt length is 131072", "", "too_long"],
    [400, "input length and `max_tokens` exceed context limit: 9 + 9 > 8", "", "too_long"],
    [400, "Please reduce the length of the messages", "", "too_long"],
    [400, "prompt token count of 9 exceeds the limit of 8", "", "too_long"],
  ];
  for (const [status, message, code, kind] of cases) {
    assertEquals(errorFor(status, { message, code }).kind, kind, message);
  }
});

Deno.test("an error inside a 200 is not tried again if its code blames the request", () => {
  const causeOf = (code) => errorFor(200, { code, message: "No." }).kind;
  for (const code of ["invalid_prompt", "bio_policy", "image_parse_error", "image_too_large"]) {
    assertEquals(causeOf(code), "rejected", code);
  }
  assertEquals(errorFor(200, { type: "invalid_request_error" }).kind, "rejected");
  assertEquals(["server_error", "rate_limit_exceeded"].map(causeOf), ["retryable", "throttled"]);
});

Deno.test("the waits for a throttle outlast its minute, and then end", () => {
  const [a, b, c, last] = [0, 1, 2, 3].map((tries) => retryDelay(errorFor(429, "busy"), tries));
  assertEquals([a + b + c > 60_000, last], [true, undefined]);
});

Deno.test("OpenRouter's error shows its cause", () => {
  const error = { message: "Provider returned error", metadata: { raw: "bad schema" } };
  assertMatch(errorFor(400, error).message, /returned error: bad schema/);
});

Deno.test("a malformed event ends the reply at once, and it is tried again", async () => {
  const good = `data: ${JSON.stringify(delta({ content: "x" }))}\n\n`;
  const turn = await turnWith([() => endless("data: {broken\n\n", good), "whole"]);
  assertEquals(turn.answer, "whole");
  assertMatch(turn.notices, /not JSON/);
  assertEquals(turn.warnings, [UNCITED]);
});

Deno.test("a request that the server finds too long gives a warning", async () => {
  const { warnings } = await turnWith([READ_BIG, refusal(400, "Prompt too long"), "ok"]);
  assertMatch(warnings.join("\n"), /too long for the model/);
});

Deno.test("each question whose images are dropped gives a warning", async () => {
  await using server = new ModelServer([refusal(400, "no image input"), "ok"]);
  const model = connect({ base_url: server.url });
  const images = [{ type: "image/png", base64: "AAAA" }];
  for (const content of ["first", "second"]) {
    const warnings = await warningsOf(model, [{ role: "user", content, images, pinned: true }]);
    assert(warnings.includes("no images"), content);
  }
});

Deno.test("auto falls back to text when tools are refused, and native does not", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([
    (body) => body.tools ? refusal(400, "m does not support tools") : "ok",
  ]);
  const ask = talk(repo, server);
  assertEquals([(await ask()).answer, (await ask()).answer], ["ok", "ok"]);
  assertEquals(server.requests.map((body) => "tools" in body), [true, false, false]);
  await assertRejects(() => talk(repo, server, { protocol: "native" })(), Error, "--protocol text");
});

Deno.test("a warning comes at once, and does not wait for the model's next word", async () => {
  using repo = new Repo({ "big.txt": numberedLines(300, "kiwi ".repeat(9)) });
  await using server = new ModelServer([refusal(400, "context length exceeded"), () => hang()]);
  const stop = new AbortController();
  const onEvent = (event) => event.message?.includes("Sending less") && stop.abort();
  await assertRejects(
    () => talk(repo, server)("kiwi", { onEvent, signal: stop.signal }),
    Error,
    "abort",
  );
});
