import { assertEquals, assertMatch, assertNotEquals } from "@std/assert";
import { connect } from "../../agent.ts";
import { Repo } from "../../testing/fixtures.ts";
import { ALL, ibid } from "../../testing/run.ts";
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
