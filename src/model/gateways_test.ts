import { assertEquals, assertMatch, assertRejects } from "@std/assert";
import { connect } from "../../agent.ts";
import { Repo } from "../../testing/fixtures.ts";
import { call, delta, ModelServer, refusal } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";
import { FILES, turnWith } from "../../testing/turns.ts";

const READ_X = call(["read_file", { path: "x.ts" }]);
const SIGNED = [{ type: "reasoning.encrypted", data: "sealed" }];

/** Refuses what a gateway to Bedrock refuses. */
function bedrock({ messages, tools }) {
  if (messages.some(({ content }) => content?.trim() === "")) {
    return refusal(400, "text content blocks must be non-empty");
  }
  if (!tools && messages.some(({ role, tool_calls }) => tool_calls || role === "tool")) {
    return refusal(400, "The toolConfig field must be defined");
  }
  return "done";
}

async function bodyFor(messages, settings) {
  await using server = new ModelServer([bedrock]);
  const model = connect({ base_url: server.url, model: "m", ...settings });
  await Array.fromAsync(model.reply({ messages, tools: [], mayCall: false }));
  return server.requests[0];
}

Deno.test("no blank text is sent beside a call", async () => {
  for (const content of ["", "\n\n"]) {
    const { answer, server } = await turnWith([[delta({ content }), ...READ_X], bedrock]);
    assertEquals([answer, server.requests.length], ["done", 2]);
  }
});

Deno.test("a server that refuses null beside a call gets a short text from then on", async () => {
  const refusals = [
    refusal(400, "The content field in the Message object at messages.1 is empty."),
    refusal(422, "Input should be a valid string, not null"),
    refusal(500, "argument of type 'NoneType' is not iterable", { "retry-after": "0" }),
  ];
  for (const refused of refusals) {
    using repo = new Repo(FILES);
    const hasNull = ({ messages }) => messages.some(({ content }) => content === null);
    await using server = new ModelServer([READ_X, (body) => hasNull(body) ? refused : bedrock]);
    const ask = talk(repo, server);
    assertEquals((await ask()).answer, "done");
    server.requests.length = 0;
    assertEquals([(await ask()).answer, server.requests.length], ["done", 2]);
  }
});

Deno.test("a request with no tools holds its calls and results as text", async () => {
  const { messages } = await bodyFor([
    { role: "user", content: "q", pinned: true },
    { role: "assistant", content: "", calls: [{ id: "a", name: "grep", arguments: "{}" }] },
    { role: "tool", content: "x.ts:1", answers: { id: "a", name: "grep" } },
  ]);
  assertEquals(messages[1], { role: "assistant", content: "tool: grep({})" });
  assertMatch(messages[2].content, /grep.*x\.ts:1/s);
});

Deno.test("reasoning goes back only to the model that made it", async () => {
  using repo = new Repo(FILES);
  const signed = [delta({ reasoning_details: SIGNED, content: "One." }, "stop")];
  await using server = new ModelServer([signed, "ok"]);
  const ask = talk(repo, server);
  for (const model of ["a", "b", "a"]) {
    await ask("q", { model: connect({ base_url: server.url, model }) });
  }
  const sent = server.requests.map(({ messages }) => messages[2]?.reasoning_details);
  assertEquals(sent, [undefined, undefined, SIGNED]);
});

Deno.test("reasoning that was saved without its model goes back only as plain text", async () => {
  for (const from of ["custom/openai/127.0.0.1", undefined]) {
    const providerData = { reasoning: "Hmm.", reasoning_details: SIGNED, from };
    const { messages } = await bodyFor([
      { role: "user", content: "q" },
      { role: "assistant", content: "One.", providerData },
      { role: "user", content: "again", pinned: true },
    ]);
    assertEquals(messages[1], { role: "assistant", content: "One.", reasoning: "Hmm." });
  }
});

Deno.test("only Claude at OpenRouter is asked to cache the prompt", async () => {
  const claude = { provider: "openrouter", model: "anthropic/claude-sonnet-5.5" };
  const cases = [
    [claude, { type: "ephemeral" }],
    [{ ...claude, providers: { openrouter: { body: { cache_control: null } } } }, undefined],
    [{ ...claude, model: "deepseek/deepseek-v4.1-flash" }, undefined],
    [{ ...claude, provider: "custom" }, undefined],
  ];
  for (const [settings, wanted] of cases) {
    const body = await bodyFor([{ role: "user", content: "q", pinned: true }], settings);
    assertEquals(body.cache_control, wanted);
  }
});

Deno.test("a 403 gives the server's reason, and blames the key only if the server does", async () => {
  const cases = [
    [403, "Your chosen model requires moderation and your input was flagged", false],
    [403, "Country, region, or territory not supported", false],
    [403, "Your API key was reported as leaked", true],
    [403, "The security token included in the request is invalid", true],
    [401, "No", true],
  ];
  for (const [status, reason, blamesKey] of cases) {
    const error = { message: reason, metadata: { flagged_input: "const api_key = token" } };
    const { message } = await assertRejects(() => turnWith([Response.json({ error }, { status })]));
    const found = [message.includes(reason), message.includes("Check the API key")];
    assertEquals(found, [true, blamesKey]);
  }
});
