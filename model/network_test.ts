import { assert, assertEquals, assertMatch, assertRejects, assertThrows } from "@std/assert";
import { connect } from "../agent.ts";
import { applyLayer, DEFAULTS } from "../config.ts";
import { diagnose, retryDelay } from "../extras/recovery/diagnose.ts";
import { Repo } from "../testing/fixtures.ts";
import { call, delta, ModelServer, refusal } from "../testing/model_server.ts";
import { ibid, talk } from "../testing/run.ts";
import { checkSettings } from "../workspace/settings.ts";
import { ModelClient } from "./client.ts";
import { endpointOf, hideKey } from "./endpoint.ts";
import { Refusal, request } from "./http.ts";

const TOKEN = "dummy-token-123";
const headers = { "x-token": `Bearer ${TOKEN}` };
const layered = (...layers) => layers.reduce(applyLayer, DEFAULTS);
const errorFor = (status, error) =>
  diagnose(new Refusal(JSON.stringify({ error }), new Response("", { status })));

async function turnWith(script, settings) {
  using repo = new Repo({ "x.ts": "ex\n" });
  await using server = new ModelServer(script);
  return { ...await talk(repo, server, settings)(), server };
}

function listen(handler) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, handler);
  return Object.assign(server, { url: `http://127.0.0.1:${server.addr.port}/v1` });
}

function llama(meta) {
  return listen(({ url }) =>
    Response.json(
      new URL(url).pathname === "/props"
        ? { default_generation_settings: { n_ctx: 6000 } }
        : { data: [{ id: "m.gguf", meta }] },
    )
  );
}

Deno.test("a maker's own API is used at its own address alone, unless the user names one", () => {
  const apiOf = (settings) => endpointOf(layered({ provider: "openai", ...settings })).api;
  const base_url = "http://h/v1";
  assertEquals(apiOf({}), "responses");
  assertEquals(apiOf({ provider: "anthropic" }), "anthropic");
  assertEquals(apiOf({ base_url: "https://api.openai.com/v1/" }), "responses");
  assertEquals(apiOf({ base_url }), undefined);
  assertEquals(apiOf({ providers: { openai: { base_url } } }), undefined);
  assertEquals(apiOf({ providers: { openai: { api: "openai" } } }), "openai");
  assertEquals(apiOf({ base_url, providers: { openai: { api: "responses" } } }), "responses");
});

Deno.test("headers are sent, and their values show nowhere", async () => {
  const { server, ...turn } = await turnWith([`It is ${TOKEN}.`], { headers });
  assertEquals(server.heard.at(-1).headers.get("x-token"), headers["x-token"]);
  assertEquals([turn.streamed, JSON.stringify(turn).includes(TOKEN)], ["It is [key].", false]);
  await assertRejects(() => turnWith([refusal(401, `bad ${TOKEN}`)], { headers }), Error, "[key]");
});

Deno.test("headers go only to the address that they were set for", () => {
  const [mine, other] = ["http://mine/v1", "http://other/v1"];
  const top = { provider: "custom", base_url: mine, headers };
  const row = { provider: "row", providers: { row: { base_url: mine, headers } } };
  const sent = (settings, named) =>
    new ModelClient(endpointOf({ ...settings, ...named }), settings, []).endpoint.headers;
  for (const layer of [top, row]) {
    assertEquals(sent(layered(layer)), headers);
    for (const change of [{ base_url: other }, { provider: "vllm", base_url: null }]) {
      assertEquals(sent(layered(layer, change)), {});
      assertEquals(sent(layered(layer), change), {});
    }
  }
});

Deno.test("a header that cannot be sent is refused, without its value", () => {
  for (const wrong of [{ "a b": TOKEN }, { a: `${TOKEN}\nb` }]) {
    const { message } = assertThrows(() => checkSettings({ headers: wrong }, "x"), Error, "ASCII");
    assert(!message.includes(TOKEN));
  }
});

Deno.test("an Azure URL keeps its api-version, and takes the key as api-key", async () => {
  await using server = listen(({ url, headers }) =>
    Response.json([url, headers.get("api-key"), headers.get("authorization")])
  );
  const base_url = `${server.url}/deployments/d/chat/completions?api-version=2024-10-21`;
  const endpoint = endpointOf(layered({ base_url, api_key: "k" }));
  const [heard] = await Array.fromAsync(request(endpoint, "/chat/completions", {}));
  assertEquals(heard, [base_url, "k", null]);
});

Deno.test("an effort that the user chose outlasts a refusal of tools", async () => {
  const refused = refusal(400, "Function tools with reasoning_effort are not supported");
  const { server, notices } = await turnWith([refused, "ok"], { reasoning_effort: "high" });
  assertEquals(server.requests.map((body) => body.reasoning_effort), ["high", "high"]);
  assertMatch(notices, /text protocol/);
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
    assertEquals(errorFor(status, { message, code }).cause, kind, message);
  }
});

Deno.test("the waits for a throttle outlast its minute, and then end", () => {
  const [a, b, c, last] = [0, 1, 2, 3].map((tries) => retryDelay(errorFor(429, "busy"), tries));
  assertEquals([a + b + c > 60_000, last], [true, undefined]);
});

Deno.test("a wait is shown", async () => {
  const { notices } = await turnWith([refusal(429, "busy", { "retry-after-ms": "1" }), "ok"]);
  assertMatch(notices, /^Trying again in 1 s\. .*busy/);
});

Deno.test("OpenRouter's error shows its cause", () => {
  const error = { message: "Provider returned error", metadata: { raw: "bad schema" } };
  assertMatch(errorFor(400, error).message, /returned error: bad schema/);
});

Deno.test("a refusal is shown, with a warning", async () => {
  const { answer, warnings } = await turnWith([[delta({ refusal: "No." }), delta({}, "stop")]]);
  assertEquals([answer, warnings], ["No.", ['The reply ended with "refusal".']]);
});

Deno.test("a wrong key is not blamed on an image", async () => {
  await using server = new ModelServer([refusal(401, "bad key")]);
  const images = [{ type: "image/png", base64: "AAAA" }];
  const messages = [{ role: "user", content: "q", images, pinned: true }];
  const events = connect({ base_url: server.url }).reply({ messages, tools: [], mayCall: false });
  await assertRejects(() => Array.fromAsync(events), Error, "Check the API key");
  assertEquals(server.requests.length, 1);
});

Deno.test("a request to loopback never goes through a proxy", async () => {
  using repo = new Repo({ "x.ts": "ex\n" });
  await using proxy = new ModelServer(["proxied"]);
  await using server = new ModelServer(["direct"]);
  const url = server.url.replace("127.0.0.1", "localhost");
  const env = { HTTP_PROXY: new URL(proxy.url).origin, NODE_USE_ENV_PROXY: "1" };
  for (const more of [[], ["--allow-env"]]) {
    const allow = ["--allow-read", `--allow-net=${new URL(url).host}`, ...more];
    const { out, err } = await ibid(repo, ["ask", "q", "--base-url", url], { allow, env });
    assertMatch(out, /direct/, err);
  }
  assertEquals(proxy.heard, []);
});

Deno.test("a local server is found at its other port", async () => {
  await using webApp = listen(() => new Response("<html>"));
  await using server = llama({ n_ctx: 5000 });
  const llamacpp = { base_url: webApp.url, other_ports: [server.addr.port] };
  const model = connect({ provider: "llamacpp", model: "named", providers: { llamacpp } });
  await model.prepare();
  assertEquals(model.endpoint.base_url, server.url);
});

Deno.test("no other port is tried for an address that the user named", () => {
  const base_url = "http://h:1/v1";
  for (const named of [{ base_url }, { providers: { llamacpp: { base_url } } }]) {
    assertEquals(endpointOf(layered({ provider: "llamacpp", ...named })).other_ports, undefined);
  }
});

Deno.test("a local model's size and window come from the server, unless the user set one", async () => {
  const cases = [
    [{ n_ctx: 5000 }, {}, 5000],
    [{}, {}, 6000],
    [{ n_ctx: 5000 }, { context_tokens: 2000 }, 2000],
    [{ n_ctx: 5000 }, { providers: { llamacpp: { context_tokens: 3000 } } }, 3000],
  ];
  for (const [meta, settings, tokens] of cases) {
    await using server = llama({ ...meta, n_params: 3e10 });
    const model = connect({ provider: "llamacpp", base_url: server.url, model: "m", ...settings });
    await model.prepare();
    assertEquals([model.endpoint.context_tokens, model.isSmall], [tokens, false]);
  }
});

const ANALYSIS = "<|channel|>analysis<|message|>hmm<|end|><|start|>assistant";

Deno.test("channel marks stay out of the answer and the draft", async () => {
  const final = "<|channel|>final<|message|>ok<|return|>";
  const ended = ["ok<|return|>", "ok<|im_end|>"];
  for (const reply of [ANALYSIS + final, final, "analysisHmm.assistantfinalok", ...ended]) {
    const { answer, streamed } = await turnWith([reply]);
    assertEquals([answer, streamed], ["ok", "ok"], reply);
  }
});

Deno.test("channel marks that an answer quotes stay", async () => {
  const reply = "It splits at `<|end|><|start|>` and <|channel|>.";
  const { answer, streamed } = await turnWith([reply]);
  assertEquals([answer, streamed], [reply, reply]);
});

Deno.test("a call is run although its name has marks or a namespace", async () => {
  const names = ["read_file<|channel|>commentary", "functions.read_file:0", "api:read_file"];
  const header = "<|channel|>commentary to=functions.read_file <|constrain|>json";
  const written = `${ANALYSIS}${header}<|message|>{"path":"x.ts"}<|call|>`;
  for (const step of [written, ...names.map((name) => call([name, { path: "x.ts" }]))]) {
    const { tool_calls, streamed } = await turnWith([step, "ok"]);
    assertEquals(tool_calls, [{ name: "read_file", arguments: { path: "x.ts" }, error: null }]);
    assertEquals(streamed, "ok");
  }
});

Deno.test("reasoning that a known template opened stays out of the draft", async () => {
  for (const reply of ["hmm\n</think>\nok", "ok"]) {
    assertEquals((await turnWith([reply], { model: "QwQ-32B" })).streamed, "ok");
  }
});

Deno.test("reasoning that another template opened is withdrawn, and then hidden", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["hmm\n</think>\nok"]);
  const ask = talk(repo, server);
  const { events } = await ask();
  const draft = events.slice(events.findLastIndex(({ type }) => type === "notice"));
  assertEquals(draft.find(({ type }) => type === "answer_delta").text, "ok");
  assertEquals((await ask()).streamed, "ok");
});

Deno.test("a key that is a plain word does not break a citation", async () => {
  using repo = new Repo({ "config/development.py": "DEBUG = True\n" });
  const reply = "`DEBUG` is set in config/development.py:1.";
  await using server = new ModelServer([reply]);
  const turn = await talk(repo, server, { api_key: "development" })("DEBUG");
  assertEquals([turn.answer, turn.streamed], [reply, reply]);
  assertEquals(turn.references[0].status, "verified");
});

Deno.test("only a plain word is spared, and only in a path", () => {
  const paths = "bin/development development/a.py development_env.py development:3";
  assertEquals(hideKey(`${paths} is development.`, { key: "development" }), `${paths} is [key].`);
  assertEquals(hideKey(`/v1/${TOKEN}/a.py:1`, { key: TOKEN }), "/v1/[key]/a.py:1");
});

Deno.test("a key is hidden although the server's JSON escapes it", async () => {
  const echo = new Response(String.raw`{"error":"bad abcd\/efg1\u003d"}`, { status: 401 });
  await assertRejects(() => turnWith([echo], { api_key: "abcd/efg1=" }), Error, "bad [key]");
});

Deno.test("a body that was written for chat completions keeps that API", () => {
  const apiOf = (provider, body) =>
    endpointOf(layered({ provider, providers: { [provider]: { body } } })).api;
  assertEquals(apiOf("openai", { reasoning_effort: "low" }), undefined);
  assertEquals(apiOf("openai", { max_tokens: 99 }), undefined);
  assertEquals(apiOf("anthropic", { stop: ["x"] }), undefined);
  assertEquals(apiOf("openai", { reasoning_effort: null, service_tier: "flex" }), "responses");
  assertEquals(apiOf("anthropic", { max_tokens: 99, thinking: null }), "anthropic");
});

Deno.test("a URL that ends in /responses chooses that API", () => {
  const { api, base_url, apiVersion } = endpointOf(
    layered({ base_url: "https://h/openai/responses?api-version=preview" }),
  );
  assertEquals([api, base_url, apiVersion], ["responses", "https://h/openai", "preview"]);
});

Deno.test("reasoning stays behind when only the base URL names another provider", async () => {
  await using server = new ModelServer([[
    delta({ reasoning_content: "hmm", content: "a" }, "stop"),
  ]]);
  const messages = [{ role: "user", content: "q", pinned: true }];
  for (const host of ["127.0.0.1", "127.0.0.1", "localhost"]) {
    const model = connect({ base_url: server.url.replace("127.0.0.1", host), model: "m" });
    const events = model.reply({ messages, tools: [], mayCall: false });
    let step = await events.next();
    while (!step.done) step = await events.next();
    messages[1] = { role: "assistant", ...step.value };
  }
  const sent = server.requests.map(({ messages }) => messages[1]?.reasoning_content);
  assertEquals(sent, [undefined, "hmm", undefined]);
});
