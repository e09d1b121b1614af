/** What plans and workers share: a list of tasks from the model, and loops whose answers are reports. */
import { answerQuestion, askModel, checkCitations } from "../../agent.ts";
import taskPrompt from "../../prompts/task.md" with { type: "text" };
import reportsPrompt from "../../prompts/task_reports.md" with { type: "text" };
import type { AgentEvent, Answer, Events, Task } from "../agent/events.ts";
import { fitExcerpts } from "../agent/excerpts.ts";
import { bestHits } from "../agent/first_hits.ts";
import type { AgentOptions } from "../agent/run.ts";
import { budgetOf } from "../model/context_window.ts";
import type { Message, Reply } from "../model/messages.ts";
import { attempt, Failure } from "../system/errors.ts";
import { clip, fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";

const MAX_TITLE_LENGTH = 300;
/** All the tasks of a turn together get this many times `max_steps`, for each try. */
const STEP_ALLOWANCE = 2;

/** Asks for a list of tasks, showing the conversation so far and the subject or the best hits. */
export async function* askForTasks(
  question: string,
  prompt: string,
  most: number,
  options: AgentOptions,
): Events<Task[]> {
  const { transcript = [] } = options;
  const material = await excerptsFor(question, options);
  const subject: Message[] = material ? [{ role: "material", content: material }] : [];
  return tasksIn((yield* consult(options, prompt, [...transcript, ...subject])).text, most);
}

async function excerptsFor(
  query: string,
  { index, model, material, signal }: AgentOptions,
): Promise<string> {
  return material ?? (await bestHits(query, index, { budget: budgetOf(model), signal })).excerpts;
}

/** Asks the model once, with no tools. `shown` is what the model sees before the prompt. */
export async function* consult(
  options: AgentOptions,
  prompt: string,
  shown: Message[],
): Events<Reply> {
  const messages: Message[] = [...shown, { role: "user", content: prompt, pinned: true }];
  return yield* withoutDraft(askModel(options, { messages, tools: [], mayCall: false }));
}

/** The items of a numbered or bulleted list, or of a JSON array. Prose has none. */
export function tasksIn(reply: string, most: number): Task[] {
  const json = attempt(() =>
    JSON.parse(reply.match(/(?:^|```(?:json)?)\s*(\[.*\]|\{.*\})\s*(?:$|```)/s)![1])
  );
  const items = (marker: string): string[] => {
    const rows = [
      ...reply.matchAll(new RegExp(`^( *)(?:#+ )?[*]{0,2}${marker}[*]{0,2} +(\\S.*)`, "gim")),
    ];
    // Skip the items that are indented further, because they are details of another item.
    return rows.filter((row) => row[1].length < rows[0][1].length + 3).map((row) =>
      row[2].replaceAll("**", "")
    );
  };
  const inJson = [json, ...Object.values(json ?? {})].find(Array.isArray) ?? [];
  const lists: unknown[][] = [items("(?:step )?\\d+[.):]"), items("[-*•]"), inJson];
  const titles = lists.map((list) => list.filter((item) => typeof item === "string"))
    .find((list) => list.length > 0) ?? [];
  if (new Set(titles).size > most) {
    warn(`The model listed more than ${most} steps, and the rest are not run.`);
  }
  return [...new Set(titles)].slice(0, most).map((title) => {
    return { title: clip(title.replace(/\s+/g, " ").trim(), MAX_TITLE_LENGTH), status: "waiting" };
  });
}

export function stepsForEach(tasks: Task[], { index, maxSteps }: AgentOptions): number {
  const whole = maxSteps ?? index.workspace.settings.max_steps;
  return Math.max(1, Math.min(whole, Math.floor(STEP_ALLOWANCE * whole / tasks.length)));
}

/** Passes on the events of `work` except its streamed text, which is not the turn's answer. */
async function* withoutDraft<Result>(work: Events<Result>): Events<Result> {
  let next = await work.next();
  try {
    for (; !next.done; next = await work.next()) {
      if (next.value.type !== "answer_delta") yield next.value;
    }
    return next.value;
  } finally {
    await work.return(undefined as Result);
  }
}

export function progress(tasks: Task[]): AgentEvent {
  return { type: "tasks", tasks: structuredClone(tasks) };
}

export function reportsOf(tasks: Task[], budget: number): string {
  const notes = tasks.flatMap(({ title, status, report }, at) => {
    return report === undefined ? [] : `${at + 1}. ${title} (${status})\n${report}`;
  });
  const reports = fitExcerpts({ excerpts: [], notes }, budget);
  return reports && fill(reportsPrompt, { reports });
}

/** Runs one task apart from the others, and notes its report. Returns its transcript, unless it failed. */
export async function* runTask(
  question: string,
  task: Task,
  options: AgentOptions,
  earlier = "",
): Events<Message[] | undefined> {
  const transcript = [...options.transcript ?? []];
  if (earlier) transcript.push({ role: "material", content: earlier });
  const start = transcript.length;
  try {
    const material = await excerptsFor(task.title, options);
    const prompt = fill(taskPrompt, { question, task: task.title });
    task.report =
      (yield* withoutDraft(answerQuestion(prompt, { ...options, transcript, material }))).text;
    task.status = "done";
    return transcript.slice(start);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    task.status = "failed";
    task.report = error.message;
  }
}

/** The answer that joins the reports. We name what failed, since a model tends to leave it out. */
export async function* conclude(
  question: string,
  tasks: Task[],
  options: AgentOptions,
): Events<Answer> {
  const reports = reportsOf(tasks, budgetOf(options.model));
  const material = [options.material, reports].filter(Boolean).join("\n\n");
  let answer: Answer;
  try {
    answer = yield* answerQuestion(question, {
      ...options,
      material,
      maxSteps: stepsForEach(tasks, options),
    });
  } catch (error) {
    if (!(error instanceof Failure) || tasks.every(({ status }) => status === "failed")) {
      throw error;
    }
    warn(`The reports could not be joined. ${error.message}`);
    const text = tasks.map(({ title, report }) => `${title}\n${report}`).join("\n\n");
    answer = { text, ...await checkCitations(text, { ...options, question }) };
  }
  const failed = tasks.filter(({ status }) => status === "failed").map(({ title }) => `- ${title}`);
  const ending = failed.length > 0 ? `\n\nThese steps failed:\n${failed.join("\n")}` : "";
  return {
    ...answer,
    text: answer.text + ending,
    isCutShort: answer.isCutShort || failed.length > 0,
  };
}
