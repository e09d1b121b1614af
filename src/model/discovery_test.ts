import {
  assertEquals,
  assertMatch,
  assertNotEquals,
  assertNotMatch,
  assertRejects,
} from "@std/assert";
import { connect } from "../../agent.ts";
import { Repo } from "../../testing/fixtures.ts";
import { refusal, say, stream } from "../../testing/model_server.ts";
import { ALL, ibid, talk } from "../../testing/run.ts";
import { listen } from "../../testing/turns.ts";

function llama(meta) {
  return listen(({ url }) =>
    Response.json(
      new URL(url).pathname === "/props"
        ? { default_generation_settings: { n_ctx: 6000 } }
        : { data: [{ id: "m.gguf", meta }] },
    )
  );
}

Deno.test("a local server is found at its other port", async () => {
  await using webApp = listen(() => new Response("<html>"));
  await using server = llama({ n_ctx: 5000 });
  const llamacpp = { base_url: webApp.url, other_ports: [server.addr.port] };
  const model = connect({ provider: "llamacpp", model: "named", providers: { llamacpp } });
  await model.prepare();
  assertEquals(model.endpoint.base_url, server.url);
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

/** Like Ollama, this marks remote models only in its own list. */
function ollama(models, posts = []) {
  return listen(({ url, method }) => {
    if (method === "POST") posts.push(url);
    const isOwnList = new URL(url).pathname === "/api/tags";
    return Response.json(
      isOwnList ? { models } : { data: models.map(({ name }) => ({ id: name })) },
    );
  });
}

const REMOTE = [
  { name: "gpt-oss:120b-cloud" },
  { name: "glm-4.6:Cloud" },
  { name: "mine:latest", remote_host: "https://example.com" },
  { name: "copy:latest", remote_model: "big" },
];

Deno.test("a model that runs on another machine is used only if it is named", async () => {
  await using server = ollama([...REMOTE, { name: "cloudy:8b" }]);
  for (const provider of ["ollama", "custom"]) {
    for (const named of [null, "mine:latest"]) {
      const model = connect({ provider, base_url: server.url, model: named });
      await model.prepare();
      assertEquals(model.endpoint.model, named ?? "cloudy:8b");
    }
  }
});

Deno.test("with only remote chat models, ask sends nothing and config suggests none", async () => {
  using repo = new Repo({ "a.py": "main()" });
  const posts = [];
  await using server = ollama([...REMOTE, { name: "nomic-embed-text:latest" }], posts);
  const asked = await ibid(repo, ["ask", "main?", "--base-url", server.url], { allow: ALL });
  const input = `ollama\n${server.url}\n\n\n`;
  const configured = await ibid(repo, ["config"], { allow: ALL, input });
  for (const { code, err } of [asked, configured]) {
    assertMatch(err, /only chat models that run on another machine: gpt-oss.*ollama pull/);
    assertNotEquals(code, 0);
  }
  assertEquals(posts, []);
});

const answer = () => stream([...say("ok"), "[DONE]"]);
const noList = () => refusal(500, "the list is broken");
const routed = (list, chat) => listen(({ method }) => method === "GET" ? list() : chat());

Deno.test("a failure to list models gives a warning if ibid has to guess", async () => {
  using repo = new Repo();
  await using server = routed(noList, answer);
  const cases = [
    [{}, /list is broken.*asked for "default"/s],
    [{ provider: "llamacpp", model: "m" }, /list is broken.*window of 16384/s],
    [{ provider: "llamacpp", model: "m", context_tokens: 9000 }, /^$/],
    [{ model: "m" }, /^$/],
  ];
  for (const [settings, warning] of cases) {
    const turn = await talk(repo, server, settings)();
    assertEquals(turn.answer, "ok");
    assertMatch(turn.notices, warning);
  }
});

Deno.test("a refusal of the made-up name says why no model was found", async () => {
  using repo = new Repo();
  const onlyEmbedder = () => Response.json({ data: [{ id: "nomic-embed-text" }] });
  for (const [list, cause] of [[noList, /list is broken/], [onlyEmbedder, /lists no chat model/]]) {
    await using server = routed(list, () => refusal(404, "model 'default' not found"));
    const { message } = await assertRejects(() => talk(repo, server)());
    assertMatch(message, cause);
    assertMatch(message, /not found.*name one with --model/s);
    assertNotMatch(message, /Check the model's name/);
  }
});

Deno.test("a list that failed is asked for again at the next question", async () => {
  const lists = [noList(), Response.json({ data: [{ id: "m" }] })];
  await using server = listen(() => lists.shift());
  const model = connect({ base_url: server.url });
  await model.prepare();
  await model.prepare();
  assertEquals([model.endpoint.model, model.endpoint.guess], ["m", undefined]);
});

Deno.test("an interrupt while models are listed stops the question", async () => {
  for (const path of ["/v1/models", "/props"]) {
    const stop = new AbortController();
    await using server = listen(({ url }) => {
      if (url.endsWith(path)) stop.abort(new Error("stopped"));
      return Response.json({ data: [{ id: "m", meta: {} }] });
    });
    const model = connect({ base_url: server.url });
    await assertRejects(() => model.prepare(stop.signal), Error, "stopped");
  }
});

async function windowOf(server, settings) {
  const model = connect({ base_url: server.url, ...settings });
  await model.prepare();
  return model.endpoint.context_tokens;
}

Deno.test("vLLM's listed window is used, unless the user set one", async () => {
  const data = [{ id: "other", max_model_len: 2048 }, { id: "m", max_model_len: 131072 }];
  await using server = listen(() => Response.json({ data }));
  for (const provider of ["vllm", null]) {
    assertEquals(await windowOf(server, { provider, model: "m" }), 131072);
    assertEquals(await windowOf(server, { provider, model: "m", context_tokens: 9000 }), 9000);
  }
});

Deno.test("LM Studio's window is the loaded one, and not the largest possible", async () => {
  const instance = (id, context_length) => ({ id, config: { context_length } });
  let models = [
    { key: "m", loaded_instances: [instance("m:2", 8192), instance("m", 65536)] },
    { key: "renamed", loaded_instances: [instance("mine", 20000)] },
    { key: "idle", loaded_instances: [], max_context_length: 131072 },
  ];
  const names = ["m", "m:2", "renamed", "idle"];
  const data = names.map((id) => ({ id, owned_by: "organization_owner" }));
  await using server = listen(({ url }) => {
    const { pathname } = new URL(url);
    if (pathname === "/v1/models") return Response.json({ data });
    return pathname === "/api/v1/models" && models ? Response.json({ models }) : refusal(404, "no");
  });
  const provider = "lmstudio";
  const windows = await Promise.all(names.map((model) => windowOf(server, { provider, model })));
  assertEquals(windows, [65536, 8192, 20000, 4096]);
  assertEquals(await windowOf(server, {}), 65536);
  assertEquals(await windowOf(server, { provider, context_tokens: 9000 }), 9000);
  models = undefined;
  assertEquals(await windowOf(server, { provider }), 4096);
});
