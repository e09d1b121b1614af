/** Scripted streams of the Messages and Responses APIs. `test:clients` has their makers' SDKs read them. */
import type { Json } from "./model_server.ts";

export function sse(events: Json[]): Response {
  const text = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  return new Response(text.join(""), { headers: { "content-type": "text/event-stream" } });
}

function piecesOf(text: string): string[] {
  return text.match(/.{1,3}/gsu) ?? [];
}

export const blocks = {
  text: (text) => ({ type: "text", text }),
  thinking: (thinking) => ({ type: "thinking", thinking, signature: `signed ${thinking}` }),
  redacted: { type: "redacted_thinking", data: "opaque" },
  call: (id, name, input) => ({ type: "tool_use", id, name, input }),
  error: (type, message) => ({ type: "error", error: { type, message } }),
};

/** The events of a message of 100 prompt tokens, 70 of them cached, and 7 of output. */
export function messageEvents(content: Json[], stop_reason = "end_turn"): Json[] {
  const usage = {
    input_tokens: 10,
    cache_creation_input_tokens: 20,
    cache_read_input_tokens: 70,
    output_tokens: 1,
  };
  const message = { id: "msg_1", type: "message", role: "assistant", model: "m", content: [] };
  return [
    { type: "message_start", message: { ...message, stop_reason: null, usage } },
    { type: "ping" },
    ...content.flatMap((block, index) => blockEvents(block).map((event) => ({ ...event, index }))),
    {
      type: "message_delta",
      delta: { stop_reason, stop_sequence: null },
      usage: { input_tokens: null, output_tokens: 7 },
    },
    { type: "message_stop" },
  ];
}

function blockEvents(block: Json): Json[] {
  const { type, text = "", thinking = "", signature, input } = block;
  const empty = {
    text: { text: "" },
    thinking: { thinking: "", signature: "" },
    tool_use: { input: {} },
  };
  const deltas = [
    ...piecesOf(text).map((text) => ({ type: "text_delta", text })),
    ...piecesOf(thinking).map((thinking) => ({ type: "thinking_delta", thinking })),
    ...signature ? [{ type: "signature_delta", signature }] : [],
    ...piecesOf(JSON.stringify(input) ?? "").map((partial_json) => {
      return { type: "input_json_delta", partial_json };
    }),
  ];
  return [
    { type: "content_block_start", content_block: { ...block, ...empty[type] } },
    ...deltas.map((delta) => ({ type: "content_block_delta", delta })),
    { type: "content_block_stop" },
  ];
}

const said = (part, phase?) => {
  return { type: "message", id: "msg", role: "assistant", phase, content: [part] };
};

export const items = {
  text: (text, phase?) => said({ type: "output_text", text, annotations: [] }, phase),
  refusal: (refusal) => said({ type: "refusal", refusal }),
  reasoning: (id) => ({ type: "reasoning", id, summary: [], encrypted_content: `sealed ${id}` }),
  call: (call_id, name, input) => {
    const id = `fc_${call_id}`;
    return { type: "function_call", id, call_id, name, arguments: JSON.stringify(input) };
  },
  error: (code, message) => ({ type: "error", code, message, param: null }),
};

/** The events of a response with the same counts. `ending` replaces fields of the last one. */
export function responseEvents(output: Json[], ending: Json = {}): Json[] {
  const begun = { id: "resp_1", object: "response", status: "in_progress", error: null };
  const usage = {
    input_tokens: 100,
    input_tokens_details: { cached_tokens: 70 },
    output_tokens: 7,
  };
  const response = { ...begun, status: "completed", output, usage, ...ending };
  return [
    { type: "response.created", response: { ...begun, output: [], usage: null } },
    ...output.flatMap((item, output_index) =>
      itemEvents(item).map((event) => ({ ...event, output_index, item_id: item.id }))
    ),
    { type: `response.${response.status}`, response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}

function itemEvents(item: Json): Json[] {
  const empty = {
    message: { content: [] },
    function_call: { arguments: "" },
    reasoning: { encrypted_content: "unfinished" },
  };
  const parts = (item.content ?? []).flatMap((part, content_index) => {
    const field = part.type === "refusal" ? "refusal" : "text";
    return [
      { type: "response.content_part.added", part: { ...part, [field]: "" } },
      ...piecesOf(part[field]).map((delta) => ({ type: `response.${part.type}.delta`, delta })),
      { type: "response.content_part.done", part },
    ].map((event) => ({ ...event, content_index }));
  });
  return [
    { type: "response.output_item.added", item: { ...item, ...empty[item.type] } },
    ...parts,
    ...piecesOf(item.arguments ?? "").map((delta) => {
      return { type: "response.function_call_arguments.delta", delta };
    }),
    { type: "response.output_item.done", item },
  ];
}
