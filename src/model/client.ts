/** A model behind an HTTP API. It fits each request to the context window, sends it, and retries. */
import { delay } from "@std/async/delay";
import { deepMerge } from "@std/collections/deep-merge";
import { applyLayer, DEFAULTS, type Settings } from "../settings/shape.ts";
import { Failure, UsageError } from "../system/errors.ts";
import { byteLength } from "../system/limits.ts";
import { warn } from "../system/warnings.ts";
import { budgetFor, ContextWindow, sizeOf, warnOfLoss } from "./context_window.ts";
import { asFunction } from "./dialects/chat_completions.ts";
import type { Dialect } from "./dialects/dialect.ts";
import { dialectOf } from "./dialects/table.ts";
import { isSmallModel, listModels, withListing } from "./discovery.ts";
import {
  candidatesOf,
  checkUsable,
  type Endpoint,
  endpointOf,
  hideKey,
  type ListedModel,
} from "./endpoint.ts";
import type { Message, Model, ModelEvents, ModelRequest, Reply } from "./messages.ts";
import { adapt, type Quirks } from "./quirks.ts";
import { ReplyReader, sourceOf, type Trace } from "./reply.ts";
import { describeWait, retryDelay } from "./retries.ts";
import { ServerError } from "./server_error.ts";
import { asText, describeInText } from "./text_protocol.ts";
import type { ToolDescription } from "./tool_description.ts";
import { turnsOf } from "./turns.ts";

const MAX_SHRINKS = 4;
const SHRINK_TO = 0.6;

/** The model that the settings name, or undefined if they name none. */
export function connect(chosen: Partial<Settings>, trace?: Trace): ModelClient | undefined {
  const settings = applyLayer(DEFAULTS, chosen);
  const endpoint = endpointOf(settings);
  return endpoint && new ModelClient(endpoint, settings, trace);
}

export class ModelClient implements Model {
  endpoint: Endpoint;
  budget: number;
  #quirks: Quirks;
  readonly #window = new ContextWindow();
  readonly #replies: ReplyReader;

  constructor(endpoint: Endpoint, readonly settings: Settings, trace?: Trace) {
    this.endpoint = candidatesOf(endpoint)[0] ?? endpoint;
    checkUsable(this.endpoint);
    this.budget = budgetFor(endpoint.context_tokens);
    this.#quirks = { protocol: settings.protocol, fields: {} };
    this.#replies = new ReplyReader(trace);
  }

  get isSmall(): boolean {
    return this.settings.small_model ?? isSmallModel(this.endpoint);
  }

  /** The size of a request to which the model has not begun to reply, or 0. */
  get unansweredBytes(): number {
    return this.#replies.unansweredBytes;
  }

  /** Learns what only the server knows: which model it has, how large, and with what window. */
  async prepare(signal?: AbortSignal): Promise<void> {
    const { listing, model, is_local, context_tokens } = this.endpoint;
    if (listing || (model && !is_local)) return;
    // A server that cannot list its models may not need a name.
    const models = await this.models(signal).catch(() => []);
    this.endpoint = withListing(this.endpoint, models, this.settings);
    const listed = this.endpoint.context_tokens;
    if (listed !== context_tokens) this.budget = budgetFor(listed);
  }

  /** The server's models. The port that lists them is used from then on. */
  async models(signal?: AbortSignal): Promise<ListedModel[]> {
    const { base_url, models } = await listModels(this.endpoint, signal);
    this.endpoint = { ...this.endpoint, base_url };
    return models;
  }

  get choice(): Model["choice"] {
    const { model: name } = this.settings;
    return name ? { name, server: new URL(this.endpoint.base_url).origin } : undefined;
  }

  hideKey(text: string): string {
    return hideKey(text, this.endpoint);
  }

  async *reply(request: ModelRequest): ModelEvents<Reply> {
    const { signal } = request;
    if (!this.endpoint.model) await this.prepare(signal);
    const dialect = await dialectOf(this.endpoint);
    const tools = request.hidesTools ? [] : request.tools;
    let retries = 0;
    let shrinks = 0;
    while (true) {
      const { endpoint } = this;
      const quirks = this.#quirks;
      const toolBytes = sizeOfTools(tools, quirks);
      const messages = this.#fit(request.messages, toolBytes);
      const body = this.#body(dialect, messages, tools);
      let failure: ServerError;
      try {
        const connection = { endpoint, dialect, protocol: quirks.protocol };
        return yield* this.#replies.read(connection, body, { ...request, messages });
      } catch (error) {
        if (!(error instanceof ServerError)) throw error;
        failure = error;
      }

      // The request failed. It is tried again later, shorter, or without what the server refuses.
      const wait = retryDelay(failure, retries);
      const hasImages = !quirks.refusesImages && messages.some(({ images }) => images);
      if (wait !== undefined) {
        retries++;
        yield { type: "notice", message: describeWait(wait, failure) };
        await delay(wait, { signal });
      } else if (failure.kind === "too_long") {
        if (shrinks++ === MAX_SHRINKS || !this.#lowerBudget(messages, toolBytes)) {
          const advice = "Raise the server's context size, or ask a shorter question.";
          throw new Failure(`${failure.message}\n${advice}`);
        }
        warn("The request was too long for the model. Sending less.");
      } else if (failure.kind === "rejected" && hasImages) {
        // Servers have no common wording for this. Any other cause shows itself on the next try.
        this.#quirks = { ...this.#quirks, refusesImages: true };
      } else if (quirks === this.#quirks) { // If not, a parallel request has just adapted them.
        const effort = this.settings.reasoning_effort ?? endpoint.body?.reasoning_effort;
        const adapted = adapt(quirks, failure, Boolean(effort));
        if (!adapted) throw failure; // Nothing is left to try.
        this.#quirks = adapted.quirks;
        yield { type: "notice", message: adapted.notice };
      }
    }
  }

  /** The messages to send. The user is warned of what they lack. */
  #fit(messages: Message[], toolBytes: number): Message[] {
    const { context_tokens } = this.endpoint;
    const sent = this.#window.fit(messages, this.budget - toolBytes);
    if (sizeOf(sent.filter(({ pinned }) => pinned)) + toolBytes > budgetFor(context_tokens)) {
      const cause = `The question does not fit a context window of ${context_tokens} tokens.`;
      throw new UsageError(`${cause} Shorten it, or raise context_tokens.`);
    }
    if (this.#quirks.refusesImages && messages.some(({ images }) => images)) {
      warn("The model takes no images. It gets the text in them.");
    }
    warnOfLoss(sent, messages);
    return sent;
  }

  /** Lowers the budget below what was sent. False if nothing more can go. */
  #lowerBudget(sent: Message[], toolBytes: number): boolean {
    const smaller = SHRINK_TO * (sizeOf(sent) + toolBytes);
    const size = sizeOf(new ContextWindow().fit(sent, smaller - toolBytes));
    if (size >= sizeOf(sent)) return false;
    this.budget = Math.max(smaller, size + toolBytes);
    return true;
  }

  #body(dialect: Dialect, sent: Message[], tools: readonly ToolDescription[]): object {
    const { endpoint, settings: { temperature, reasoning_effort: effort } } = this;
    const { protocol, refusesImages, fields } = this.#quirks;
    const messages = sent.map((message) => {
      const { from = sourceOf(endpoint), ...providerData } = message.providerData ?? {};
      const images = refusesImages ? undefined : message.images;
      if (from === sourceOf(endpoint)) return { ...message, images, providerData };
      // One provider may refuse the reasoning of another.
      const calls = message.calls?.map((call) => ({ ...call, providerData: undefined }));
      return { ...message, images, calls, providerData: undefined };
    });
    const isText = protocol === "text";
    const turns = turnsOf(isText ? asText(messages, tools) : messages, dialect.imagesInResults);
    const native = isText || tools.length === 0 ? undefined : tools;
    const body = dialect.body({ turns, tools: native, endpoint, temperature, effort });
    const ours: typeof body = { model: endpoint.model, stream: true, ...body };
    const all: object = deepMerge(ours, { ...endpoint.body, ...fields }, { arrays: "replace" });
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
  }
}

function sizeOfTools(tools: readonly ToolDescription[], { protocol }: Quirks): number {
  return byteLength(
    protocol === "text" ? describeInText(tools) : JSON.stringify(tools.map(asFunction)),
  );
}
