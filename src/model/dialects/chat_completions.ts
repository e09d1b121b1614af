/** OpenAI's chat completions, and the ways in which compatible servers differ from it. */
import type { Endpoint } from "../endpoint.ts";
import { type Image, type Message, type ToolCall, type Usage, usageOf } from "../messages.ts";
import { describeTool, parseArguments, type ToolDescription } from "../tool_description.ts";
import type { Dialect, Draft } from "./dialect.ts";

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

  body: ({ turns, tools, endpoint, temperature, effort }) => ({
    tools: tools?.map(asFunction),
    reasoning_effort: effort,
    messages: turns.map((turn) => toWire(turn, endpoint)),
    stream_options: { include_usage: true },
    temperature,
    cache_control: isClaudeAtOpenRouter(endpoint) ? { type: "ephemeral" } : null,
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
      addReasoning(draft.providerData, delta);
      for (const piece of delta.tool_calls ?? []) addCallPiece(draft.calls, known, piece);
      if (Array.isArray(delta.content)) return delta.content.map(({ text }) => text).join("");
      return delta.refusal || (delta.content ?? "");
    };
  },
};

/** OpenRouter caches a prompt for Claude only on request. Other servers may refuse that field. */
function isClaudeAtOpenRouter({ provider, base_url, model = "" }: Endpoint): boolean {
  const isOpenRouter = provider === "openrouter" || URL.parse(base_url)?.host === "openrouter.ai";
  return isOpenRouter && /claude/i.test(model);
}

function toWire(message: Message, endpoint: Endpoint): object {
  const { role, content, calls, providerData, answers, images } = message;
  if (images) return { role, content: partsOf(content, images) };
  if (role !== "assistant") return { role, content, tool_call_id: answers?.id };
  const tool_calls = calls?.map(({ id, name, arguments: json, providerData }) => ({
    id,
    type: "function",
    // Some servers refuse a history that holds malformed arguments.
    function: { name, arguments: json.trim() && parseArguments(json) ? json : "{}" },
    ...providerData,
  }));
  // Gateways to Bedrock refuse a blank text.
  const text = content.trim() ? content : null;
  return { ...endpoint.assistant, ...providerData, role, content: text, tool_calls };
}

function partsOf(text: string, images: Image[]): object[] {
  const urls = images.map(({ type, base64 }) => ({ url: `data:${type};base64,${base64}` }));
  return [{ type: "text", text }, ...urls.map((image_url) => ({ type: "image_url", image_url }))];
}

function addCallPiece(calls: ToolCall[], known: KnownCalls, piece: CallPiece): void {
  const { name, arguments: json } = piece.function ?? {};
  const call = callOf(piece, calls, known);
  call.id ||= `${piece.id ?? ""}`;
  call.name ||= `${name ?? ""}`;
  call.arguments += typeof json === "string" ? json : json ? JSON.stringify(json) : "";
  if (piece.extra_content) call.providerData = { extra_content: piece.extra_content };
  known.set(piece.index, call);
  if (call.id) known.set(call.id, call);
}

/** The call that a piece belongs to. A new one is added to `calls`. */
function callOf(piece: CallPiece, calls: ToolCall[], known: KnownCalls): ToolCall {
  const withSameId = piece.id ? known.get(piece.id) : undefined;
  const expected = typeof piece.index === "number"
    ? known.get(piece.index)
    : withSameId ?? calls.at(-1);
  if (expected && !isAnotherCall(expected, piece)) return expected;

  // A piece with no name goes back to the call that has its ID, or else calls the same tool again.
  const hasName = Boolean(piece.function?.name);
  if (expected && !hasName && withSameId && withSameId !== expected) return withSameId;
  const call = { id: "", name: hasName ? "" : expected?.name ?? "", arguments: "" };
  calls.push(call);
  return call;
}

/** Whether a piece belongs to a call other than `call`. Some servers give every call the same index, or none. */
function isAnotherCall(call: ToolCall, { id, function: called }: CallPiece): boolean {
  if (id && call.id && id !== call.id) return true;
  const { name, arguments: json } = called ?? {};
  const hasOtherName = name && name !== call.name;
  const opensArguments = json && (typeof json !== "string" || json.startsWith("{"));
  if (!hasOtherName && !opensArguments) return false;
  return call.arguments.trimEnd().endsWith("}") && parseArguments(call.arguments) !== undefined;
}

/** Reasoning is kept under the field that it came in, since servers want it back there. */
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

export function asFunction(tool: ToolDescription): object {
  return { type: "function", function: describeTool(tool) };
}
