/** A model behind an HTTP API: how a request is made, and remade when the server refuses it. */
import { delay } from "@std/async/delay";
import { deepMerge } from "@std/collections/deep-merge";
import { budgetFor, fitToWindow, sizeOf } from "../agent/context.ts";
import type { AgentEvent, Events, Message, Model, ModelRequest, Reply } from "../agent/events.ts";
import type { Settings } from "../config.ts";
import { byteLength } from "../tools/format.ts";
import type { Tool } from "../tools/tool.ts";
import { Failure, messageOf, UsageError } from "../workspace/errors.ts";
import { alternating, chatCompletions, describeTools } from "./chat_completions.ts";
import { checkUsable, type Endpoint, endpointOf } from "./endpoint.ts";
import { hideKey, request, retryDelay, ServerError } from "./http.ts";
import { type Dialect, type Dialects, type ExchangeListener, streamReply } from "./reply.ts";
import { asText, describeInText } from "./text_protocol.ts";

const NO_IMAGES = "The model takes no images. It gets the text in them.";
const TOO_LONG = "The request was too long for the model. Sending less.";

const MAX_SHRINKS = 4;
const SHRINK_TO = 0.6;
/** Models of fewer parameters than this do not use tools well. */
const SMALL_BELOW = 7e9;

/** The client for the model that the settings name, or undefined if they name none. */
export function clientFor(settings: Settings, dialects: Dialects): ModelClient | undefined {
  const endpoint = endpointOf(settings);
  return endpoint && new ModelClient(endpoint, settings, dialects);
}

export function firstChatModel(names: string[]): string | undefined {
  return names.find((name) => !/embed/i.test(name));
}

export class ModelClient implements Model {
  /** How many bytes a request may hold. It falls when a server says "too long". */
  budget: number;
  /** If set, it is shown each request and reply, with the key hidden. */
  trace?: ExchangeListener;
  /** What this server has shown that it needs. A null field is one that it refuses. */
  #quirks: Quirks;
  #parameters?: number;

  constructor(
    readonly endpoint: Endpoint,
    readonly settings: Settings,
    readonly dialects: Dialects,
  ) {
    checkUsable(endpoint);
    this.budget = budgetFor(endpoint.context_tokens);
    this.#quirks = { usesText: settings.protocol === "text", fields: {} };
  }

  /** Whether the model does better with excerpts alone than with tools. */
  get isSmall(): boolean {
    const { model = "", is_local = false } = this.endpoint;
    const parameters = this.#parameters ?? parametersIn(model);
    return this.settings.small_model ?? (parameters ? parameters < SMALL_BELOW : is_local);
  }

  /** Learns what only the server knows: which model it has, if none is named, and how large. */
  async prepare(signal?: AbortSignal): Promise<void> {
    if (this.endpoint.model) return;
    // A server that cannot list its models may not need a name.
    const listed = await this.#listed(signal).catch(() => []);
    this.endpoint.model = firstChatModel(listed.map(({ name }) => name)) ?? "default";
    this.#parameters = listed.find(({ name }) => name === this.endpoint.model)?.parameters;
  }

  hideKey(text: string): string {
    return hideKey(text, this.endpoint);
  }

  async *reply(asked: ModelRequest): Events<Reply> {
    const tools = asked.mayCall ? asked.tools : [];
    await this.prepare(asked.signal);
    const dialect = await this.#dialect();
    const { endpoint, trace } = this;
    for (let retries = 0, shrinks = 0;;) {
      const quirks = this.#quirks;
      const described = quirks.usesText
        ? describeInText(tools)
        : JSON.stringify(describeTools(tools));
      const toolBytes = byteLength(described);
      const visible = asked.messages.map((one) =>
        quirks.refusesImages ? { ...one, images: undefined } : one
      );
      const sent = this.#fitted(visible, toolBytes);
      const hasImages = asked.messages.some(({ images }) => images);
      if (quirks.refusesImages && hasImages) yield warning(NO_IMAGES);
      const loss = lossIn(sent, visible);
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
          yield { type: "notice", message: `Trying again. ${messageOf(error)}` };
          await delay(wait, { signal: asked.signal });
        } else if (!(error instanceof ServerError)) {
          throw error;
        } else if (error.kind === "final" && sent.some(({ images }) => images)) {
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
    return (await this.#listed(signal)).map(({ name }) => name);
  }

  async #listed(signal?: AbortSignal): Promise<{ name: string; parameters?: number }[]> {
    type Row = {
      id?: string;
      name?: string;
      meta?: { n_params?: number };
      details?: { parameter_size?: string };
    };
    type Listing = Partial<Record<"data" | "models", Row[]>>;
    const [listing] = await Array.fromAsync(
      request<Listing>(this.endpoint, (await this.#dialect()).modelsPath, undefined, signal),
    );
    const rows = typeof listing === "object" ? listing.data ?? listing.models : undefined;
    return (Array.isArray(rows) ? rows : []).map((row) => ({
      name: String(row?.id ?? row?.name),
      parameters: row?.meta?.n_params ?? parametersIn(`${row?.details?.parameter_size}`),
    }));
  }

  async #dialect(): Promise<Dialect> {
    const { api = "openai" } = this.endpoint;
    if (api === "openai") return chatCompletions;
    if (Object.hasOwn(this.dialects, api)) return await this.dialects[api]();
    throw new UsageError(
      `There is no api named ${api}. Choose from: ${
        ["openai", ...Object.keys(this.dialects)].join(", ")
      }.`,
    );
  }

  #fitted(messages: Message[], toolBytes: number): Message[] {
    const fitted = fitToWindow(messages, this.budget - toolBytes);
    const needed = sizeOf(fitted.filter(({ pinned }) => pinned)) + toolBytes;
    if (needed <= budgetFor(this.endpoint.context_tokens)) return fitted;
    throw new UsageError(
      `The question does not fit a window of ${this.endpoint.context_tokens} tokens. ` +
        "Shorten it, or raise context_tokens.",
    );
  }

  #body(dialect: Dialect, sent: Message[], tools: readonly Tool[]): object {
    const { endpoint, settings } = this;
    const { usesText, fields } = this.#quirks;
    const messages = alternating(usesText ? asText(sent, tools) : sent);
    const ours: Record<string, unknown> = {
      model: endpoint.model ?? "default",
      stream: true,
      ...dialect.body(messages, endpoint, settings.temperature),
      tools: tools.length > 0 && !usesText ? describeTools(tools) : null,
    };
    const all: object = deepMerge(ours, { ...endpoint.body, ...fields }, { arrays: "replace" });
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
  }

  /** Lowers the budget below what was `sent`. False if nothing more can go. */
  #shrink(sent: Message[], toolBytes: number): boolean {
    const smaller = SHRINK_TO * (sizeOf(sent) + toolBytes);
    const size = sizeOf(fitToWindow(sent, smaller - toolBytes));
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
    if (error.kind === "effort" && !("reasoning_effort" in fields)) {
      learn("reasoning_effort", "none");
      return "This model takes tools only with its reasoning off. Turning it off.";
    }
    if ((error.kind !== "no_tools" && error.kind !== "effort") || usesText) throw error;
    if (this.settings.protocol === "native") {
      throw new Failure(`${error.message}\nUse --protocol text.`);
    }
    if (error.kind === "effort") learn("reasoning_effort", null);
    this.#quirks = { ...this.#quirks, usesText: true };
    return "The server refuses native tools. Using the text protocol.";
  }
}

interface Quirks {
  usesText: boolean;
  refusesImages?: boolean;
  fields: Record<string, unknown>;
}

function warning(message: string): AgentEvent {
  return { type: "notice", message, isWarning: true };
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

/** The size in a name such as `qwen3:1.7b` or `granite-4.0-350m`. */
function parametersIn(name: string): number | undefined {
  const [, size] = name.match(/(?<![a-z\d.])(\d+(?:\.\d+)?b|\d{2,}m)(?![a-z\d])/i) ?? [];
  return size ? parseFloat(size) * (/b$/i.test(size) ? 1e9 : 1e6) : undefined;
}

function tooLong({ message }: ServerError): Failure {
  return new Failure(`${message}\nRaise the server's context size, or ask a shorter question.`);
}
