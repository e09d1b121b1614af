/** Ollama's own chat API. Only here can a request set the context size, and forbid trimming. */
import type { ListedModel } from "../endpoint.ts";
import { type Message, usageOf } from "../messages.ts";
import { parseArguments } from "../tool_description.ts";
import { asFunction } from "./chat_completions.ts";
import { type Dialect, type Draft, parametersIn } from "./dialect.ts";

interface Line {
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: object } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

export const ollama: Dialect = {
  chatPath: "/api/chat",

  async models(get): Promise<ListedModel[]> {
    const { models, data } = Object(await get("/api/tags"));
    const rows = models ?? data;
    return (Array.isArray(rows) ? rows : []).map((row) => ({
      name: String(row?.name ?? row?.id),
      parameters: parametersIn(`${row?.details?.parameter_size}`),
      canChat: row?.capabilities?.includes?.("completion"),
      isRemote: Boolean(row?.remote_host || row?.remote_model),
    }));
  },

  body: ({ turns, tools, endpoint, temperature, effort }) => ({
    think: effort === "none" ? false : effort,
    tools: tools?.map(asFunction),
    messages: turns.map(toWire),
    options: { num_ctx: endpoint.context_tokens, temperature: temperature ?? undefined },
    // Without these, an overflow drops the oldest messages, the question too, and answers 200.
    truncate: false,
    shift: false,
  }),

  reader: (draft: Draft) => (line: Line): string => {
    const { content = "", thinking, tool_calls } = line.message ?? {};
    if (thinking) draft.providerData.thinking = `${draft.providerData.thinking ?? ""}${thinking}`;
    for (const { id = "", function: { name, arguments: args } } of tool_calls ?? []) {
      draft.calls.push({ id, name: String(name), arguments: JSON.stringify(args ?? {}) });
    }
    if (line.done) {
      draft.finish = String(line.done_reason ?? "stop");
      draft.usage = usageOf(line.prompt_eval_count, line.eval_count);
    }
    return content;
  },
};

function toWire({ role, content, calls, providerData, answers, images }: Message): object {
  return {
    role,
    content,
    images: images?.map(({ base64 }) => base64),
    thinking: providerData?.thinking,
    tool_calls: calls?.map(({ id, name, arguments: json }) => {
      return { id, function: { name, arguments: parseArguments(json) ?? {} } };
    }),
    tool_name: answers?.name,
    tool_call_id: answers?.id,
  };
}
