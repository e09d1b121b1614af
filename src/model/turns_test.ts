import { assert, assertEquals, assertMatch } from "@std/assert";
import { connect } from "../../agent.ts";
import { blocks, items, messageEvents, responseEvents, sse } from "../../testing/api_streams.ts";
import { call, ModelServer, refusal } from "../../testing/model_server.ts";
import { turnWith, warningsOf } from "../../testing/turns.ts";

const ANSWERS = {
  openai: "ok",
  ollama: Response.json({ message: { content: "ok" }, done: true }),
  anthropic: sse(messageEvents([blocks.text("ok")])),
  responses: sse(responseEvents([items.text("ok")])),
};

/** A letter for each message, as a server hands them to its template: `c` is a reply with calls. */
function lettersOf({ messages, input }) {
  const letters = (messages ?? input).map(({ role, type, content, tool_calls }) => {
    const types = Array.isArray(content) ? content.map((block) => block.type) : [];
    if (tool_calls?.length || type === "function_call" || types.includes("tool_use")) return "c";
    if (type === "function_call_output") return "t";
    if (types.includes("tool_result")) return types.includes("text") ? "tu" : "t";
    return role[0];
  });
  // The Responses API has an item for a reply's text, and one for each call.
  return input ? letters.join("").replace(/a?c+/g, "c") : letters.join("");
}

/** Answers as a server with Mistral's template does. */
const strictly = (step) => (body) => {
  const letters = lettersOf(body);
  const alternates = /^s?(u(ct+)*a)*u(ct+)*$/.test(letters);
  return alternates ? step : refusal(400, `roles must alternate: ${letters}`);
};

const said = (role, content = role) => ({ role, content });
const CALLS = {
  role: "assistant",
  content: "Reading.",
  calls: ["a", "b"].map((id) => ({ id, name: "read_file", arguments: "{}" })),
};
const [FIRST, SECOND] = CALLS.calls.map((answers) => ({ ...said("tool"), answers }));
const ROUND = [CALLS, FIRST, SECOND];
const [SYSTEM, USER, MATERIAL, ASSISTANT] = ["system", "user", "material", "assistant"]
  .map((role) => said(role));
const IMAGE = { ...FIRST, images: [{ type: "image/png", base64: "AAAA" }] };

const HISTORIES = [
  [MATERIAL, USER, USER],
  [USER, ...ROUND, said("user", "Stop, and look at y.ts.")],
  [USER, ...ROUND, MATERIAL, ...ROUND, ASSISTANT, MATERIAL, USER],
  [USER, CALLS, FIRST, MATERIAL, SECOND],
  [USER, CALLS, IMAGE, SECOND],
  [said("assistant", "A summary."), USER],
  [USER, ASSISTANT, said("system", "A summary."), USER],
  [...ROUND, ASSISTANT, USER],
  [USER, ASSISTANT, ASSISTANT, ...ROUND],
  [USER, said("assistant", " "), USER, ASSISTANT, said("user", ""), ASSISTANT, USER],
];

for (const [api, answer] of Object.entries(ANSWERS)) {
  for (const protocol of ["native", "text"]) {
    Deno.test(`${api}, ${protocol}: a strict template accepts any history, whole`, async () => {
      await using server = new ModelServer([strictly(answer)]);
      const providers = { custom: { api } };
      const model = connect({ base_url: server.url, model: "m", protocol, providers });
      for (const history of HISTORIES) {
        await warningsOf(model, [SYSTEM, ...history]);
        const sent = JSON.stringify(server.requests.at(-1));
        assert(history.every(({ content }) => sent.includes(content)), sent);
      }
      assertEquals(server.requests.length, HISTORIES.length);
    });
  }
}

Deno.test("the forced last step is accepted, and extends the request before it", async () => {
  const reads = ["x.ts", "y.ts"].map((path) => call(["read_file", { path }]));
  const { answer, server } = await turnWith([...reads, "ok"].map(strictly), { max_steps: 2 });
  assertEquals(answer, "ok");
  const [, before, last] = server.requests.map(({ messages }) => messages);
  assertEquals(last.slice(0, before.length), before);
  assertEquals(last.at(-1).role, "user");
  assertMatch(last.at(-1).content, /^No more tools/);
});

Deno.test("a user's words between two rounds keep their place in later requests", async () => {
  await using server = new ModelServer([strictly("ok")]);
  const model = connect({ base_url: server.url, model: "m" });
  const steered = [SYSTEM, USER, ...ROUND, USER];
  await warningsOf(model, steered);
  await warningsOf(model, [...steered, ...ROUND]);
  const [before, after] = server.requests.map(({ messages }) => messages);
  assertEquals(after.slice(0, before.length), before);
});
