/** `--plan`: the model writes steps; each is run by the loop, judged, and tried once more if it failed. */
import { answerQuestion } from "../../agent.ts";
import planPrompt from "../../prompts/plan.md" with { type: "text" };
import judgePrompt from "../../prompts/plan_judge.md" with { type: "text" };
import replanPrompt from "../../prompts/replan.md" with { type: "text" };
import type { Answer, Events, Task } from "../agent/events.ts";
import type { AgentOptions } from "../agent/run.ts";
import { budgetOf } from "../model/context_window.ts";
import { isResult, type Message } from "../model/messages.ts";
import { Failure } from "../system/errors.ts";
import { fill } from "../system/text.ts";
import { type Approver, Declined } from "../tools/approval.ts";
import {
  askForTasks,
  conclude,
  consult,
  progress,
  reportsOf,
  runTask,
  stepsForEach,
} from "./tasks.ts";

const MAX_STEPS = 6;
const TRIES = 2;

/** `approve` is given where the plan may change files. */
export async function* runPlan(
  question: string,
  options: AgentOptions,
  approve?: Approver,
): Events<Answer> {
  const tasks = yield* agreedPlan(question, options, approve);
  if (tasks.length === 0) {
    yield { type: "notice", message: "The model wrote no plan, so it answers without one." };
    return yield* answerQuestion(question, options);
  }
  // One step of an edit may be most of the work, such as a rename in every file.
  const maxSteps = approve ? options.maxSteps : stepsForEach(tasks, options);
  for (const task of tasks) {
    for (let tries = 0; tries < TRIES && task.status !== "done"; tries++) {
      // The reports include this step's first try, so the model learns why that failed.
      const reports = reportsOf(tasks, budgetOf(options.model));
      task.status = "running";
      yield progress(tasks);
      const transcript = yield* runTask(question, task, { ...options, maxSteps }, reports);
      // What the user added holds for the later steps too. The first pinned message is the step itself.
      options.transcript?.push(...transcript?.filter(({ pinned }) => pinned).slice(1) ?? []);
      if (transcript) yield* judge(task, transcript, options);
      yield progress(tasks);
      // A second try would only ask the user again.
      const refusal = transcript?.findLast(({ skipped }) => skipped === "declined");
      if (refusal) {
        task.report += `\n${refusal.content}`;
        break;
      }
    }
  }
  return yield* conclude(question, tasks, { ...options, tools: [] });
}

/** A plan that is declined with a reason is written again. */
async function* agreedPlan(
  question: string,
  options: AgentOptions,
  approve?: Approver,
): Events<Task[]> {
  let prompt = fill(planPrompt, { question, most: `${MAX_STEPS}` });
  while (true) {
    const tasks = yield* askForTasks(question, prompt, MAX_STEPS, options);
    if (!approve || tasks.length === 0) return tasks;
    const details = tasks.map(({ title }, at) => `${at + 1}. ${title}`).join("\n");
    const { approved, reason } = await approve({
      kind: "plan",
      action: "Follow this plan",
      details,
    });
    if (approved) return tasks;
    if (!reason?.trim()) throw new Declined();
    prompt += `\n\n${fill(replanPrompt, { plan: details, reason })}`;
  }
}

/** Asks the model whether a step succeeded, showing only the step, its tools' results and its report. */
async function* judge(task: Task, transcript: Message[], options: AgentOptions): Events<void> {
  const results = transcript.filter(isResult).map(({ content }): Message => ({
    role: "material",
    content,
  }));
  const prompt = fill(judgePrompt, { step: task.title, report: task.report!.slice(0, 2000) });
  try {
    const { text: verdict } = yield* consult(options, prompt, results);
    const [word = ""] = verdict.match(/\b(PASS|FAIL)(ED)?\b|(?<=^\W*)(?i:pass|fail)/) ?? [];
    if (/^pass/i.test(word)) return;
    // With no verdict to go by, a step has failed if every one of its calls did.
    const calls = transcript.filter(({ role }) => role === "tool");
    if (
      !word && (calls.length === 0 || calls.some(({ isError }) => !isError))
    ) return;
    task.report += `\nThe judge said: ${verdict.slice(0, 500)}`;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    task.report += `\nIt could not be judged: ${error.message}`;
  }
  task.status = "failed";
}
