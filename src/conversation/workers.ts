/** `--workers N`: the question is split, read-only loops take its parts, and one answer joins them. */
import { MuxAsyncIterator } from "@std/async/mux-async-iterator";
import { answerQuestion } from "../../agent.ts";
import splitPrompt from "../../prompts/split.md" with { type: "text" };
import type { AgentEvent, Answer, Events } from "../agent/events.ts";
import type { AgentOptions } from "../agent/run.ts";
import { Failure } from "../system/errors.ts";
import { fill } from "../system/text.ts";
import { toolsFor } from "../tools/table.ts";
import { askForTasks, conclude, progress, runTask, stepsForEach } from "./tasks.ts";

const MAX_PARTS = 8;
const USUAL_PARTS = 4;

export async function* runWorkers(
  question: string,
  options: AgentOptions,
  workers: number,
): Events<Answer> {
  const most = Math.min(MAX_PARTS, Math.max(USUAL_PARTS, workers));
  const prompt = fill(splitPrompt, { question, most: `${most}` });
  const tasks = yield* askForTasks(question, prompt, MAX_PARTS, options);
  if (tasks.length === 0) {
    yield { type: "notice", message: "The model did not split the question, so one loop answers." };
    return yield* answerQuestion(question, options);
  }
  const maxSteps = stepsForEach(tasks, options);
  const tools = await toolsFor(options.index.workspace, { signal: options.signal });
  const readOnly = { ...options, tools, instructions: undefined, maxSteps };
  const queue = [...tasks];
  async function* worker(): Events<void> {
    for (let task; (task = queue.shift());) {
      task.status = "running";
      yield progress(tasks);
      yield* runTask(question, task, { ...readOnly, steering: undefined });
      yield progress(tasks);
    }
  }
  const all: AsyncIterable<AgentEvent> & { add(events: Events<void>): void } =
    new MuxAsyncIterator();
  for (let count = Math.min(workers, tasks.length); count > 0; count--) all.add(worker());
  yield* all;
  if (tasks.every(({ status }) => status === "failed")) {
    throw new Failure(`Every worker failed. ${tasks[0].report}`);
  }
  return yield* conclude(question, tasks, options);
}
