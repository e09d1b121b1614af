import { assertEquals } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, delta, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";
import { turnWith } from "../../testing/turns.ts";

const ANALYSIS = "<|channel|>analysis<|message|>hmm<|end|><|start|>assistant";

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

Deno.test("any number of reasoning blocks is removed", async () => {
  for (const block of ["<think></think>", "<think>a</think>\n"]) {
    const turn = await turnWith([[delta({ content: `${block.repeat(13_000)}ok` }, "stop")]]);
    assertEquals(turn.answer, "ok");
    assertEquals(turn.streamed, "ok");
  }
});

Deno.test("channel marks stay out of the answer and the draft", async () => {
  const final = "<|channel|>final<|message|>ok<|return|>";
  const ended = ["ok<|return|>", "ok<|im_end|>"];
  for (const reply of [ANALYSIS + final, final, "analysisHmm.assistantfinalok", ...ended]) {
    const { answer, streamed } = await turnWith([reply]);
    assertEquals([answer, streamed], ["ok", "ok"], reply);
  }
});
