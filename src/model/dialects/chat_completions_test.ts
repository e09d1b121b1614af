import { assertEquals } from "@std/assert";
import { connect } from "../../../agent.ts";
import { Repo } from "../../../testing/fixtures.ts";
import { call, delta, ModelServer } from "../../../testing/model_server.ts";
import { talk } from "../../../testing/run.ts";
import { FILES } from "../../../testing/turns.ts";

const READ_X = ["read_file", { path: "x.ts" }];

const piece = (fields) => delta({ tool_calls: [fields] });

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

Deno.test("reasoning goes back only to the provider that gave it", async () => {
  using repo = new Repo();
  const thought = { choices: [{ delta: { reasoning_content: "Hmm.", content: "One." } }] };
  await using server = new ModelServer([[thought]]);
  const ask = talk(repo, server);
  await ask();
  await ask();
  assertEquals(server.requests[1].messages[2], {
    role: "assistant",
    content: "One.",
    reasoning_content: "Hmm.",
  });
  await ask("again", { model: connect({ provider: "vllm", base_url: server.url }) });
  assertEquals(server.requests[2].messages[2], { role: "assistant", content: "One." });
});
