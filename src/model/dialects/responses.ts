/** OpenAI's Responses API. Only here do its models reason and call tools in one request. */
import { type Message, usageOf } from "../messages.ts";
import { describeTool } from "../tool_description.ts";
import type { Turn } from "../turns.ts";
import type { Dialect, Draft } from "./dialect.ts";
import { withValidCalls } from "./valid_calls.ts";

/** Older models cache any prefix unasked, and refuse a breakpoint. */
const TAKES_BREAKPOINTS = /^gpt-(5\.[6-9]|[6-9])/;
/** These do not reason, and refuse to be asked for their reasoning. */
const NEVER_REASONS = /gpt-[34]|-chat/;

interface Item {
  type: string;
  [field: string]: unknown;
}

interface StreamEvent {
  type: string;
  delta: string;
  item: Item;
  response?: {
    incomplete_details?: { reason?: string };
    usage?: {
      input_tokens: number;
      output_tokens: number;
      input_tokens_details?: { cached_tokens?: number };
    };
  };
}

export const responses: Dialect = {
  chatPath: "/responses",
  imagesInResults: true,

  body({ turns, tools, endpoint, temperature, effort }): Record<string, unknown> {
    const marks = TAKES_BREAKPOINTS.test(endpoint.model ?? "") &&
      endpoint.body?.prompt_cache_options !== null;
    return {
      // A strict schema would make every optional argument required.
      tools: tools?.map((tool) => ({ type: "function", ...describeTool(tool), strict: false })),
      input: withValidCalls(turns).flatMap((turn) => itemsOf(turn, marks)),
      // With nothing stored, the reasoning has to travel with each request.
      store: false,
      include: NEVER_REASONS.test(endpoint.model ?? "") ? null : ["reasoning.encrypted_content"],
      reasoning: effort ? { effort } : null,
      temperature,
    };
  },

  reader(draft: Draft): (event: StreamEvent) => string {
    /** Reasoning is kept with the text or the call that follows it, and is refused without one. */
    const waiting: Item[] = [];

    function add(item: Item): void {
      if (item.type === "reasoning") {
        const { type, id, summary = [], content, encrypted_content } = item;
        // Nothing is stored on the server, so an item that has only an ID cannot be sent back.
        const hasText = Array.isArray(content) && content.length > 0;
        if (encrypted_content) waiting.push({ type, id, summary, encrypted_content });
        else if (hasText) waiting.push({ type, id, summary, content });
      } else if (item.type === "function_call") {
        draft.calls.push({
          id: `${item.call_id ?? ""}`,
          name: `${item.name}`,
          arguments: `${item.arguments ?? ""}`,
          ...waiting.length > 0 && { providerData: { reasoning: waiting.splice(0) } },
        });
      } else if (item.type === "message") {
        if (item.phase) draft.providerData.phase = item.phase;
        if (waiting.length === 0) return;
        draft.providerData.reasoning = [...reasoningOf(draft), ...waiting.splice(0)];
      }
    }

    return ({ type, delta, item, response }) => {
      if (response?.usage) {
        const { input_tokens, output_tokens, input_tokens_details } = response.usage;
        draft.usage = usageOf(input_tokens, output_tokens, input_tokens_details?.cached_tokens);
      }
      switch (type) {
        case "response.output_item.added":
          return item.type === "message" && draft.content ? "\n\n" : "";
        case "response.output_text.delta":
          return delta;
        case "response.refusal.delta":
          draft.finish = "content_filter";
          return delta;
        case "response.output_item.done":
          add(item);
          break;
        case "response.completed":
          draft.finish ??= "stop";
          break;
        case "response.incomplete":
          draft.finish ??= incompleteEnding(response?.incomplete_details?.reason);
      }
      return "";
    };
  },
};

/** An unknown reason gets a prefix, so that it cannot pass for an ordinary ending. */
function incompleteEnding(reason = "max_output_tokens"): string {
  if (reason === "max_output_tokens") return "length";
  return reason === "content_filter" ? reason : `incomplete: ${reason}`;
}

function reasoningOf({ providerData }: Pick<Message, "providerData">): Item[] {
  return Array.isArray(providerData?.reasoning) ? providerData.reasoning : [];
}

function itemsOf(turn: Turn, marksPrefixes: boolean): Item[] {
  const { role, content, parts, answers, images = [] } = turn;
  if (role === "assistant") return outputOf(turn);
  const shown: Item[] = parts.map(({ text, endsPrefix }) => ({
    type: "input_text",
    text,
    ...marksPrefixes && endsPrefix && { prompt_cache_breakpoint: { mode: "explicit" } },
  }));
  for (const { type, base64 } of images) {
    shown.push({ type: "input_image", image_url: `data:${type};base64,${base64}`, detail: "auto" });
  }
  if (!answers) return [{ type: "message", role, content: shown }];
  const output = images.length > 0 ? shown : content;
  return [{ type: "function_call_output", call_id: answers.id, output }];
}

/** A reply as the items that it came in. */
function outputOf(message: Message): Item[] {
  const { role, content, calls = [], providerData } = message;
  const text = { type: "message", role, content, phase: providerData?.phase };
  return [
    ...content.trim() ? [...reasoningOf(message), text] : [],
    ...calls.flatMap((call) => [
      ...reasoningOf(call),
      { type: "function_call", call_id: call.id, name: call.name, arguments: call.arguments },
    ]),
  ];
}
