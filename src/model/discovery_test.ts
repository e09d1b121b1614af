import { assertEquals } from "@std/assert";
import { connect } from "../../agent.ts";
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
