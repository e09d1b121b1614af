/** Anthropic's Messages API. Only here does it cache prompts, and return the model's thinking. */
import { Failure } from "../../system/errors.ts";
import type { Endpoint, ListedModel } from "../endpoint.ts";
import { type Message, type ToolCall, usageOf } from "../messages.ts";
import { describeTool, parseArguments } from "../tool_description.ts";
import type { Turn } from "../turns.ts";
import type { ChatRequest, Dialect, Draft } from "./dialect.ts";
import { withValidCalls } from "./valid_calls.ts";

/** The API insists on a limit, and thinking counts towards it. */
const MAX_TOKENS = 32_000;
const MAX_PAGES = 100;
const CACHED = { type: "ephemeral" };
/**
 * Thinking is signed together with all that came before it. Old results are trimmed, so the server
 * must drop the thinking that no longer matches. By default it refuses the whole request.
 */
const THINKING = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
/**
 * These models refuse to turn thinking off, and they write their notes between calls as thinking.
 * Sonnet's `between_tools` is of no use here, since it cannot be combined with `block_binding`.
 */
const ALWAYS_THINKS = /claude-(fable|mythos|(opus|sonnet)-(5-[5-9]\b|[6-9]))/;
const BETAS = ["thinking-binding-controls-2026-08-01", "thinking-display-updates-2026-08-18"];

const ENDINGS = new Map([
  ["end_turn", "stop"],
  ["stop_sequence", "stop"],
  ["tool_use", "tool_calls"],
  ["max_tokens", "length"],
  ["refusal", "content_filter"],
  ["schema_enforcement_failed", "error"],
]);

interface Block {
  type: string;
  [field: string]: unknown;
}

interface StreamEvent {
  type: string;
  index: number;
  message?: { usage?: Record<string, unknown> };
  content_block: Block;
  delta?: {
    text?: string;
    partial_json?: string;
    thinking?: string;
    signature?: string;
    stop_reason?: string;
    stop_details?: { category?: string; explanation?: string };
  };
  usage?: Record<string, unknown>;
}

export const anthropic: Dialect = {
  chatPath: "/messages",
  imagesInResults: true,

  headers: (key) => ({
    "anthropic-version": "2023-06-01",
    "anthropic-beta": BETAS.join(","),
    ...key && { "x-api-key": key },
  }),

  async models(get): Promise<ListedModel[]> {
    const models: ListedModel[] = [];
    let path = "/models";
    for (let page = 0; page < MAX_PAGES; page++) {
      const { data, has_more, last_id } = Object(await get(path));
      for (const row of Array.isArray(data) ? data : []) {
        models.push({ name: String(row?.id), contextTokens: row?.max_input_tokens ?? undefined });
      }
      if (!has_more) return models;
      path = `/models?after_id=${encodeURIComponent(last_id)}`;
    }
    throw new Failure(`The server's list of models has no end after ${MAX_PAGES} pages.`);
  },

  body(chat): Record<string, unknown> {
    const { turns, tools, temperature } = chat;
    const messages = messagesOf(turns);
    const system = messages[0]?.role === "system" ? messages.shift()?.content : null;
    return {
      max_tokens: MAX_TOKENS,
      tools: tools?.map((tool) => describeTool(tool, "input_schema")),
      system,
      messages,
      cache_control: CACHED,
      temperature,
      ...thinkingFields(chat),
    };
  },

  reader(draft: Draft, { model = "" }: Endpoint): (event: StreamEvent) => string {
    const calls = new Map<number, ToolCall>();
    const blocks = new Map<number, Block>();
    const counts = new Map<string, number>();
    /** Thinking is kept with the text or the call that follows it, so it goes back in its place. */
    const waiting: Block[] = [];

    function start(index: number, block: Block): string {
      blocks.set(index, block);
      if (block.type === "thinking" || block.type === "redacted_thinking") waiting.push(block);
      if (block.type === "tool_use") {
        const call: ToolCall = { id: `${block.id ?? ""}`, name: `${block.name}`, arguments: "" };
        if (ALWAYS_THINKS.test(model)) draft.notes.push(...notesIn(waiting));
        if (waiting.length > 0) call.providerData = { thinking: waiting.splice(0) };
        calls.set(index, call);
        draft.calls.push(call);
      }
      if (block.type !== "text") return "";
      if (waiting.length > 0) {
        draft.providerData.thinking = [...thinkingOf(draft), ...waiting.splice(0)];
      }
      return `${draft.content && "\n\n"}${block.text ?? ""}`;
    }

    /** The counts are running totals, and a later event may leave some out. */
    function count(usage: Record<string, unknown>): void {
      for (const [name, tokens] of Object.entries(usage)) {
        if (typeof tokens === "number") counts.set(name, tokens);
      }
      const of = (name: string): number => counts.get(`${name}_tokens`) ?? 0;
      const prompt = of("input") + of("cache_creation_input") + of("cache_read_input");
      draft.usage = usageOf(prompt, of("output"), of("cache_read_input"));
    }

    return ({ type, index, message, content_block, delta = {}, usage = message?.usage }) => {
      if (usage) count(usage);
      if (type === "content_block_start") return start(index, content_block);
      const { stop_reason, stop_details, partial_json = "", thinking, signature, text = "" } =
        delta;
      if (stop_reason) draft.finish = ENDINGS.get(stop_reason) ?? `${stop_reason}`;
      if (stop_details) {
        const { category, explanation } = stop_details;
        draft.finishDetail = [category, explanation].filter(Boolean).join(": ");
      }
      const call = calls.get(index);
      if (call) call.arguments += partial_json;
      const block = blocks.get(index);
      if (block && thinking) block.thinking += thinking;
      if (block && signature) block.signature = signature;
      return text;
    };
  },
};

/** The fields of a request that say whether the model thinks, and how hard. */
function thinkingFields({ turns, endpoint, effort }: ChatRequest): object {
  if (ALWAYS_THINKS.test(endpoint.model ?? "")) {
    return {
      thinking: { ...THINKING, display: "updates" },
      output_config: effort ? { effort: effort === "none" ? "low" : effort } : null,
    };
  }
  if (effort === "none") return { thinking: { type: "disabled" } };
  if (effort) return { thinking: THINKING, output_config: { effort } };
  // Older models refuse adaptive thinking, so it is named only once it is in use.
  const carriers = turns.flatMap((turn) => [turn, ...turn.calls ?? []]);
  return carriers.some((one) => thinkingOf(one).length > 0) ? { thinking: THINKING } : {};
}

/** With `display: "updates"`, reasoning comes empty, so any text is meant for the user. */
function notesIn(thinking: Block[]): string[] {
  return thinking.map((block) => `${block.thinking ?? ""}`.trim()).filter(Boolean);
}

function thinkingOf({ providerData }: Pick<Message, "providerData">): Block[] {
  return Array.isArray(providerData?.thinking) ? providerData.thinking : [];
}

/** Results are the user's, and all the results of one reply must share a message. */
function messagesOf(turns: Turn[]): { role: string; content: Block[] }[] {
  const messages: ReturnType<typeof messagesOf> = [];
  for (const turn of withValidCalls(turns)) {
    const role = turn.role === "tool" ? "user" : turn.role;
    const previous = messages.at(-1);
    if (previous?.role === role) previous.content.push(...blocksOf(turn));
    else messages.push({ role, content: blocksOf(turn) });
  }
  return messages;
}

function blocksOf(turn: Turn): Block[] {
  const { parts, calls = [], answers, isError, images = [] } = turn;
  // A text that is blank is refused.
  const shown: Block[] = parts.filter(({ text }) => text.trim()).map(({ text, endsPrefix }) => {
    return { type: "text", text, ...endsPrefix && { cache_control: CACHED } };
  });
  for (const { type: media_type, base64: data } of images) {
    shown.push({ type: "image", source: { type: "base64", media_type, data } });
  }
  if (answers) {
    const status = isError && { is_error: true };
    return [{ type: "tool_result", tool_use_id: answers.id, content: shown, ...status }];
  }
  return [
    ...thinkingOf(turn),
    ...shown,
    ...calls.flatMap((call) => [
      ...thinkingOf(call),
      { type: "tool_use", id: call.id, name: call.name, input: parseArguments(call.arguments) },
    ]),
  ];
}
