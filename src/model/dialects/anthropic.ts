/** Anthropic's Messages API. Only here does it cache prompts, and return the model's thinking. */
import { Failure } from "../../system/errors.ts";
import { type Message, type ToolCall, usageOf } from "../messages.ts";
import { parseArguments, schemaOf } from "../tool_description.ts";
import type { Turn } from "../turns.ts";
import type { Dialect, Draft, ListedModel } from "./dialect.ts";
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
  delta?: Record<string, string | undefined>;
  usage?: Record<string, unknown>;
}

export const anthropic: Dialect = {
  chatPath: () => "/messages",
  imagesInResults: true,

  headers: (key) => ({
    "anthropic-version": "2023-06-01",
    "anthropic-beta": "thinking-binding-controls-2026-08-01",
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

  body({ turns, tools, temperature, effort }): Record<string, unknown> {
    const messages = messagesOf(turns);
    const system = messages[0]?.role === "system" ? messages.shift()?.content : null;
    const described = tools.map((tool) => {
      return { name: tool.name, description: tool.description, input_schema: schemaOf(tool) };
    });
    // Older models refuse adaptive thinking, so it is named only where it is wanted or in use.
    const thinks = effort ||
      turns.flatMap((one) => [one, ...one.calls ?? []]).some((one) => thinkingOf(one).length);
    return {
      max_tokens: MAX_TOKENS,
      tools: tools.length > 0 ? described : null,
      system,
      messages,
      cache_control: CACHED,
      temperature,
      ...thinks && { thinking: effort === "none" ? { type: "disabled" } : THINKING },
      output_config: effort && effort !== "none" ? { effort } : null,
    };
  },

  reader(draft: Draft): (event: StreamEvent) => string {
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
      const { stop_reason, partial_json = "", thinking, signature, text = "" } = delta;
      if (stop_reason) draft.finish = ENDINGS.get(stop_reason) ?? `${stop_reason}`;
      const call = calls.get(index);
      if (call) call.arguments += partial_json;
      const block = blocks.get(index);
      if (block && thinking) block.thinking += thinking;
      if (block && signature) block.signature = signature;
      return text;
    };
  },
};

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
  const { parts, calls = [], answers, images = [] } = turn;
  // A text that is blank is refused.
  const shown: Block[] = parts.filter(({ text }) => text.trim()).map(({ text, endsPrefix }) => {
    return { type: "text", text, ...endsPrefix && { cache_control: CACHED } };
  });
  for (const { type: media_type, base64: data } of images) {
    shown.push({ type: "image", source: { type: "base64", media_type, data } });
  }
  if (answers) return [{ type: "tool_result", tool_use_id: answers.id, content: shown }];
  return [
    ...thinkingOf(turn),
    ...shown,
    ...calls.flatMap((call) => [
      ...thinkingOf(call),
      { type: "tool_use", id: call.id, name: call.name, input: parseArguments(call.arguments) },
    ]),
  ];
}
