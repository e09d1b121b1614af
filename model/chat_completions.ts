/** OpenAI's chat completions, with the liberties that compatible servers take. */
import { type Message, type ToolCall, type Usage, usageOf } from "../agent/messages.ts";
import imagePrompt from "../prompts/image.md" with { type: "text" };
import { parseArguments, schemaOf, type Tool } from "../tools/tool.ts";
import { fill } from "../workspace/text.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Dialect, Draft, ListedModel } from "./reply.ts";

const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;

/** The calls so far, by index and by id. */
type KnownCalls = Map<number | string | undefined, ToolCall>;

interface CallPiece {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: string | object };
  extra_content?: unknown;
}

interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

interface Delta extends Partial<Record<typeof REASONING_FIELDS[number], string>> {
  content?: string | { text?: string }[];
  refusal?: string;
  tool_calls?: CallPiece[];
  reasoning_details?: ReasoningDetail[];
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
  chatPath: "/chat/completions",

  async models(get): Promise<ListedModel[]> {
    const { data, models } = Object(await get("/models"));
    const rows = data ?? models;
    if (!Array.isArray(rows)) return [];
    // Older builds of llama.cpp give their window only here, beside /v1.
    const hasProps = rows[0]?.meta && !rows[0].meta.n_ctx;
    const props = Object(hasProps && await get("/../props").catch(() => undefined));
    return rows.map((row) => ({
      name: String(row?.id ?? row?.name),
      parameters: row?.meta?.n_params,
      contextTokens: row?.meta?.n_ctx ?? props.default_generation_settings?.n_ctx,
    }));
  },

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
      if (usage) {
        draft.usage = usageOf(
          usage.prompt_tokens,
          usage.completion_tokens,
          usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens,
        );
      }
      if (delta.refusal) draft.finish = "refusal";
      if (draft.finish !== "refusal" && (choice?.finish_reason || choice?.message)) {
        draft.finish = `${choice.finish_reason || "stop"}`;
      }
      addReasoning(draft.providerData, delta);
      for (const piece of delta.tool_calls ?? []) addCallPiece(draft.calls, known, piece);
      if (Array.isArray(delta.content)) return delta.content.map(({ text }) => text).join("");
      return delta.refusal || (delta.content ?? "");
    };
  },
};

function toWire(message: Message, endpoint: Endpoint): object {
  const { role, content, calls, providerData, answers, images } = message;
  if (images) {
    const urls = images.map(({ type, base64 }) => ({ url: `data:${type};base64,${base64}` }));
    const parts = urls.map((image_url) => ({ type: "image_url", image_url }));
    return { role, content: [{ type: "text", text: content }, ...parts] };
  }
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

function addCallPiece(
  calls: ToolCall[],
  known: KnownCalls,
  { index, id, function: called, extra_content }: CallPiece,
): void {
  const { name, arguments: json } = called ?? {};
  let call = typeof index === "number" ? known.get(index) : known.get(id || "") ?? calls.at(-1);
  // Some servers give every call the same index, or none. Then a new id tells them apart, or a
  // new name or object after arguments that are whole.
  const opens = (name && name !== call?.name) ||
    (json && (typeof json !== "string" || json[0] === "{"));
  const isAnother = (id && call?.id && id !== call.id) ||
    (opens && call?.arguments.trimEnd().endsWith("}") && parseArguments(call.arguments));
  const lastName = isAnother && !name ? call!.name : "";
  if (isAnother) call = id && id !== call?.id && !name ? known.get(id) : undefined;
  if (!call) calls.push(call = { id: "", name: lastName, arguments: "" });
  known.set(index, call);
  call.id ||= `${id ?? ""}`;
  if (call.id) known.set(call.id, call);
  call.name ||= `${name ?? ""}`;
  call.arguments += typeof json === "string" ? json : json ? JSON.stringify(json) : "";
  if (extra_content) call.providerData = { extra_content };
}

function addReasoning(providerData: Record<string, unknown>, delta: Delta): void {
  const field = REASONING_FIELDS.find((name) => delta[name]);
  if (field) providerData[field] = `${providerData[field] ?? ""}${delta[field]}`;
  for (const piece of delta.reasoning_details ?? []) {
    const details = (providerData.reasoning_details ??= []) as ReasoningDetail[];
    const last = details.at(-1);
    const key = piece.type === "reasoning.summary" ? "summary" : "text";
    const continues = last && last.type === piece.type && last.index === piece.index;
    if (!continues || piece.type === "reasoning.encrypted") details.push({ ...piece });
    else {
      last[key] = (last[key] ?? "") + (piece[key] ?? "");
      last.signature ||= piece.signature;
    }
  }
}

export function describeTools(tools: readonly Tool[]): object[] {
  return tools.map((tool) => ({
    type: "function",
    function: { name: tool.name, description: tool.description, parameters: schemaOf(tool) },
  }));
}

/**
 * Joins the user's consecutive messages, since several chat templates insist that turns alternate.
 * Only a user may send images, so those of a round of results follow it.
 */
export function alternating(messages: Message[]): Message[] {
  const joined: Message[] = [];
  const add = (message: Message): void => {
    const previous = joined.at(-1);
    if (message.role !== "user" || previous?.role !== "user") return void joined.push(message);
    previous.content += `\n\n${message.content}`;
    previous.images = message.images
      ? [...previous.images ?? [], ...message.images]
      : previous.images;
  };
  let waiting: NonNullable<Message["images"]> = [];
  messages.forEach(({ images = [], ...message }, at) => {
    add({ ...message, role: message.role === "material" ? "user" : message.role });
    waiting.push(...images);
    if (waiting.length === 0 || messages[at + 1]?.role === "tool") return;
    add({ role: "user", content: fill(imagePrompt), images: waiting });
    waiting = [];
  });
  return joined;
}
