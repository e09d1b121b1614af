/**
 * The agent loop: ask the model, run the tools that it calls, repeat; then check its citations.
 * It takes a model and tools, and yields events. It never prints.
 *
 * @module
 */
import { CitationCheck, unplacedWarning } from "./agent/citations.ts";
import { faultsIn, isImprovement, repairRequest } from "./agent/repair.ts";
import { Seen } from "./agent/seen.ts";
import { type Answer, withWarningEvents, type Working } from "./agent/events.ts";
import { bestHits } from "./agent/hits.ts";
import { fill, type Message } from "./agent/messages.ts";
import type { Model } from "./agent/model.ts";
import type { Reply } from "./agent/reply.ts";
import cutCallPrompt from "./prompts/cut_call.md" with { type: "text" };
import firstTryPrompt from "./prompts/first_try.md" with { type: "text" };
import lastStepPrompt from "./prompts/last_step.md" with { type: "text" };
import repeatedPrompt from "./prompts/repeated.md" with { type: "text" };
import systemPrompt from "./prompts/system.md" with { type: "text" };
import toolFailedPrompt from "./prompts/tool_failed.md" with { type: "text" };
import useToolsPrompt from "./prompts/use_tools.md" with { type: "text" };
import type { CodeIndex } from "./rag.ts";
import { READ_TOOLS, type Tool } from "./tools.ts";
import { failed, parseArguments, runTool } from "./tools/dispatch.ts";
import { warn } from "./workspace/warnings.ts";
import { clip } from "./workspace/text.ts";
import { Failure, messageOf } from "./workspace/errors.ts";

export type { Reference } from "./agent/citations.ts";
export type { AgentEvent, Answer } from "./agent/events.ts";
export type { Message } from "./agent/messages.ts";
export { connect, type Model } from "./agent/model.ts";

/** A model that has repeated itself in this many steps is stuck, and is asked for its answer. */
const MAX_REPEATS = 3;
const MAX_CALLS_PER_STEP = 16;
const CANNOT_TELL =
  /\b(?:can(?:no|['’])t|unable to) (?:tell|say|find|answer|be determined|determine)|\b(?:lines|excerpts?|code|snippets?)(?: \w+)? do(?:es)?(?: not|n['’]t) (?:hold|contain|show|say|specify|mention|include)|\bnot enough information|\bdon['’]t know/i;

export interface AgentOptions {
  model: Model;
  index: CodeIndex;
  /** `READ_TOOLS` unless given. */
  tools?: readonly Tool[];
  /** How many requests may offer tools; the `max_steps` setting unless given. */
  maxSteps?: number;
  /** What the first request shows of the repository; the best search hits unless given. */
  material?: string;
  /** Added to the system prompt. */
  instructions?: string;
  /** The messages so far. The loop adds its own, so pass the same array to go on from there. */
  transcript?: Message[];
  /** @internal The lines that the model was shown so far. */
  seen?: Seen;
  /** Asked when the steps have run out. If it says yes, the model gets as many again. */
  mayGoOn?: (steps: number) => Promise<boolean>;
  signal?: AbortSignal;
}

interface Run extends AgentOptions {
  question: string;
  tools: readonly Tool[];
  maxSteps: number;
  transcript: Message[];
  seen: Seen;
  steps: number;
  stepLimit: number;
  repeats: number;
  /** Set once more tools would not help. */
  mustAnswer?: boolean;
  /** Each call so far with its result, to notice when one comes again. */
  outcomes: Set<string>;
}

/** Answers one question. The last event is the `answer`. */
export function runAgent(question: string, options: AgentOptions): Working<Answer> {
  return withWarningEvents(answerQuestion(question, options));
}

async function* answerQuestion(question: string, options: AgentOptions): Working<Answer> {
  const { model, index, tools = READ_TOOLS, transcript = [], seen = new Seen() } = options;
  const { maxSteps = index.workspace.settings.max_steps } = options;
  const progress = { steps: 0, stepLimit: maxSteps, repeats: 0, outcomes: new Set<string>() };
  const run: Run = { ...options, ...progress, question, tools, transcript, seen, maxSteps };

  await model.prepare(run.signal);
  // With writing tools, a request that is not a question is a task, which excerpts cannot do.
  const isSmallModel = model.isSmall && (!options.instructions || question.includes("?"));
  const { budget } = model;
  const hits = options.material === undefined
    ? await bestHits(question, index, { budget, isSmallModel, signal: run.signal })
    : { excerpts: options.material, outline: "" };
  const triesFirst = isSmallModel && options.material === undefined && hits.excerpts !== "";
  for (const content of [hits.excerpts, triesFirst ? "" : hits.outline]) {
    if (content) transcript.push({ role: "material", content });
  }
  transcript.push({ role: "user", content: question, pinned: true });

  let answer = (triesFirst ? yield* firstTry(run, hits.outline) : undefined) ?? (yield* loop(run));
  if (faultsIn(answer).length > 0) answer = yield* repair(run, answer);
  answer.unplaced.map(unplacedWarning).forEach(warn);
  yield { type: "answer", ...answer };
  return answer;
}

/**
 * Offered tools, a small model always calls one, and then answers about its error. So it first gets
 * the excerpts alone. There is no answer if it makes a call all the same, or cannot tell.
 */
async function* firstTry(run: Run, outline: string): Working<Answer | undefined> {
  const { model, index, question, tools, transcript, seen, signal } = run;
  const content = index.workspace.settings.system_prompt ?? fill(firstTryPrompt);
  const messages: Message[] = [{ role: "system", content, pinned: true }, ...transcript];
  yield { type: "thinking" };
  const reply = yield* model.reply({ messages, tools, mayCall: false, signal });
  seen.record(reply.sent);
  if (reply.message.calls) return void (yield* act(run, reply));
  const { text } = reply;
  if (text) transcript.push({ role: "assistant", content: text, carried: reply.message.carried });
  if (text && !CANNOT_TELL.test(text)) {
    return { ...await checked(run, text), isCutShort: reply.isCut };
  }
  if (outline) transcript.push({ role: "material", content: outline });
  transcript.push({ role: "user", content: fill(useToolsPrompt, { question }) });
}

/** Ask, act, repeat, until a reply has no calls. */
async function* loop(run: Run): Working<Answer> {
  const { model, index, tools, transcript, seen, signal } = run;
  const prompt = index.workspace.settings.system_prompt ?? fill(systemPrompt);
  const content = [prompt, run.instructions].filter(Boolean).join("\n\n");
  const system: Message = { role: "system", content, pinned: true };
  while (true) {
    signal?.throwIfAborted();
    if (run.steps === run.stepLimit && await run.mayGoOn?.(run.steps)) {
      run.stepLimit += run.maxSteps;
    }
    const mayCall = run.steps < run.stepLimit && !run.mustAnswer;
    const isForced = tools.length > 0 &&
      (run.steps === run.stepLimit || run.repeats >= MAX_REPEATS);
    run.steps++;
    if (!mayCall && tools.length > 0) {
      transcript.push({ role: "user", content: fill(lastStepPrompt) });
    }

    yield { type: "thinking" };
    const reply = yield* model.reply({ messages: [system, ...transcript], tools, mayCall, signal });
    seen.record(reply.sent);

    const { text, message: { calls, carried } } = reply;
    if (calls && mayCall) {
      yield* act(run, reply);
      continue;
    }
    const answer = await checked(run, text);
    // What comes before a call, and cites nothing, only announces that call.
    if (text && (!calls || answer.references.some(({ origin }) => origin === "model"))) {
      transcript.push({ role: "assistant", content: text, carried });
      if (isForced) warn(forcedWarning(run));
      return { ...answer, isCutShort: isForced || reply.isCut };
    }
    if (!mayCall) throw new Failure("The model gave no answer. Try another question or model.");
    run.mustAnswer = true; // an empty reply gets one plain request for the answer
  }
}

/** Runs a reply's calls in order. Each gets a result, even after an interrupt: servers insist. */
async function* act(run: Run, { message, isCut }: Reply): Working<void> {
  const { index, tools, transcript, outcomes, signal } = run;
  const { calls = [] } = message;
  transcript.push(message);
  const tooMany =
    `Only ${MAX_CALLS_PER_STEP} calls of one reply are run, so the rest must be made again.`;
  if (calls.length > MAX_CALLS_PER_STEP) warn(tooMany);
  const outcomesBefore = outcomes.size;
  for (const [at, call] of calls.entries()) {
    const summary = { name: call.name, arguments: parseArguments(call.arguments) ?? {} };
    yield { type: "tool_start", ...summary };
    const { image, ...result } = isCut || at >= MAX_CALLS_PER_STEP
      ? failed(isCut ? fill(cutCallPrompt) : tooMany)
      : await runTool(tools, call, { index, signal });

    const outcome = JSON.stringify([summary, result.text]);
    const content = [
      outcomes.has(outcome) && fill(repeatedPrompt),
      result.text,
      // A small model takes the last thing that it read for the subject.
      result.error && run.model.isSmall && fill(toolFailedPrompt, { question: run.question }),
    ].filter(Boolean).join("\n");
    outcomes.add(outcome);
    const answers = { id: call.id, name: call.name };
    transcript.push({ role: "tool", content, answers, images: image && [image] });
    yield { type: "tool_end", ...summary, ...result };
  }
  if (outcomes.size === outcomesBefore) run.repeats++;
  if (run.repeats === MAX_REPEATS) run.mustAnswer = true;
}

function forcedWarning({ repeats, stepLimit }: Run): string {
  const cause = repeats >= MAX_REPEATS
    ? "The model kept repeating its calls"
    : `The limit of ${stepLimit} steps was reached (--max-steps raises it)`;
  return `${cause}, so it had to stop. Its answer or its edits may be incomplete.`;
}

async function checked({ index, seen, question }: Run, text: string): Promise<Answer> {
  return { text, ...await new CitationCheck(index, seen, question).check(text) };
}

/** The one round in which the model may fix its citations. If that fails, its answer stands. */
async function* repair(run: Run, first: Answer): Working<Answer> {
  const check = new CitationCheck(run.index, run.seen, run.question);
  run.transcript.push(...await repairRequest(first, check));
  const faults = clip(faultsIn(first).join(", "), 300);
  yield { type: "notice", message: `The check failed for ${faults}. Asking for a repair.` };
  try {
    const second = yield* loop(run);
    return isImprovement(second, first)
      ? { ...second, isCutShort: first.isCutShort || second.isCutShort }
      : first;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    warn(`The repair failed. ${messageOf(error)}`);
    return first;
  }
}
