import { assert, assertEquals, assertMatch, assertRejects, assertThrows } from "@std/assert";
import { connect } from "../../agent.ts";
import { Repo } from "../../testing/fixtures.ts";
import { delta, ModelServer, refusal } from "../../testing/model_server.ts";
import { ibid, talk } from "../../testing/run.ts";
import { listen, turnWith } from "../../testing/turns.ts";
import { checkSettings } from "../settings/parse.ts";
import { applyLayer, DEFAULTS } from "../settings/shape.ts";
import { endpointOf, hideKey } from "./endpoint.ts";
import { request } from "./http.ts";

const TOKEN = "dummy-token-123";
const headers = { "x-token": `Bearer ${TOKEN}` };
const layered = (...layers) => layers.reduce(applyLayer, DEFAULTS);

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
  const sent = (settings) => endpointOf(settings).headers;
  for (const layer of [top, row]) {
    assertEquals(sent(layered(layer)), headers);
    for (const change of [{ base_url: other }, { provider: "vllm", base_url: null }]) {
      assertEquals(sent(layered(layer, change)), {});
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
  const [heard] = await Array.fromAsync(request(endpoint, "/chat/completions", { body: {} }));
  assertEquals(heard, [base_url, "k", null]);
});

Deno.test("a refusal is shown, with a warning", async () => {
  const { answer, warnings } = await turnWith([[delta({ refusal: "No." }), delta({}, "stop")]]);
  assertEquals([answer, warnings[0]], [
    "No.",
    'The reply ended with "refusal", and is incomplete.',
  ]);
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

Deno.test("no other port is tried for an address that the user named", () => {
  const base_url = "http://h:1/v1";
  for (const named of [{ base_url }, { providers: { llamacpp: { base_url } } }]) {
    assertEquals(endpointOf(layered({ provider: "llamacpp", ...named })).other_ports, undefined);
  }
});

Deno.test("channel marks that an answer quotes stay", async () => {
  const reply = "It splits at `<|end|><|start|>` and <|channel|>.";
  const { answer, streamed } = await turnWith([reply]);
  assertEquals([answer, streamed], [reply, reply]);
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

Deno.test("a URL that ends in /responses chooses that API", () => {
  const { api, base_url, apiVersion } = endpointOf(
    layered({ base_url: "https://h/openai/responses?api-version=preview" }),
  );
  assertEquals([api, base_url, apiVersion], ["responses", "https://h/openai", "preview"]);
});

Deno.test("any ending that is not known to be normal leaves the answer incomplete", async () => {
  for (const ending of ["content_filter: RECITATION", "sensitive", "SAFETY"]) {
    const { is_complete, warnings } = await turnWith([[delta({ content: "Half a" }, ending)]]);
    assertEquals([is_complete, warnings[0].includes(ending)], [false, true]);
  }
  assertEquals((await turnWith([[delta({ content: "All." }, "STOP")]])).is_complete, true);
});

Deno.test("a well-known placeholder for a key is no secret", async () => {
  for (const api_key of ["lm-studio", "sk-no-key-required", "not-needed"]) {
    assertEquals(
      (await turnWith([`It is ${api_key} here.`], { api_key })).answer,
      `It is ${api_key} here.`,
    );
  }
});
