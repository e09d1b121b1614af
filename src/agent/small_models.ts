/** Stands between the loop and a small model: it asks first with no tools, and repeats the question. */
import firstTryPrompt from "../../prompts/first_try.md" with { type: "text" };
import toolFailedPrompt from "../../prompts/tool_failed.md" with { type: "text" };
import useToolsPrompt from "../../prompts/use_tools.md" with { type: "text" };
import { budgetOf } from "../model/context_window.ts";
import type { Message, Model, ModelRequest, Reply } from "../model/messages.ts";
import { fill } from "../system/text.ts";
import {
  type AgentOptions,
  type Answer,
  askModel,
  type Events,
  replyOf,
  type Strategy,
} from "./events.ts";
import { bestHits } from "./first_hits.ts";

/** A small model loses the answer among more lines than these, and attends most to the last. */
const HITS = { lines: 60, isBestLast: true };
const CANNOT_TELL = [
  /\b(?:can(?:no|['’])t|unable to) (?:tell|say|find|answer|be determined|determine)/i,
  /\b(?:lines|excerpts?|code)(?: \w+)? do(?:es)?(?: not|n['’]t) (?:hold|contain|show|say|specify|mention)/i,
  /\bnot enough information|\bdon['’]t know/i,
];

export async function* runCoached(
  run: Strategy,
  question: string,
  options: AgentOptions,
): Events<Answer> {
  const { model, index, instructions, transcript = [], signal } = options;
  // Where there are instructions, a request that is no question is a task, which needs tools.
  const searches = options.material === undefined && (!instructions || question.includes("?"));
  const hits = searches
    ? await bestHits(question, index, { budget: budgetOf(model), signal, ...HITS })
    : undefined;
  let isFirst = Boolean(hits?.excerpts);

  /** Offered tools, a small model always calls one, and then answers about its error. */
  async function* firstTry(request: ModelRequest): Events<Reply> {
    const [system] = request.messages;
    const prompt = index.workspace.settings.system_prompt ?? fill(firstTryPrompt);
    const content = [prompt, instructions].filter(Boolean).join("\n\n");
    const messages = [{ ...system, content }, ...transcript];
    const reply = yield* replyOf(model, { ...request, messages, mayCall: false, hidesTools: true });
    const { text, calls, providerData } = reply;
    if (calls?.length || (text && !cannotTell(text))) return { ...reply, isFree: true };

    if (text) transcript.push({ role: "assistant", content: text, providerData });
    if (hits?.outline) transcript.push({ role: "material", content: hits.outline });
    transcript.push({ role: "user", content: fill(useToolsPrompt, { question }) });
    return yield* askModel(model, { ...request, messages: [system, ...transcript] });
  }

  function reply(request: ModelRequest): Events<Reply> {
    remind(transcript, question);
    const events = isFirst ? firstTry(request) : replyOf(model, request);
    isFirst = false;
    return events;
  }

  const material = hits?.excerpts ?? options.material;
  const coached = { reply, budget: model.budget } as Model;
  return yield* run(question, { ...options, model: coached, transcript, material });
}

/** A small model takes the last thing that it read for the subject, so a failed call gets the question. */
function remind(transcript: Message[], question: string): void {
  const reminder = fill(toolFailedPrompt, { question });
  for (const result of transcript) {
    if (result.isError && !result.content.endsWith(reminder)) result.content += `\n${reminder}`;
  }
}

/** Whether a reply says that the lines which the model was shown do not hold the answer. */
function cannotTell(text: string): boolean {
  return CANNOT_TELL.some((wording) => wording.test(text));
}
