/**
 * The agent loop: ask the model, run the tools that it calls, repeat; then check its citations.
 * It takes a model and tools, and yields events. It never prints.
 *
 * @module
 */
import { type Reference, Seen } from "./agent/citations.ts";
import type { Answer, Working } from "./agent/events.ts";
import { bestHits } from "./agent/material.ts";
import { fill, type Message } from "./agent/messages.ts";
import type { Model, Reply } from "./agent/model.ts";
import cutCallPrompt from "./prompts/cut_call.md" with { type: "text" };
import lastStepPrompt from "./prompts/last_step.md" with { type: "text" };
import repairPrompt from "./prompts/repair.md" with { type: "text" };
import repeatedPrompt from "./prompts/repeated.md" with { type: "text" };
import systemPrompt from "./prompts/system.md" with { type: "text" };
import type { CodeIndex } from "./rag.ts";
import { READ_TOOLS, type Tool } from "./tools.ts";
import { failed, parseArguments, runTool } from "./tools/dispatch.ts";
import { citationOf } from "./tools/format.ts";
import { Failure, messageOf } from "./workspace/errors.ts";

/** A model that has repeated itself in this many steps is stuck, and is asked for its answer. */
const MAX_REPEATS = 3;
const MAX_CALLS_PER_STEP = 16;

export interface AgentOptions {
  model: Model;
  index: CodeIndex;
  /** `READ_TOOLS` unless given. */
  tools?: readonly Tool[];
  /** How many requests may offer tools; the `max_steps` setting unless given. */
  maxSteps?: number;
  /** What the first request shows of the repository; the best search hits unless given. */
  material?: string;
  /** The messages so far. The loop adds its own, so pass the same array to go on from there. */
  transcript?: Message[];
  /** The lines that the model was shown so far. */
  seen?: Seen;
  signal?: AbortSignal;
}

interface Run extends Required<Omit<AgentOptions, "material" | "signal">> {
  signal?: AbortSignal;
  steps: number;
  repeats: number;
  /** Each call so far with its result, to notice when one comes again. */
  outcomes: Set<string>;
}

/** Answers one question. The last event is the `answer`. */
export async function* runAgent(question: string, options: AgentOptions): Working<Answer> {
  const { model, index, tools = READ_TOOLS, transcript = [], seen = new Seen() } = options;
  const { maxSteps = index.workspace.settings.max_steps } = options;
  const progress = { steps: 0, repeats: 0, outcomes: new Set<string>() };
  const run: Run = { ...options, ...progress, tools, transcript, seen, maxSteps };

  const material = options.material ?? await bestHits(question, index, model.budget, run.signal);
  if (material) transcript.push({ role: "material", content: material });
  transcript.push({ role: "user", content: question, pinned: true });

  let answer = yield* loop(run);
  const unverified = answer.references.filter(({ status }) => status !== "verified");
  if (unverified.length > 0) answer = (yield* repair(run, unverified)) ?? answer;
  yield { type: "answer", ...answer };
  return answer;
}

/** Ask, act, repeat, until a reply has no calls. */
async function* loop(run: Run): Working<Answer> {
  const { model, index, tools, transcript, seen, signal } = run;
  const instructions = index.workspace.settings.system_prompt ?? fill(systemPrompt);
  const system: Message = { role: "system", content: instructions, pinned: true };
  while (true) {
    signal?.throwIfAborted();
    const mayCall = run.steps++ < run.maxSteps && run.repeats < MAX_REPEATS;
    if (!mayCall && tools.length > 0) {
      transcript.push({ role: "user", content: fill(lastStepPrompt) });
    }

    yield { type: "thinking" };
    const reply = yield* model.reply({ messages: [system, ...transcript], tools, mayCall, signal });
    seen.record(reply.sent);

    if (reply.message.calls && mayCall) {
      yield* act(run, reply);
    } else if (reply.text) {
      transcript.push({ role: "assistant", content: reply.text, carried: reply.message.carried });
      return { text: reply.text, references: await seen.check(reply.text, index.workspace) };
    } else if (mayCall) {
      run.repeats = MAX_REPEATS; // an empty reply gets one plain request for the answer
    } else {
      throw new Failure("The model gave no answer. Try a narrower question, or another model.");
    }
  }
}

/** Runs a reply's calls in order. Each gets a result, even after an interrupt: servers insist. */
async function* act(run: Run, { message, isCut }: Reply): Working<void> {
  const { index, tools, transcript, outcomes, signal } = run;
  const calls = message.calls!.slice(0, MAX_CALLS_PER_STEP);
  transcript.push({ ...message, calls });
  const outcomesBefore = outcomes.size;
  for (const call of calls) {
    const summary = { name: call.name, arguments: parseArguments(call.arguments) ?? {} };
    yield { type: "tool_start", ...summary };
    const result = isCut
      ? failed(fill(cutCallPrompt))
      : await runTool(tools, call, { index, signal });

    const outcome = JSON.stringify([summary, result.text]);
    const content = outcomes.has(outcome) ? `${fill(repeatedPrompt)}\n${result.text}` : result.text;
    outcomes.add(outcome);
    transcript.push({ role: "tool", content, answers: { id: call.id, name: call.name } });
    yield { type: "tool_end", ...summary, ...result };
  }
  if (outcomes.size === outcomesBefore) run.repeats++;
}

/** The one round in which the model may mend its citations. If that fails, its answer stands. */
async function* repair(run: Run, unverified: Reference[]): Working<Answer | undefined> {
  const failures = unverified.map((reference) => {
    const cause = reference.status === "unread"
      ? "you were not shown all these lines"
      : "no such lines";
    return `- ${citationOf(reference)}: ${cause}`;
  });
  run.transcript.push({
    role: "user",
    content: fill(repairPrompt, { failures: failures.join("\n") }),
  });
  yield {
    type: "notice",
    message: `Not verified: ${unverified.map(citationOf).join(", ")}. Asking for a repair.`,
  };
  try {
    return yield* loop(run);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    yield { type: "notice", message: `The repair failed. ${messageOf(error)}` };
  }
}
