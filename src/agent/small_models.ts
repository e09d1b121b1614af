/** Adapts a request for a model that is too small to use tools well. */
import type { AgentOptions } from "./run.ts";

/** A small model loses the answer among more lines than these, and attends most to the last. */
export const SMALL_MODEL_HITS = { lines: 60, isBestLast: true };
const CANNOT_TELL = [
  /\b(?:can(?:no|['’])t|unable to) (?:tell|say|find|answer|be determined|determine)/i,
  /\b(?:lines|excerpts?|code)(?: \w+)? do(?:es)?(?: not|n['’]t) (?:hold|contain|show|say|specify|mention)/i,
  /\bnot enough information|\bdon['’]t know/i,
];

/** Whether the first request offers no tools. In an editing turn, which has instructions, that holds only for a question. */
export function startsWithoutTools(question: string, options: AgentOptions): boolean {
  const isTask = options.instructions && !question.includes("?");
  return Boolean(options.model.isSmall) && !isTask;
}

/** Whether a reply says that the lines which the model was shown do not hold the answer. */
export function cannotTell(reply: string): boolean {
  return !reply || CANNOT_TELL.some((wording) => wording.test(reply));
}
