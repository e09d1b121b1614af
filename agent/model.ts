/** A model behind an HTTP API: one streamed reply, and what to do when the server refuses. */
import { delay } from "@std/async/delay";
import type { Settings } from "../config.ts";
import { byteLength } from "../tools/format.ts";
import type { Tool } from "../tools/tool.ts";
import { Failure, messageOf, UsageError } from "../workspace/errors.ts";
import { budgetOf, fit, sizeOf } from "./context.ts";
import { alternating, describeTools, type Dialect, type Draft } from "./dialect.ts";
import { checkUsable, type Endpoint, endpointOf } from "./endpoint.ts";
import type { Working } from "./events.ts";
import { DONE, hideKey, request, retryDelay } from "./http.ts";
import type { Message } from "./messages.ts";
import { openai } from "./openai.ts";
import { ServerError } from "./refusals.ts";
import { checkEnding, messageFrom } from "./reply.ts";
import { asText, describeInText } from "./text_protocol.ts";
import { VisibleText } from "./visible.ts";

const MAX_SHRINKS = 4;
const SHRINK_TO = 0.6;

export interface ModelRequest {
  messages: Message[];
  tools: readonly Tool[];
  /** False to offer no tools. Calls that the model writes anyway are still told from its answer. */
  mayCall: boolean;
  signal?: AbortSignal;
}

export interface Reply {
  message: Message;
  /** The text for the user, without reasoning or calls. */
  text: string;
  /** Whether the output limit ended it. */
  isCut: boolean;
  /** The messages as the model got them, after fitting its window. */
  sent: Message[];
}

/** The model that the settings name, or undefined if they name none. */
export function connect(settings: Settings): Model | undefined {
  const endpoint = endpointOf(settings);
  return endpoint && new Model(endpoint, settings);
}

export class Model {
  /** How many bytes a request may hold. It falls when a server says "too long". */
  budget: number;
  readonly #dialect: Dialect;
  #usesText: boolean;
  /** Fields that this server has shown that it needs, or as null, that it refuses. */
  readonly #learned: Record<string, unknown> = {};

  constructor(readonly endpoint: Endpoint, readonly settings: Settings) {
    checkUsable(endpoint);
    this.budget = budgetOf(endpoint.context_tokens);
    this.#dialect = openai;
    this.#usesText = settings.protocol === "text";
  }

  async *reply(asked: ModelRequest): Working<Reply> {
    const tools = asked.mayCall ? asked.tools : [];
    for (let retries = 0, shrinks = 0;;) {
      const usesText = this.#usesText;
      const toolBytes = byteLength(
        usesText ? describeInText(tools) : JSON.stringify(describeTools(tools)),
      );
      const sent = this.#fitted(asked.messages, toolBytes);
      try {
        const body = await this.#body(
          usesText ? asText(sent, tools) : sent,
          usesText ? [] : tools,
          asked.signal,
        );
        return { ...yield* this.#stream(body, asked, sizeOf(sent)), sent };
      } catch (error) {
        const wait = retryDelay(error, retries);
        if (wait !== undefined) {
          retries++;
          yield { type: "notice", message: `${messageOf(error)} Trying again.` };
          await delay(wait, { signal: asked.signal });
        } else if (
          error instanceof ServerError && error.kind === "too_long" && shrinks++ < MAX_SHRINKS
        ) {
          const smaller = SHRINK_TO * (sizeOf(sent) + toolBytes);
          const size = sizeOf(fit(asked.messages, smaller - toolBytes)) + toolBytes;
          if (size >= sizeOf(sent) + toolBytes) throw error;
          this.budget = Math.max(smaller, size);
          yield {
            type: "notice",
            message: "The request was too long for the model. Sending less.",
          };
        } else yield { type: "notice", message: this.#adapt(error, usesText) };
      }
    }
  }

  /** The names of the models that the server offers. */
  async list(signal?: AbortSignal): Promise<string[]> {
    type Listing = Partial<Record<"data" | "models", { id?: string; name?: string }[]>>;
    const [listing] = await Array.fromAsync(
      request<Listing>(this.endpoint, this.#dialect.modelsPath, undefined, signal),
    );
    const rows = typeof listing === "object" ? listing.data ?? listing.models : undefined;
    return Array.isArray(rows) ? rows.map((row) => String(row?.id ?? row?.name)) : [];
  }

  #fitted(messages: Message[], toolBytes: number): Message[] {
    const fitted = fit(messages, this.budget - toolBytes);
    const needed = sizeOf(fitted.filter(({ pinned }) => pinned)) + toolBytes;
    if (needed <= budgetOf(this.endpoint.context_tokens)) return fitted;
    throw new UsageError(
      `The question does not fit a window of ${this.endpoint.context_tokens} tokens. ` +
        "Shorten it, or raise context_tokens.",
    );
  }

  async #body(messages: Message[], tools: readonly Tool[], signal?: AbortSignal): Promise<object> {
    const { endpoint } = this;
    // A local server often has one model. One that cannot list its models may not need a name.
    endpoint.model ??= (await this.list(signal).catch(() => []))[0] ?? "default";
    const fields = {
      model: endpoint.model,
      stream: true,
      tools: tools.length > 0 ? describeTools(tools) : null,
      ...this.#dialect.body(alternating(messages), endpoint, this.settings.temperature),
      ...endpoint.body,
      ...this.#learned,
    };
    return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
  }

  async *#stream(
    body: object,
    asked: ModelRequest,
    sentBytes: number,
  ): Working<Omit<Reply, "sent">> {
    const draft: Draft = { content: "", calls: [], carried: {} };
    const read = this.#dialect.reader(draft);
    const visible = new VisibleText();
    for await (
      const piece of request<never>(this.endpoint, this.#dialect.chatPath, body, asked.signal)
    ) {
      if (piece === DONE) draft.finish ??= "stop";
      const text = piece === DONE ? "" : read(piece);
      draft.content += text;
      const shown = visible.push(text);
      if (shown) yield { type: "answer_delta", text: hideKey(shown, this.endpoint) };
    }
    if (draft.usage) yield { type: "usage", usage: draft.usage };
    for (const message of checkEnding(draft, sentBytes)) yield { type: "notice", message };

    const { message, text } = messageFrom(draft, asked.tools);
    if (text.length > visible.shown.length && text.startsWith(visible.shown)) {
      yield {
        type: "answer_delta",
        text: hideKey(text.slice(visible.shown.length), this.endpoint),
      };
    }
    return { message, text: hideKey(text, this.endpoint), isCut: draft.finish === "length" };
  }

  /** Changes how requests are made so that `error` does not recur, or throws it. */
  #adapt(error: unknown, usedText: boolean): string {
    const kind = error instanceof ServerError && error.kind;
    if (kind === "no_usage" && !("stream_options" in this.#learned)) {
      this.#learned.stream_options = null;
      return "The server does not report token use.";
    }
    if (kind === "effort" && !("reasoning_effort" in this.#learned)) {
      this.#learned.reasoning_effort = "none";
      return "This model takes tools only with its reasoning off. Turning it off.";
    }
    if ((kind !== "no_tools" && kind !== "effort") || usedText) throw error;
    if (this.settings.protocol === "native") {
      throw new Failure(`${messageOf(error)}\nUse --protocol text.`);
    }
    if (kind === "effort") this.#learned.reasoning_effort = null;
    this.#usesText = true;
    return "The server refuses native tools. Using the text protocol.";
  }
}
