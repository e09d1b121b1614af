/** OpenAI's chat completions, with the liberties that compatible servers take. */
import { parseArguments, schemaOf, type Tool } from "../../tools/tool.ts";
import type { Endpoint } from "../endpoint.ts";
import { type Message, type ToolCall, type Usage, usageOf } from "../messages.ts";
import type { Dialect, Draft } from "./dialect.ts";

/** The calls so far, by index and by id. */
type KnownCalls = Map<number | string | undefined, ToolCall>;

interface CallPiece {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: string | object };
  extra_content?: unknown;
}

interface Delta {
  content?: string | { text?: string }[];
  refusal?: string;
  tool_calls?: CallPiece[];
}

/** DeepSeek has its own name for the cached tokens. */
type WireUsage = Usage & {
  prompt_tokens_details?: Partial<Usage>;
  prompt_cache_hit_tokens?: number;
};

interface Chunk {
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string; usage?: WireUsage }[];
  usage?: WireUsage;
}

export const chatCompletions: Dialect = {
  chatPath: () => "/chat/completions",

  body: ({ messages, tools, endpoint, temperature, effort }) => ({
    tools: tools.length > 0 ? describeTools(tools) : null,
    reasoning_effort: effort,
    messages: alternating(messages).map((message) => toWire(message, endpoint)),
    stream_options: { include_usage: true },
    temperature,
  }),

  reader(draft: Draft): (chunk: Chunk) => string {
    const known: KnownCalls = new Map();
    return (chunk) => {
      const choice = chunk.choices?.[0];
      const delta = choice?.delta ?? choice?.message ?? {};
      const usage = chunk.usage ?? choice?.usage;
      const cached = usage?.prompt_tokens_details?.cached_tokens ?? usage?.prompt_cache_hit_tokens;
      if (usage) draft.usage = usageOf(usage.prompt_tokens, usage.completion_tokens, cached);
      if (delta.refusal) draft.finish = "refusal";
      if (draft.finish !== "refusal" && (choice?.finish_reason || choice?.message)) {
        draft.finish = `${choice.finish_reason || "stop"}`;
      }
      for (const piece of delta.tool_calls ?? []) addCallPiece(draft.calls, known, piece);
      if (Array.isArray(delta.content)) return delta.content.map(({ text }) => text).join("");
      return delta.refusal || (delta.content ?? "");
    };
  },
};

export function toWire(message: Message, endpoint: Endpoint): object {
  const { role, content, calls, providerData, answers } = message;
  if (role !== "assistant") return { role, content, tool_call_id: answers?.id };
  const tool_calls = calls?.map(({ id, name, arguments: json, providerData }) => ({
    id,
    type: "function",
    // Some servers refuse a history that holds malformed arguments.
    function: { name, arguments: json.trim() && parseArguments(json) ? json : "{}" },
    ...providerData,
  }));
  return { ...endpoint.assistant, ...providerData, role, content, tool_calls };
}

function addCallPiece(calls: ToolCall[], known: KnownCalls, piece: CallPiece): void {
  const { index, id, function: called, extra_content } = piece;
  const { name, arguments: json } = called ?? {};
  let call = typeof index === "number" ? known.get(index) : known.get(id || "") ?? calls.at(-1);
  // Some servers give every call the same index, or none. Then a new id tells them apart, or a
  // new name or object after arguments that are whole.
  const startsCall = (name && name !== call?.name) ||
    (json && (typeof json !== "string" || json[0] === "{"));
  const isAnother = (id && call?.id && id !== call.id) ||
    (startsCall && call?.arguments.trimEnd().endsWith("}") && parseArguments(call.arguments));
  const inheritedName = isAnother && !name ? call?.name : undefined;
  if (isAnother) call = id && id !== call?.id && !name ? known.get(id) : undefined;
  if (!call) calls.push(call = { id: "", name: inheritedName ?? "", arguments: "" });
  known.set(index, call);
  call.id ||= `${id ?? ""}`;
  if (call.id) known.set(call.id, call);
  call.name ||= `${name ?? ""}`;
  call.arguments += typeof json === "string" ? json : json ? JSON.stringify(json) : "";
  if (extra_content) call.providerData = { extra_content };
}

export function describeTools(tools: readonly Tool[]): object[] {
  return tools.map((tool) => ({
    type: "function",
    function: { name: tool.name, description: tool.description, parameters: schemaOf(tool) },
  }));
}

/** Joins the user's consecutive messages, since several chat templates insist that turns alternate. */
export function alternating(messages: Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const role = message.role === "material" ? "user" : message.role;
    const previous = joined.at(-1);
    if (role === "user" && previous?.role === role) {
      previous.content += `\n\n${message.content}`;
      if (message.images) previous.images = [...previous.images ?? [], ...message.images];
    } else joined.push({ ...message, role });
  }
  return joined;
}
