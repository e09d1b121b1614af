/** A model behind an HTTP API: how a request is made, and remade when the server refuses it. */
import { delay } from "@std/async/delay";
import { deepMerge } from "@std/collections/deep-merge";
import { budgetFor, ContextWindow, sizeOf } from "../agent/context.ts";
import { type Events, type Model, warning } from "../agent/events.ts";
import type { Message, ModelRequest, Reply } from "../agent/messages.ts";
import type { Settings } from "../config.ts";
import { byteLength } from "../tools/format.ts";
import type { Tool } from "../tools/tool.ts";
import { Failure, UsageError } from "../workspace/errors.ts";
import { chatCompletions, describeTools } from "./chat_completions.ts";
import {
  candidatesOf,
  checkUsable,
  type Endpoint,
  endpointOf,
  headersFor,
  parametersIn,
} from "./endpoint.ts";
import { describeWait, hideKey, request, retryDelay, ServerError } from "./http.ts";
import {
  type Dialect,
  type Dialects,
  type ExchangeListener,
  type ListedModel,
  sourceOf,
  streamReply,
} from "./reply.ts";
import { asText, describeInText } from "./text_protocol.ts";

const NO_IMAGES = "The model takes no images. It gets the text in them.";
const TOO_LONG = "The request was too long for the model. Sending less.";

const LIST_SECONDS = 10;
const MAX_SHRINKS = 4;
const SHRINK_TO = 0.6;
/** Models of fewer parameters than this do not use tools well. */
const SMALL_BELOW = 7e9;

/** The client for the model that the settings name, or undefined if they name none. */
export function clientFor(settings: Settings, dialects: Dialects): ModelClient | undefined {
  const endpoint = endpointOf(settings);
  return endpoint && new ModelClient(endpoint, settings, dialects);
}

export function firstChatModel(models: ListedModel[]): string | undefined {
  return models.find(({ name, canChat }) => canChat ?? !/embed/i.test(name))?.name;
}

export class ModelClient implements Model {
  /** How many bytes a request may hold. It falls when a server says "too long". */
  budget: number;
  /** If set, it is shown each request and reply, with the key hidden. */
  trace?: ExchangeListener;
  /** What this server has shown that it needs. A null field is one that it refuses. */
  #quirks: Quirks;
  /** What the server's list says of the model. */
  #listing?: ListedModel;
  readonly #window = new ContextWindow();

  constructor(
    readonly endpoint: Endpoint,
    readonly settings: Settings,
    readonly dialects: Dialects,
  ) {
    checkUsable(endpoint);
    endpoint.headers = headersFor(endpoint, settings);
    endpoint.base_url = candidatesOf(endpoint)[0].base_url;
    this.budget = budgetFor(endpoint.context_tokens);
    this.#quirks = { usesText: settings.protocol === "text", fields: {} };
  }

  /** Whether the model does better with excerpts alone than with tools. */
  get isSmall(): boolean {
    const { model = "", is_local = false } = this.endpoint;
    const parameters = this.#listing?.parameters ?? parametersIn(model);
    return this.settings.small_model ?? (parameters ? parameters < SMALL_BELOW : is_local);
  }

  /** Learns what only the server knows: which model it has, how large, and with what window. */
  async prepare(signal?: AbortSignal): Promise<void> {
    const { endpoint } = this;
    if (this.#listing || (endpoint.model && !endpoint.is_local)) return;
    // A server that cannot list its models may not need a name.
    const listed = await this.listed(signal).catch(() => []);
    const model = endpoint.model ??= firstChatModel(listed) ?? "default";
    // llama.cpp answers with its one model, whatever the name.
    this.#listing = listed.find(({ name }) => name === model || name === `${model}:latest`) ??
      (listed.length === 1 ? listed[0] : undefined);
    const tokens = Number(this.#listing?.contextTokens);
    if (tokens > 0 && !endpoint.hasChosenWindow) {
      endpoint.context_tokens = tokens;
      this.budget = budgetFor(tokens);
    }
  }

  hideKey(text: string): string {
    return hideKey(text, this.endpoint);
  }

  async *reply(asked: ModelRequest): Events<Reply> {
    const tools = asked.hidesTools ? [] : asked.tools;
    if (!this.endpoint.model) await this.prepare(asked.signal);
    const dialect = await this.#dialect();
    const { endpoint, trace } = this;
    for (let retries = 0, shrinks = 0;;) {
      const quirks = this.#quirks;
      const described = quirks.usesText
        ? describeInText(tools)
        : JSON.stringify(describeTools(tools));
      const toolBytes = byteLength(described);
      const sent = this.#fitted(asked.messages, toolBytes);
      const hasImages = asked.messages.some(({ images }) => images);
      if (quirks.refusesImages && hasImages) yield warning(NO_IMAGES);
      const loss = lossIn(sent, asked.messages);
      if (loss) yield warning(loss);
      const protocol = quirks.usesText ? "text" : this.settings.protocol;
      try {
        return yield* streamReply(
          { endpoint, dialect, trace },
          this.#body(dialect, sent, tools),
          sent,
          asked,
          protocol,
        );
      } catch (error) {
        const wait = retryDelay(error, retries);
        if (wait !== undefined) {
          retries++;
          yield { type: "notice", message: describeWait(wait, error) };
          await delay(wait, { signal: asked.signal });
        } else if (!(error instanceof ServerError)) {
          throw error;
        } else if (
          error.kind === "rejected" && !quirks.refusesImages && sent.some(({ images }) => images)
        ) {
          // Servers have no common wording for this. Any other cause shows itself on the next try.
          this.#quirks = { ...this.#quirks, refusesImages: true };
        } else if (error.kind === "too_long") {
          if (shrinks++ === MAX_SHRINKS || !this.#shrink(sent, toolBytes)) throw tooLong(error);
          yield warning(TOO_LONG);
        } else if (quirks === this.#quirks) { // else a parallel request has just learned the same
          yield { type: "notice", message: this.#adapt(error) };
        }
      }
    }
  }

  /** The names of the models that the server offers. */
  async list(signal?: AbortSignal): Promise<string[]> {
    return (await this.listed(signal)).map(({ name }) => name);
  }

  /** The first of the endpoint's ports that gives a list is used from then on. */
  async listed(signal?: AbortSignal): Promise<ListedModel[]> {
    const dialect = await this.#dialect();
    const timeout_seconds = Math.min(this.endpoint.timeout_seconds, LIST_SECONDS);
    const failures: unknown[] = [];
    for (const candidate of candidatesOf({ ...this.endpoint, timeout_seconds })) {
      try {
        const models = await dialect.models(async (path) => {
          return (await Array.fromAsync(request(candidate, path, undefined, signal)))[0];
        });
        this.endpoint.base_url = candidate.base_url;
        return models;
      } catch (error) {
        failures.push(error);
      }
    }
    throw failures[0];
  }

  async #dialect(): Promise<Dialect> {
    const { api = "openai", key } = this.endpoint;
    const dialects: Dialects = { openai: () => Promise.resolve(chatCompletions), ...this.dialects };
    if (!Object.hasOwn(dialects, api)) {
      throw new UsageError(
        `There is no api named ${api}. Choose from: ${Object.keys(dialects).join(", ")}.`,
      );
    }
    const dialect = await dialects[api]();
    this.endpoint.dialectHeaders = dialect.headers?.(key);
    return dialect;
  }

  #fitted(messages: Message[], toolBytes: number): Message[] {
    const fitted = this.#window.fit(messages, this.budget - toolBytes);
    const needed = sizeOf(fitted.filter(({ pinned }) => pinned)) + toolBytes;
    if (needed <= budgetFor(this.endpoint.context_tokens)) return fitted;
    throw new UsageError(
      `The question does not fit a window of ${this.endpoint.context_tokens} tokens. ` +
        "Shorten it, or raise context_tokens.",
    );
  }

  #body(dialect: Dialect, sent: Message[], tools: readonly Tool[]): object {
    const { endpoint, settings } = this;
    const { usesText, refusesImages, fields } = this.#quirks;
    const own = sent.map((message) => {
      const { from = sourceOf(endpoint), ...providerData } = message.providerData ?? {};
      const images = refusesImages ? undefined : message.images;
      if (from === sourceOf(endpoint)) return { ...message, images, providerData };
      const calls = message.calls?.map((call) => ({ ...call, providerData: undefined }));
      return { ...message, images, calls, providerData: undefined };
    });
    const chat = {
      messages: usesText ? asText(own, tools) : own,
      tools: usesText ? [] : tools,
      endpoint,
      temperature: settings.temperature,
      effort: settings.reasoning_effort,
    };
    const ours: Record<string, unknown> = {
      model: endpoint.model ?? "default",
      stream: true,
      ...dialect.body(chat),
    };
    const all: object = deepMerge(ours, { ...endpoint.body, ...fields }, { arrays: "replace" });
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
  }

  /** Lowers the budget below what was `sent`. False if nothing more can go. */
  #shrink(sent: Message[], toolBytes: number): boolean {
    const smaller = SHRINK_TO * (sizeOf(sent) + toolBytes);
    const size = sizeOf(new ContextWindow().fit(sent, smaller - toolBytes));
    if (size >= sizeOf(sent)) return false;
    this.budget = Math.max(smaller, size + toolBytes);
    return true;
  }

  /** Changes how requests are made so that `error` does not recur, and says how; or throws it. */
  #adapt(error: ServerError): string {
    const { usesText, fields } = this.#quirks;
    const learn = (field: string, value: unknown): void => {
      this.#quirks = { ...this.#quirks, fields: { ...fields, [field]: value } };
    };
    if (error.kind === "no_usage" && !("stream_options" in fields)) {
      learn("stream_options", null);
      return "The server does not report token use.";
    }
    // An effort that the user chose stays, and the native tools give way.
    const chosenEffort = this.settings.reasoning_effort ?? this.endpoint.body?.reasoning_effort;
    const mayDropEffort = error.kind === "effort" && !chosenEffort;
    if (mayDropEffort && !("reasoning_effort" in fields)) {
      learn("reasoning_effort", "none");
      return "This model takes tools only with its reasoning off. Turning it off.";
    }
    if ((error.kind !== "no_tools" && error.kind !== "effort") || usesText) throw error;
    if (this.settings.protocol === "native") {
      throw new Failure(`${error.message}\nUse --protocol text.`);
    }
    if (mayDropEffort) learn("reasoning_effort", null);
    this.#quirks = { ...this.#quirks, usesText: true };
    return "The server refuses native tools. Using the text protocol.";
  }
}

interface Quirks {
  usesText: boolean;
  refusesImages?: boolean;
  fields: Record<string, unknown>;
}

/** What fitting the window has cost. Results that the model has already replied to do not count. */
function lossIn(sent: Message[], whole: Message[]): string | undefined {
  const advice = "to fit the model's window. If it can take more, raise context_tokens.";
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

function tooLong({ message }: ServerError): Failure {
  return new Failure(`${message}\nRaise the server's context size, or ask a shorter question.`);
}
