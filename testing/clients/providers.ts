// deno-lint-ignore-file no-import-prefix -- in deno.json, these would be compiled into the product
import { assertEquals, assertObjectMatch, assertRejects } from "@std/assert";
import Anthropic from "npm:@anthropic-ai/sdk@1.25.0";
import OpenAI from "npm:openai@7.79.0";
import { blocks, items, messageEvents, responseEvents, sse } from "../api_streams.ts";
import { ModelServer } from "../model_server.ts";

/** The makers' SDKs read the scripted streams, which shows that those are true to the APIs. */

async function readMessage(events) {
  await using server = new ModelServer([sse(events)]);
  const baseURL = new URL(server.url).origin;
  const client = new Anthropic({ baseURL, apiKey: "none", authToken: null });
  return await client.messages.stream({ model: "m", max_tokens: 9, messages: [] }).finalMessage();
}

/** The last event holds the whole response, so what the deltas add up to is returned as well. */
async function readResponse(events) {
  await using server = new ModelServer([sse(events)]);
  const client = new OpenAI({ baseURL: server.url, apiKey: "none" });
  const stream = client.responses.stream({ model: "m", input: "" });
  const built = {};
  stream.on("response.output_text.delta", ({ snapshot }) => built.text = snapshot);
  stream.on("response.function_call_arguments.delta", ({ snapshot }) => built.call = snapshot);
  return { ...await stream.finalResponse(), built };
}

Deno.test("Anthropic's SDK reads a scripted message", async () => {
  const content = [
    blocks.thinking("Let me see."),
    blocks.redacted,
    blocks.text("Reading."),
    blocks.call("toolu_1", "read_file", { path: "x.ts" }),
  ];
  assertObjectMatch(await readMessage(messageEvents(content, "tool_use")), {
    content,
    stop_reason: "tool_use",
    usage: { input_tokens: 10, cache_read_input_tokens: 70, output_tokens: 7 },
  });
});

Deno.test("Anthropic's SDK takes a scripted error for one", async () => {
  const events = [messageEvents([])[0], blocks.error("overloaded_error", "Overloaded")];
  await assertRejects(() => readMessage(events), Error, "Overloaded");
});

Deno.test("OpenAI's SDK reads a scripted response", async () => {
  const output = [
    items.reasoning("rs_1"),
    items.text("Reading.", "commentary"),
    items.call("call_1", "read_file", { path: "x.ts" }),
  ];
  assertObjectMatch(await readResponse(responseEvents(output)), {
    output,
    status: "completed",
    built: { text: "Reading.", call: '{"path":"x.ts"}' },
  });
});

Deno.test("OpenAI's SDK reads a scripted refusal and a failure", async () => {
  const error = { code: "server_error", message: "Try later." };
  const events = responseEvents([items.refusal("No.")], { status: "failed", error });
  const response = await readResponse(events);
  assertEquals([response.output[0].content[0].refusal, response.error], ["No.", error]);
});

Deno.test("OpenAI's SDK takes a scripted error for one", async () => {
  const events = [responseEvents([])[0], items.error("server_error", "Try later.")];
  await assertRejects(() => readResponse(events), Error, "Try later.");
});
