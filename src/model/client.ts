/** A model behind an HTTP API: fits a request to its context window, sends it, and reads the reply. */
import { deepMerge } from "@std/collections/deep-merge";
import { type AgentEvent, type Events, type Model, warning } from "../agent/events.ts";
import type { Settings } from "../settings/shape.ts";
import { UsageError } from "../system/errors.ts";
import { byteLength } from "../system/excerpts.ts";
import type { Tool } from "../tools/tool.ts";
import { budgetFor, ContextWindow, sizeOf } from "./context_window.ts";
import { chatCompletions, describeTools } from "./dialects/chat_completions.ts";
import type { Dialect } from "./dialects/dialect.ts";
import { checkUsable, type Endpoint, endpointOf, headersFor, hideKey } from "./endpoint.ts";
import { ServerError } from "./http.ts";
import type { Message, ModelRequest, Reply } from "./messages.ts";
import { type Connection, sourceOf, streamReply } from "./reply.ts";
import { asText, describeInText } from "./text_protocol.ts";

/** What an extra can add to a client. */
export interface ModelHooks {
  /** Chat APIs, by the name that a provider's `api` gives. */
  dialects?: Record<string, () => Promise<Dialect>>;
  /** Is called with each client that is made, and may set its optional members. */
  connect?(client: ModelClient): void;
}

/** What a server has shown that it needs. A null field is one that it refuses. */
interface Quirks {
  protocol: Settings["protocol"];
  refusesImages?: boolean;
  fields: Record<string, unknown>;
}

export interface FailedRequest {
  error: ServerError;
  request: ModelRequest;
  sent: Message[];
  toolBytes: number;
  quirks: Quirks;
}

/** The client for the model that the settings name, or undefined if they name none. */
export function clientFor(settings: Settings, extras: ModelHooks[]): ModelClient | undefined {
  const endpoint = endpointOf(settings);
  return endpoint && new ModelClient(endpoint, settings, extras);
}

export class ModelClient implements Model {
  budget: number;
  isSmall: boolean;
  quirks: Quirks;
  prepare?: Model["prepare"];
  /** The names of the models that the server offers. */
  list?: (signal?: AbortSignal) => Promise<string[]>;
  trace?: Connection["trace"];
  markupFor?: Connection["markupFor"];
  /** Returns once a request is worth another try, and else throws. */
  recover?: (failed: FailedRequest) => Events<void>;
  readonly #window = new ContextWindow();

  constructor(
    readonly endpoint: Endpoint,
    readonly settings: Settings,
    readonly extras: ModelHooks[],
  ) {
    endpoint.headers = headersFor(endpoint, settings);
    this.budget = budgetFor(endpoint.context_tokens);
    this.isSmall = settings.small_model ?? false;
    this.quirks = { protocol: settings.protocol, fields: {} };
    for (const extra of extras) extra.connect?.(this);
    checkUsable(endpoint);
  }

  hideKey(text: string): string {
    return hideKey(text, this.endpoint);
  }

  async *reply(request: ModelRequest): Events<Reply> {
    if (!this.endpoint.model) await this.prepare?.(request.signal);
    const tools = request.hidesTools ? [] : request.tools;
    const asJson = JSON.stringify(describeTools(tools));
    const dialect = await this.dialect();
    while (true) {
      const { quirks, quirks: { protocol } } = this;
      const toolBytes = byteLength(protocol === "text" ? describeInText(tools) : asJson);
      const sent = yield* this.#fitted(request.messages, toolBytes);
      const body = this.#body(dialect, sent, tools);
      const fitted = { ...request, messages: sent };
      try {
        return yield* streamReply({ ...this, protocol }, dialect, body, fitted);
      } catch (error) {
        if (!(error instanceof ServerError) || !this.recover) throw error;
        yield* this.recover({ error, request, sent, toolBytes, quirks });
      }
    }
  }

  async dialect(): Promise<Dialect> {
    const { api = "openai", key } = this.endpoint;
    const loaders = new Map(this.extras.flatMap(({ dialects = {} }) => Object.entries(dialects)));
    const dialect = await loaders.get(api)?.() ?? (api === "openai" && chatCompletions);
    const choices = [...new Set(["openai", ...loaders.keys()])].join(", ");
    if (!dialect) throw new UsageError(`There is no api named ${api}. Choose from: ${choices}.`);
    this.endpoint.dialectHeaders = dialect.headers?.(key);
    return dialect;
  }

  *#fitted(messages: Message[], toolBytes: number): Generator<AgentEvent, Message[]> {
    const { context_tokens } = this.endpoint;
    const sent = this.#window.fit(messages, this.budget - toolBytes);
    if (sizeOf(sent.filter(({ pinned }) => pinned)) + toolBytes > budgetFor(context_tokens)) {
      const cause = `The question does not fit a context window of ${context_tokens} tokens.`;
      throw new UsageError(`${cause} Shorten it, or raise context_tokens.`);
    }
    if (this.quirks.refusesImages && messages.some(({ images }) => images)) {
      yield warning("The model takes no images. It gets the text in them.");
    }
    const loss = lossIn(sent, messages);
    if (loss) yield warning(loss);
    return sent;
  }

  #body(dialect: Dialect, sent: Message[], tools: readonly Tool[]): object {
    const { endpoint, settings: { temperature, reasoning_effort: effort } } = this;
    const { protocol, refusesImages, fields } = this.quirks;
    const messages = sent.map((message) => {
      const { from = sourceOf(endpoint), ...providerData } = message.providerData ?? {};
      const images = refusesImages ? undefined : message.images;
      if (from === sourceOf(endpoint)) return { ...message, images, providerData };
      const calls = message.calls?.map((call) => ({ ...call, providerData: undefined }));
      return { ...message, images, calls, providerData: undefined };
    });
    const chat = protocol === "text"
      ? { messages: asText(messages, tools), tools: [] }
      : { messages, tools };
    const body = dialect.body({ ...chat, endpoint, temperature, effort });
    const ours: typeof body = { model: endpoint.model ?? "default", stream: true, ...body };
    const all: object = deepMerge(ours, { ...endpoint.body, ...fields }, { arrays: "replace" });
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
  }
}

/** What fitting the window has cost. Results that the model has already replied to do not count. */
function lossIn(sent: Message[], whole: Message[]): string | undefined {
  const advice = "to fit the context window. If the model can take more, raise context_tokens.";
  const newest = whole.slice(whole.findLastIndex(({ role }) => role === "assistant") + 1);
  if (newest.length > 0 && sizeOf(sent.slice(-newest.length)) < sizeOf(newest)) {
    return `Some of what was read was cut ${advice}`;
  }
  const earlier = whole.slice(0, whole.findLastIndex(({ pinned }) => pinned));
  const kept = new Set(sent);
  if (earlier.some((message) => message.role === "user" && !kept.has(message))) {
    return `Earlier turns were left out ${advice}`;
  }
}
