/**
 * The agent loop: ask the model, run the tools that it calls, repeat; then check its citations.
 * It takes a model and tools, and yields events. It never prints.
 *
 * @module
 */
import cutCallPrompt from "./prompts/cut_call.md" with { type: "text" };
import emptyReplyPrompt from "./prompts/empty_reply.md" with { type: "text" };
import lastStepPrompt from "./prompts/last_step.md" with { type: "text" };
import repeatedPrompt from "./prompts/repeated.md" with { type: "text" };
import { type Answer, type Events, withWarningEvents } from "./src/agent/events.ts";
import { bestHits } from "./src/agent/first_hits.ts";
import { type AgentOptions, ask, type Run } from "./src/agent/run.ts";
import {
  firstTry,
  reminderOf,
  SMALL_MODEL_HITS,
  startsWithoutTools,
} from "./src/agent/small_models.ts";
import { checkCitations } from "./src/citations/check.ts";
import { faultsIn, isImprovement, repairRequest, unplacedWarning } from "./src/citations/repair.ts";
import { Seen } from "./src/citations/seen.ts";
import { budgetOf } from "./src/model/context_window.ts";
import type { Reply } from "./src/model/messages.ts";
import { parseArguments } from "./src/model/tool_description.ts";
import { Failure, messageOf } from "./src/system/errors.ts";
import { Masking } from "./src/system/masking.ts";
import { clip, fill } from "./src/system/text.ts";
import { warn } from "./src/system/warnings.ts";
import { Access } from "./src/tools/access.ts";
import { failed } from "./src/tools/tool.ts";
import { READ_TOOLS, runTool } from "./tools.ts";

export type { Reference } from "./src/citations/references.ts";
export type { AgentEvent, Answer } from "./src/agent/events.ts";
export type { AgentOptions } from "./src/agent/run.ts";
export { connect } from "./src/model/client.ts";
export type { Message, Model, ModelRequest, Reply } from "./src/model/messages.ts";

/** A model that has repeated itself in this many steps is stuck, and is asked for its answer. */
const MAX_REPEATS = 3;
const MAX_CALLS = 16;
const TOO_MANY_CALLS = `Only ${MAX_CALLS} calls of one reply are run. The rest must be made again.`;

/** Answers one question. Warnings come as events, and the last event is the `answer`. */
export async function* runAgent(question: string, options: AgentOptions): Events<Answer> {
  await options.model.prepare?.(options.signal);
  const answer = yield* withWarningEvents(answerQuestion(question, options));
  yield { type: "answer", ...answer };
  return answer;
}

/** @internal Searches, runs the loop, and gives faulty citations one round of repair. */
export async function* answerQuestion(question: string, options: AgentOptions): Events<Answer> {
  const index = options.index.masked;
  const { model, tools = READ_TOOLS, transcript = [], seen = new Seen(), signal } = options;
  const { settings } = index.workspace;
  const { material, maxSteps = settings.max_steps } = options;
  const {
    masking = new Masking(settings.mask_secrets),
    access = new Access(index.workspace, [question], seen),
  } = options;
  const progress = { steps: 0, stepLimit: maxSteps, repeats: 0, outcomes: new Set<string>() };
  const run: Run = {
    ...options,
    ...progress,
    index,
    question,
    tools,
    transcript,
    seen,
    maxSteps,
    masking,
    access,
  };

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
  transcript.push({ role: "user", content: question, pinned: true });

  const firstReply = triesWithoutTools && excerpts ? yield* firstTry(run, outline) : undefined;
  let answer = yield* loop(run, firstReply);
  if (faultsIn(answer).length > 0) answer = yield* repair(run, answer);
  answer.unplaced.map(unplacedWarning).forEach(warn);
  return answer;
}

/** Ask, act, repeat, until a reply has no calls. It starts from `firstReply` if there is one. */
async function* loop(run: Run, firstReply?: Reply): Events<Answer> {
  for (let reply = firstReply ?? (yield* step(run));; reply = yield* step(run)) {
    const { text, calls, providerData } = reply;
    if (calls?.length && !run.stop) {
      yield* act(run, reply);
      continue;
    }

    const checked = await checkCitations(text, run);
    const limit = limitReached(run);
    if (limit) warn(limit);
    // Text beside a call counts as an answer only if it cites something.
    if (text && (!calls?.length || checked.references.some(({ origin }) => origin === "model"))) {
      run.transcript.push({ role: "assistant", content: text, providerData });
      return { text, ...checked, isCutShort: limit !== undefined || reply.isCut };
    }
    if (run.stop) throw new Failure("The model gave no answer. Try another question or model.");
    // An empty reply may be a slip in the middle of a task, so only a second one takes the tools away.
    if (run.hasBeenSilent) run.stop = "empty reply";
    else run.transcript.push({ role: "user", content: fill(emptyReplyPrompt) });
    run.hasBeenSilent = true;
  }
}

/** Gets the next reply. Once a limit is reached, that must be the answer. */
async function* step(run: Run): Events<Reply> {
  if (run.steps === run.stepLimit && run.stop !== "repeats") {
    if (await run.mayGoOn?.(run.steps)) run.stepLimit += run.maxSteps;
    else run.stop = "steps";
  }
  run.steps++;
  for (const content of run.steering?.() ?? []) {
    const attached = await run.attach?.(content);
    if (attached) run.transcript.push({ role: "material", content: attached });
    run.transcript.push({ role: "user", content, pinned: true });
  }
  return yield* run.stop ? insist(run) : ask(run, { mayCall: true });
}

/** Asks for the answer. If the model still calls, asks again with no tools, which costs the cache. */
async function* insist(run: Run): Events<Reply> {
  if (run.tools.length === 0) return yield* ask(run, { mayCall: false });
  run.transcript.push({ role: "user", content: fill(lastStepPrompt) });
  const reply = yield* ask(run, { mayCall: false });
  return reply.calls?.length ? yield* ask(run, { mayCall: false, hidesTools: true }) : reply;
}

/** Runs a reply's calls in order. Each gets a result, even after an interrupt: servers require it. */
async function* act(run: Run, reply: Reply): Events<void> {
  const { index, tools, transcript, outcomes, access, guides, signal } = run;
  const { text, content = text, calls = [], providerData, isCut } = reply;
  transcript.push({ role: "assistant", content, calls, providerData });
  if (calls.length > MAX_CALLS) warn(TOO_MANY_CALLS);
  const context = { index, access, guides, signal, reason: text || undefined };
  const outcomesBefore = outcomes.size;
  for (const [at, call] of calls.entries()) {
    const isFirstOfBatch = at === 0 || calls[at - 1].name === "run_command";
    if (isFirstOfBatch && !isCut) await run.beforeCalls?.(calls.slice(at, MAX_CALLS), context);
    const summary = { name: call.name, arguments: parseArguments(call.arguments) ?? {} };
    yield { type: "tool_start", ...summary };
    const { image, ...result } = isCut || at >= MAX_CALLS
      ? failed(isCut ? fill(cutCallPrompt) : TOO_MANY_CALLS)
      : await runTool(tools, call, context);

    const outcome = JSON.stringify([summary, result.text]);
    const isError = result.error !== null;
    const told = [
      outcomes.has(outcome) && fill(repeatedPrompt),
      result.text,
      isError && run.model.isSmall && reminderOf(run.question),
    ];
    outcomes.add(outcome);
    transcript.push({
      role: "tool",
      content: told.filter(Boolean).join("\n"),
      answers: { id: call.id, name: call.name },
      isError,
      skipped: result.skipped,
      images: image && [image],
    });
    run.seen.recordPending(transcript.slice(-1));
    yield { type: "tool_end", ...summary, ...result };
  }
  if (outcomes.size === outcomesBefore) run.repeats++;
  if (run.repeats === MAX_REPEATS) run.stop = "repeats";
}

/** The one round in which the model may fix its citations. If that fails, its answer stands. */
async function* repair(run: Run, first: Answer): Events<Answer> {
  run.transcript.push(...repairRequest(first));
  const faults = clip(faultsIn(first).join(", "), 300);
  yield { type: "notice", message: `These citations failed: ${faults}. Asking for a repair.` };
  try {
    // The repair may be dropped, so what the user types meanwhile waits for an answer of its own.
    const second = yield* loop({ ...run, steering: undefined });
    const isCutShort = first.isCutShort || second.isCutShort;
    return isImprovement(second, first) ? { ...second, isCutShort } : first;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    warn(`The repair of the citations failed. ${messageOf(error)}`);
    return first;
  }
}

/** What to tell the user if a limit has taken the model's tools away. */
function limitReached({ stop, stepLimit, tools }: Run): string | undefined {
  const effect = "so it had to stop. Its answer or its edits may be incomplete.";
  if (stop === "repeats") return `The model kept repeating its calls, ${effect}`;
  if (stop === "empty reply") return `The model kept sending empty replies, ${effect}`;
  if (stop !== "steps" || tools.length === 0) return undefined;
  return `The limit of ${stepLimit} steps was reached (--max-steps or the setting max_steps raises it), ${effect}`;
}
