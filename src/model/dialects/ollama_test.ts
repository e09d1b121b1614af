import { assertEquals } from "@std/assert";
import { Repo } from "../../../testing/fixtures.ts";
import { readDamagedStreams } from "../../../testing/fuzz.ts";
import { ModelServer } from "../../../testing/model_server.ts";
import { talk } from "../../../testing/run.ts";
import { firstChatModel } from "../discovery.ts";
import { ollama } from "./ollama.ts";

Deno.test("Ollama gets its context size, and may not trim", async () => {
  using repo = new Repo({ "x.ts": "ex\n" });
  const lines = (...values) => new Response(values.map((v) => JSON.stringify(v)).join("\n"));
  const tool_calls = [{ function: { name: "read_file", arguments: { path: "x.ts" } } }];
  const done = { done: true, done_reason: "stop", prompt_eval_count: 900, eval_count: 2 };
  await using server = new ModelServer([
    lines({ message: { thinking: "hm", tool_calls } }, done),
    lines({ message: { content: "x.ts:1" } }, done),
  ]);
  const turn = await talk(repo, server, { provider: "ollama", context_tokens: 8192 })();
  const { options, truncate, messages } = server.requests[1];
  assertEquals([server.heard.at(-1).path, options, truncate], [
    "/api/chat",
    { num_ctx: 8192 },
    false,
  ]);
  assertEquals([messages[2].thinking, messages[3].tool_name], ["hm", "read_file"]);
  assertEquals(messages[2].tool_calls[0].function, tool_calls[0].function);
  assertEquals([turn.references[0].status, turn.usage.total_tokens], ["verified", 1804]);
});

Deno.test("fuzz: a damaged stream gives a reply or a server's error", async () => {
  await readDamagedStreams(ollama, "ollama");
});

Deno.test("Ollama gets the reasoning effort as think", () => {
  const think = (effort) => ollama.body({ turns: [], tools: [], endpoint: {}, effort }).think;
  assertEquals([null, "none", "high"].map(think), [null, false, "high"]);
});

Deno.test("a model that cannot chat is not chosen", async () => {
  const models = [
    { name: "bge-m3", capabilities: ["embedding"] },
    { name: "qwen3", capabilities: ["completion", "tools"] },
  ];
  assertEquals(firstChatModel(await ollama.models(() => Promise.resolve({ models }))), "qwen3");
});
