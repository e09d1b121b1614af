/**
 * The agent: it sends a question to a model, runs the tools that the model calls, and repeats until
 * the model answers. Then it checks the answer's citations, which are its `path:line` references.
 * The file has four parts: the loop, one request, the two protocols for calls, and the check.
 *
 * - The transcript is the list of all messages so far. A server remembers nothing between requests,
 *   so each one holds the whole transcript.
 * - A step is one request to the model, with the calls in its reply.
 * - A call travels in the API's own fields, which is the native protocol, or as a line of the
 *   reply, which is the text protocol.
 * - `seen` records which lines of which files the model was sent. An edit or a citation is checked
 *   against that record.
 * - A message with the role `material` holds excerpts of the repository. It is sent as the user's.
 *
 * Nothing here prints. Each generator yields events, such as a piece of the answer, and returns its
 * result. The folder `src/model/` does HTTP and each provider's JSON, and `src/citations/` parses
 * and judges claims.
 *
 * @module
 */
import { delay } from "@std/async/delay";
import cutCallPrompt from "./prompts/cut_call.md" with { type: "text" };
import emptyReplyPrompt from "./prompts/empty_reply.md" with { type: "text" };
import firstTryPrompt from "./prompts/first_try.md" with { type: "text" };
import lastStepPrompt from "./prompts/last_step.md" with { type: "text" };
import repeatedPrompt from "./prompts/repeated.md" with { type: "text" };
import systemPrompt from "./prompts/system.md" with { type: "text" };
import textProtocolPrompt from "./prompts/text_protocol.md" with { type: "text" };
import textResultPrompt from "./prompts/text_result.md" with { type: "text" };
import toolFailedPrompt from "./prompts/tool_failed.md" with { type: "text" };
import useToolsPrompt from "./prompts/use_tools.md" with { type: "text" };
import { type Answer, type Events, withWarningEvents } from "./src/agent/events.ts";
import { bestHits } from "./src/agent/first_hits.ts";
import { type AgentOptions, maskCredentials, type Run, startRun } from "./src/agent/run.ts";
import { cannotTell, SMALL_MODEL_HITS, startsWithoutTools } from "./src/agent/small_models.ts";
import {
  findClaims,
  knownTerms,
  merged,
  resolveCitations,
  verdictOn,
} from "./src/citations/check.ts";
import { CitedFiles } from "./src/citations/files.ts";
import {
  type CheckContext,
  type Checked,
  type Reference,
  referenceTo,
} from "./src/citations/references.ts";
import {
  failuresIn,
  isImprovement,
  repairRequest,
  unplacedWarning,
} from "./src/citations/repair.ts";
import { suggestLines } from "./src/citations/suggestions.ts";
import {
  type CallForm,
  jsonArguments,
  OTHER_CALL_FORMS,
  WrittenCalls,
} from "./src/model/call_forms.ts";
import { budgetFor, budgetOf, ContextWindow } from "./src/model/context_window.ts";
import { asFunction } from "./src/model/dialects/chat_completions.ts";
import type { Dialect, Draft } from "./src/model/dialects/dialect.ts";
import { dialectOf } from "./src/model/dialects/table.ts";
import { discover, isSmallModel } from "./src/model/discovery.ts";
import {
  candidatesOf,
  checkUsable,
  type Endpoint,
  endpointOf,
  hideKey,
} from "./src/model/endpoint.ts";
import type {
  Message,
  Model,
  ModelEvents,
  ModelRequest,
  Reply,
  ToolCall,
} from "./src/model/messages.ts";
import { adapt, adaptMessages, type Quirks, withQuirks } from "./src/model/quirks.ts";
import { withoutChannels, withoutReasoning } from "./src/model/reasoning.ts";
import {
  isCut,
  providerDataOf,
  ReplyReader,
  type Trace,
  withOwnReasoning,
  withUsableIdsAndNames,
} from "./src/model/reply.ts";
import { describeWait, retryDelay } from "./src/model/retries.ts";
import { ServerError } from "./src/model/server_error.ts";
import { parseArguments, signatureOf, type ToolDescription } from "./src/model/tool_description.ts";
import { turnsOf } from "./src/model/turns.ts";
import { applyLayer, DEFAULTS, type Settings } from "./src/settings/shape.ts";
import { Failure, messageOf } from "./src/system/errors.ts";
import { byteLength } from "./src/system/limits.ts";
import { pause } from "./src/system/pause.ts";
import { clip, fill } from "./src/system/text.ts";
import { warn } from "./src/system/warnings.ts";
import { failed } from "./src/tools/tool.ts";
import { runTool } from "./tools.ts";

export type { AgentEvent, Answer } from "./src/agent/events.ts";
export type { AgentOptions } from "./src/agent/run.ts";
export type { Reference } from "./src/citations/references.ts";
export type { Message, Model, ModelRequest, Reply } from "./src/model/messages.ts";

// --- The loop

/** A model that has only repeated earlier calls in this many steps is stuck, and must answer. */
const MAX_REPEATS = 3;
const MAX_CALLS = 16;
const TOO_MANY_CALLS = `Only ${MAX_CALLS} calls of one reply are run. The rest must be made again.`;

/** Answers one question for a program that imports ibid. The last event is the `answer`. */
export async function* runAgent(question: string, options: AgentOptions): Events<Answer> {
  await options.model.prepare?.(options.signal);
  const answer = yield* withWarningEvents(answerQuestion(question, options));
  yield { type: "answer", ...answer };
  return answer;
}

/** @internal Searches, runs the loop, and gives failed citations one round of repair. */
export async function* answerQuestion(question: string, options: AgentOptions): Events<Answer> {
  // `run` is the options with their defaults, and the counters that bound the loop.
  const run = startRun(question, options);
  const { model, index, transcript, material, signal } = run;

  // Search before the first request, so that an easy question needs no tool at all.
  // The outline lists what else the best files define, so that the model knows what to read next.
  const triesWithoutTools = material === undefined && startsWithoutTools(question, options);
  const { excerpts, outline } = material === undefined
    ? await bestHits(question, index, {
      budget: budgetOf(model),
      signal,
      ...triesWithoutTools && SMALL_MODEL_HITS,
    })
    : { excerpts: material, outline: "" };
  if (excerpts) transcript.push({ role: "material", content: excerpts });
  if (outline && !triesWithoutTools) transcript.push({ role: "material", content: outline });
  // A pinned message is never dropped to make room in the context window.
  transcript.push({ role: "user", content: question, pinned: true });

  const firstReply = triesWithoutTools && excerpts ? yield* firstTry(run, outline) : undefined;
  let answer = yield* loop(run, firstReply);
  // A citation has failed if it is missing, unread or unsupported: see `checkCitations` below.
  if (failuresIn(answer).length > 0) answer = yield* repair(run, answer);
  answer.unplaced.map(unplacedWarning).forEach(warn);
  return answer;
}

/** Gets a reply and runs its calls, until a reply has no calls. That reply is the answer. */
async function* loop(run: Run, firstReply?: Reply): Events<Answer> {
  while (true) {
    const reply = firstReply ?? (yield* step(run));
    firstReply = undefined;
    // `providerData` is what the server wants back later, such as the model's reasoning.
    const { text, calls, providerData } = reply;
    if (calls?.length && !run.stop) {
      yield* runCalls(run, reply);
      continue;
    }

    const checked = await checkCitations(text, run);
    const limit = limitReached(run);
    if (limit) warn(limit);
    // A stopped model may still write a call. The text beside it counts only if it cites something.
    if (text && (!calls?.length || checked.references.some(({ origin }) => origin === "model"))) {
      run.transcript.push({ role: "assistant", content: text, providerData });
      return { text, ...checked, isCutShort: limit !== undefined || reply.isCut };
    }
    if (run.stop) throw new Failure("The model gave no answer. Try another question or model.");
    // The reply was empty. That can happen amid a task, so only a second one stops the model.
    if (run.hasBeenSilent) run.stop = "empty reply";
    else run.transcript.push({ role: "user", content: fill(emptyReplyPrompt) });
    run.hasBeenSilent = true;
  }
}

/** Gets the next reply. Once a limit has set `run.stop`, that reply must be the answer. */
async function* step(run: Run): Events<Reply> {
  if (run.steps === run.stepLimit && run.stop !== "repeats") {
    // In a terminal, the user may allow as many steps again.
    if (await run.mayGoOn?.(run.steps)) run.stepLimit += run.maxSteps;
    else run.stop = "steps";
  }
  run.steps++;
  // `steering` gives the messages that the user has typed since the last step.
  for (const content of run.steering?.() ?? []) {
    const attached = await run.attach?.(content);
    if (attached) run.transcript.push({ role: "material", content: attached });
    run.transcript.push({ role: "user", content, pinned: true });
  }
  return yield* run.stop ? forceAnswer(run) : requestReply(run, { mayCall: true });
}

/** Runs a reply's calls in order. Each gets a result in the transcript, as servers demand. */
async function* runCalls(run: Run, reply: Reply): Events<void> {
  const { index, tools, transcript, outcomes, access, guides, question, signal } = run;
  // `text` is the reply as the user sees it, and `content` as it goes back to the model.
  const { text, content = text, calls = [], providerData, isCut } = reply;
  transcript.push({ role: "assistant", content, calls, providerData });
  if (calls.length > MAX_CALLS) warn(TOO_MANY_CALLS);
  // `access` decides on the files that git ignores, and `guides` supplies a folder's AGENTS.md.
  const context = { index, access, guides, signal, reason: text || undefined };
  const outcomesBefore = outcomes.size;
  for (const [at, call] of calls.entries()) {
    // `beforeCalls` asks the user at once about all the edits up to the next `run_command`.
    const isFirstOfBatch = at === 0 || calls[at - 1].name === "run_command";
    if (isFirstOfBatch && !isCut) await run.beforeCalls?.(calls.slice(at, MAX_CALLS), context);

    const summary = { name: call.name, arguments: parseArguments(call.arguments) ?? {} };
    yield { type: "tool_start", ...summary };
    // The calls of a reply that was cut off are not run, because their arguments may be incomplete.
    const refusal = isCut ? fill(cutCallPrompt) : at >= MAX_CALLS && TOO_MANY_CALLS;
    const { image, ...result } = refusal ? failed(refusal) : await runTool(tools, call, context);

    // Tell the model if it had this result before. Remind a small model of the question, since it
    // would otherwise answer about the error.
    const outcome = JSON.stringify([summary, result.text]);
    const isError = result.error !== null;
    const parts = [
      outcomes.has(outcome) && fill(repeatedPrompt),
      result.text,
      isError && run.model.isSmall && fill(toolFailedPrompt, { question }),
    ];
    outcomes.add(outcome);
    transcript.push({
      role: "tool",
      content: parts.filter(Boolean).join("\n"),
      answers: { id: call.id, name: call.name }, // The call that this message answers.
      isError,
      skipped: result.skipped,
      images: image && [image],
    });
    // A later call of the same reply may edit the lines that this one has read.
    run.seen.recordPending(transcript.slice(-1));
    yield { type: "tool_end", ...summary, ...result };
  }
  if (outcomes.size === outcomesBefore) run.repeats++;
  if (run.repeats === MAX_REPEATS) run.stop = "repeats";
}

/**
 * Tells the model to answer now. The tools stay in the request so that the server's prompt cache
 * still matches; they are removed only if the model calls one anyway.
 */
async function* forceAnswer(run: Run): Events<Reply> {
  if (run.tools.length === 0) return yield* requestReply(run, { mayCall: false });
  run.transcript.push({ role: "user", content: fill(lastStepPrompt) });
  const reply = yield* requestReply(run, { mayCall: false });
  return reply.calls?.length
    ? yield* requestReply(run, { mayCall: false, hidesTools: true })
    : reply;
}

/** Returns what to tell the user if a limit has stopped the model. */
function limitReached({ stop, stepLimit, tools }: Run): string | undefined {
  const effect = "so it had to stop. Its answer or its edits may be incomplete.";
  if (stop === "repeats") return `The model kept repeating its calls, ${effect}`;
  if (stop === "empty reply") return `The model kept sending empty replies, ${effect}`;
  if (stop !== "steps" || tools.length === 0) return undefined;
  return `The limit of ${stepLimit} steps was reached (--max-steps or the setting max_steps raises it), ${effect}`;
}

/**
 * Asks a small model with no tools, because it would call one whether it needed to or not. If it
 * says that it cannot tell, this returns nothing, and the loop goes on with the tools.
 */
async function* firstTry(run: Run, outline: string): Events<Reply | undefined> {
  const { question, transcript } = run;
  const reply = yield* requestReply(run, { mayCall: false, hidesTools: true }, firstTryPrompt);
  const { text, calls, providerData } = reply;
  if (calls?.length || !cannotTell(text)) return reply;

  if (text) transcript.push({ role: "assistant", content: text, providerData });
  if (outline) transcript.push({ role: "material", content: outline });
  transcript.push({ role: "user", content: fill(useToolsPrompt, { question }) });
}

// --- One request

/** Sends the system prompt, the transcript and the tools. `mayCall` is a hint to a custom model. */
function requestReply(
  run: Run,
  offer: Pick<ModelRequest, "mayCall" | "hidesTools">,
  prompt: string = systemPrompt,
): Events<Reply> {
  const { index, instructions, tools, transcript } = run;
  const parts = [index.workspace.settings.system_prompt ?? fill(prompt), instructions];
  const content = parts.filter(Boolean).join("\n\n");
  const messages: Message[] = [{ role: "system", content, pinned: true }, ...transcript];
  return askModel(run, { messages, tools, ...offer });
}

/** @internal Sends any request, with its credentials masked. */
export async function* askModel(options: AgentOptions, request: ModelRequest): Events<Reply> {
  const { model, seen, signal } = options;
  signal?.throwIfAborted();
  maskCredentials(request.messages, options);
  yield { type: "thinking" };
  // The model is the `ModelClient` below, or a program's own, which need not stream.
  const started = await model.reply({ ...request, signal });
  const reply = Symbol.asyncIterator in started ? yield* started : started;
  // Record what was really sent: read its `a.ts:3-4` headings and its `3| …` rows, and keep a hash
  // of each line that they show.
  seen?.record(reply.sent ?? request.messages);
  return reply;
}

/** Returns the model that the settings name, or undefined if they name none. */
export function connect(chosen: Partial<Settings>, trace?: Trace): ModelClient | undefined {
  const settings = applyLayer(DEFAULTS, chosen);
  const endpoint = endpointOf(settings);
  return endpoint && new ModelClient(endpoint, settings, trace);
}

/** @internal A model behind an HTTP API. `endpoint` has its address, its key and its name. */
export class ModelClient implements Model {
  endpoint: Endpoint;
  readonly replies: ReplyReader;
  readonly #window: ContextWindow;
  /** What the server has shown that it needs, such as the text protocol. */
  #quirks: Quirks;

  constructor(endpoint: Endpoint, readonly settings: Settings, trace?: Trace) {
    this.endpoint = candidatesOf(endpoint)[0] ?? endpoint;
    checkUsable(this.endpoint);
    this.replies = new ReplyReader(trace);
    this.#window = new ContextWindow();
    this.#quirks = { protocol: settings.protocol, fields: {} };
  }

  /** Asks the server which model it has, how large that is, and how large its context window is. */
  async prepare(signal?: AbortSignal): Promise<void> {
    this.endpoint = await discover(this.endpoint, this.settings, signal);
  }

  /** Sends one request, and yields the reply's text as it comes. It retries where that can help. */
  async *reply(request: ModelRequest): ModelEvents<Reply> {
    const { signal } = request;
    if (!this.endpoint.model) await this.prepare(signal);
    // A dialect writes the JSON of one API, such as OpenAI's or Ollama's, and reads its stream.
    const dialect = await dialectOf(this.endpoint);
    const tools = request.hidesTools ? [] : request.tools;
    const tries = { retries: 0, shrinks: 0 };
    while (true) {
      const { endpoint } = this;
      const quirks = this.#quirks;
      // Cut old results, then old exchanges, until the messages and tools fit the context window.
      const toolBytes = byteLength(
        quirks.protocol === "text" ? describeInText(tools) : JSON.stringify(tools.map(asFunction)),
      );
      const sent = this.#window.fitRequest(request.messages, toolBytes, endpoint.context_tokens);
      try {
        const raw = yield* this.replies.read(
          endpoint,
          dialect,
          this.#body(dialect, sent, tools),
          sent,
          signal,
        );
        const reply = replyOf(raw.draft, endpoint, quirks.protocol, request.tools);
        yield* this.replies.restOf(reply.text, raw);
        return { ...reply, sent };
      } catch (error) {
        if (!(error instanceof ServerError)) throw error;
        const wait = retryDelay(error, tries.retries);
        if (wait !== undefined) {
          tries.retries++;
          yield { type: "notice", message: describeWait(wait, error) };
          await delay(wait, { signal });
        } else if (error.kind === "too_long") {
          this.#window.shrinkAfter(error, tries.shrinks++, sent, toolBytes);
        } else if (quirks === this.#quirks) { // If not, a parallel request has just adapted them.
          yield* this.#adapt(error, sent);
        }
      }
    }
  }

  /** Changes the next request so that the server accepts it. It throws if nothing would help. */
  *#adapt(error: ServerError, sent: Message[]): Generator<{ type: "notice"; message: string }> {
    const hasChosenEffort = Boolean(
      this.settings.reasoning_effort ?? this.endpoint.body?.reasoning_effort,
    );
    const { quirks, notice, refusesTools } = adapt(this.#quirks, error, sent, hasChosenEffort);
    if (refusesTools && quirks.protocol === "native") {
      throw new Failure(`${error.message}\nSet protocol to text, as --protocol text does.`);
    }
    // The default protocol, "auto", is native until the server refuses tools, and then text.
    this.#quirks = refusesTools ? { ...quirks, protocol: "text" } : quirks;
    if (notice) yield { type: "notice", message: notice };
  }

  /** Builds the JSON of a request. This is where the two protocols part. */
  #body(dialect: Dialect, sent: Message[], tools: readonly ToolDescription[]): object {
    const { endpoint, settings: { temperature, reasoning_effort: effort } } = this;
    const messages = withOwnReasoning(adaptMessages(sent, this.#quirks), endpoint);
    // Some servers refuse native calls in a request with no tools, so earlier calls go as text.
    const hasCallsButNoTools = tools.length === 0 && messages.some(({ calls }) => calls);
    const isText = this.#quirks.protocol === "text" || hasCallsButNoTools;
    // `turnsOf` joins adjacent messages of the user, since many servers want alternating roles.
    const turns = turnsOf(isText ? asText(messages, tools) : messages, dialect.imagesInResults);
    const nativeTools = isText || tools.length === 0 ? undefined : tools;
    const body = dialect.body({ turns, tools: nativeTools, endpoint, temperature, effort });
    return withQuirks({ model: endpoint.model, stream: true, ...body }, endpoint, this.#quirks);
  }

  /** How many bytes a request may hold. */
  get budget(): number {
    return this.#window.loweredBudget ?? budgetFor(this.endpoint.context_tokens);
  }

  get isSmall(): boolean {
    return this.settings.small_model ?? isSmallModel(this.endpoint);
  }

  get choice(): Model["choice"] {
    const { model: name } = this.settings;
    return name ? { name, server: new URL(this.endpoint.base_url).origin } : undefined;
  }

  hideKey(text: string): string {
    return hideKey(text, this.endpoint);
  }
}

// --- The two protocols for tool calls
//
//               Native, in OpenAI's API                  Text, for any model
// The tools     the request's `tools`, as JSON Schemas   a list at the end of the system prompt
// A call        the reply's `tool_calls`, with an ID,    a line in the reply's text:
//               a name, and arguments as JSON            tool: grep({"pattern":"retry"})
// Its result    a `tool` message with that ID            a user's message: "Result of grep: …"
//
// The transcript always has the native form, and is turned into text only as it is sent. So the
// loop and the tools never know the protocol, and it can change in the middle of a conversation.

/** Rewrites a transcript in the text protocol. */
function asText(messages: Message[], tools: readonly ToolDescription[]): Message[] {
  return messages.map(({ calls = [], answers, ...message }) => {
    const { role, content } = message;
    if (role === "system") return { role, content: content + describeInText(tools) };
    const result = answers && fill(textResultPrompt, { name: answers.name, result: content });
    if (result) return { ...message, role: "user", content: result };
    const lines = calls.map((call) => `tool: ${call.name}(${call.arguments})`);
    return { ...message, content: [content, ...lines].join("\n").trim() };
  });
}

/** Lists the tools for the system prompt, each as "- read_file(path, start_line?): Read …". */
function describeInText(tools: readonly ToolDescription[]): string {
  const rows = tools.map((tool) => `- ${signatureOf(tool)}: ${tool.description}`);
  return tools.length > 0 ? `\n\n${fill(textProtocolPrompt, { tools: rows.join("\n") })}` : "";
}

/** Splits `draft`, the reply as the server streamed it, into text for the user and calls. */
function replyOf(
  draft: Draft,
  endpoint: Endpoint,
  protocol: Settings["protocol"],
  tools: readonly ToolDescription[],
): Reply {
  const offered = tools.map(({ name }) => name);
  const content = withoutChannels(draft.content);
  // The text is searched in either protocol, because a server may miss a call that is in it.
  const written = findTextCalls(withoutReasoning(content), offered, protocol);
  const isNative = draft.calls.length > 0;
  const calls = withUsableIdsAndNames(isNative ? draft.calls : written.calls, offered);
  return {
    // A server may echo the API key, so it is hidden in the text. It is left in the calls, where it
    // may be an ordinary word of the code.
    text: hideKey([written.prose, ...draft.notes].filter(Boolean).join("\n\n"), endpoint),
    content: isNative ? content : written.prose,
    calls: calls.length > 0 ? calls : undefined,
    providerData: providerDataOf(draft, calls, endpoint),
    isCut: isCut(draft),
  };
}

/** Finds `tool: NAME(JSON)` at a line's start, or a model's own form, such as `<tool_call>`. */
const CALL_FORMS: CallForm[] = [
  { opening: /^tool: *([\w.-]+) *\(\s*/imy, read: jsonArguments },
  ...OTHER_CALL_FORMS,
];

/**
 * @internal Returns the calls in a reply's text, and the prose before the first. Any text after a
 * call is dropped, because the model wrote it without having seen the result.
 */
export function findTextCalls(
  text: string,
  offered: string[],
  protocol: Settings["protocol"],
): { prose: string; calls: ToolCall[] } {
  const written = new WrittenCalls(text, CALL_FORMS);
  // With native tools, a call in a code block is a quotation, unless the reply has nothing else.
  const runsQuoted = protocol === "text" || (protocol === "auto" && written.areAllThereIs);
  const calls: ToolCall[] = [];
  let prose = text;
  for (const { start, isQuoted } of written.openings()) {
    if (isQuoted && !runsQuoted && calls.length === 0) continue;
    const call = written.readAt(start);
    // A plain call of an unknown tool is kept, so that the model hears of its mistake.
    if (!call || (!offered.includes(call.name) && (isQuoted || !call.isUnmistakable))) continue;
    if (calls.length === 0) prose = written.proseBefore(start);
    calls.push({ id: "", name: call.name || "(unreadable call)", arguments: call.arguments });
  }
  return { prose, calls };
}

// --- The citation check

/**
 * @internal Checks each citation of a text, with no model. A citation gets a `status`, which says
 * whether its lines exist and the model has seen them, and a `support`, which says whether they fit
 * its claim. The claim is the sentence around the citation, and its terms are that sentence's
 * names, numbers, quotations and words.
 *
 * If line 3 is `MAX_RETRIES = 3`, then "`MAX_RETRIES` is 3 (a.py:3)" is supported, "`MAX_RETRIES`
 * is 5 (a.py:3)" is unsupported, and "It gives up soon (a.py:3)" is unchecked. The check compares
 * words and not meaning, so "`MAX_RETRIES` is not 3 (a.py:3)" is supported too.
 */
export async function checkCitations(text: string, context: CheckContext): Promise<Checked> {
  const { index, seen, signal } = context;
  await index.ready(signal);
  const files = new CitedFiles(context);
  // 1. Find the citations, such as `a.ts:12-30` or "line 12 of a.ts", and group them by claim.
  const claims = await findClaims(text, files);
  // 2. Find the file that each one means, and read its lines as they are now.
  const resolved = await resolveCitations(claims, files);

  const isKnown = knownTerms(text, context);
  const references: Reference[] = [];
  const unplaced: string[] = [];
  for (const claim of claims) {
    for (const citation of claim.citations) {
      await pause(signal);
      const found = resolved.get(citation);
      if (!found) {
        unplaced.push(text.slice(...citation.span)); // It is a line number with no file.
        continue;
      }
      // 3. Choose the status. A line counts as seen only if it was sent with its present text.
      let status: Reference["status"];
      if (found.isExternal) status = "external"; // It is a line of another repository.
      else if (!found.cited) status = "missing"; // The lines do not exist, or may not be read.
      else if (!seen) status = "exists"; // No model of ours wrote the text, as in `ibid verify`.
      else status = found.wasShown ? "verified" : "unread";

      // 4. Compare the claim's terms with the lines. The claim is supported if the lines have a
      // term that is rare in their file, and lack none that it states. It is unsupported if the
      // lines have another value, or its names are elsewhere or nowhere. Otherwise it stays
      // unchecked.
      const isJudged = status === "verified" || status === "exists";
      const verdict = isJudged ? verdictOn(claim, found, resolved, isKnown) : {};
      references.push({
        ...referenceTo(found.lines, status, "model"),
        ...verdict,
        spans: [citation.span],
      });
    }
  }
  // Under a model's answer that cites nothing, show the lines that have its terms.
  const suggested = seen && claims.length === 0 ? await suggestLines(text, files) : [];
  return { references: [...merged(references), ...suggested], unplaced };
}

/** Lets the model correct its failed citations once. The new answer stands unless it is worse. */
async function* repair(run: Run, first: Answer): Events<Answer> {
  run.transcript.push(...repairRequest(first));
  const failures = clip(failuresIn(first).join(", "), 300);
  yield { type: "notice", message: `These citations failed: ${failures}. Asking for a repair.` };
  try {
    // The new answer may be dropped, so what the user types meanwhile waits for its own turn.
    const second = yield* loop({ ...run, steering: undefined });
    const isCutShort = first.isCutShort || second.isCutShort;
    return isImprovement(second, first) ? { ...second, isCutShort } : first;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    warn(`The repair of the citations failed. ${messageOf(error)}`);
    return first;
  }
}
