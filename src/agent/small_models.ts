/** What a model needs that is too small to use tools well. */
import firstTryPrompt from "../../prompts/first_try.md" with { type: "text" };
import toolFailedPrompt from "../../prompts/tool_failed.md" with { type: "text" };
import useToolsPrompt from "../../prompts/use_tools.md" with { type: "text" };
import type { Reply } from "../model/messages.ts";
import { fill } from "../system/text.ts";
import type { Events } from "./events.ts";
import { type AgentOptions, ask, type Run } from "./run.ts";

/** A small model loses the answer among more lines than these, and attends most to the last. */
export const SMALL_MODEL_HITS = { lines: 60, isBestLast: true };
const CANNOT_TELL = [
  /\b(?:can(?:no|['’])t|unable to) (?:tell|say|find|answer|be determined|determine)/i,
  /\b(?:lines|excerpts?|code)(?: \w+)? do(?:es)?(?: not|n['’]t) (?:hold|contain|show|say|specify|mention)/i,
  /\bnot enough information|\bdon['’]t know/i,
];

/** An editing turn has instructions. There, a request that is no question is a task, which needs tools. */
export function startsWithoutTools(question: string, options: AgentOptions): boolean {
  const isTask = options.instructions && !question.includes("?");
  return Boolean(options.model.isSmall) && !isTask;
}

/**
 * Offered tools, a small model always calls one, and then answers about its error. So it is first
 * asked with none. If it cannot tell, there is no reply, and it is told to use them.
 */
export async function* firstTry(run: Run, outline: string): Events<Reply | undefined> {
  const { question, transcript } = run;
  const reply = yield* ask(run, { mayCall: false, hidesTools: true }, firstTryPrompt);
  const { text, calls, providerData } = reply;
  const cannotTell = !text || CANNOT_TELL.some((wording) => wording.test(text));
  if (calls?.length || !cannotTell) return reply;

  if (text) transcript.push({ role: "assistant", content: text, providerData });
  if (outline) transcript.push({ role: "material", content: outline });
  transcript.push({ role: "user", content: fill(useToolsPrompt, { question }) });
}

/** A small model takes the last thing that it read for the subject, so a failed call gets the question. */
export function reminderOf(question: string): string {
  return fill(toolFailedPrompt, { question });
}
