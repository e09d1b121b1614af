/** Tells the model which of its citations failed, and decides whether its second answer is better. */
import repairPrompt from "../../prompts/repair.md" with { type: "text" };
import type { Message } from "../model/messages.ts";
import { citationOf, formatLine } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { type Checked, failureOf, hasFailed, isSupported } from "./references.ts";

const MAX_FAILURES_LISTED = 30;

/** Lists the failed citations of an answer. */
export function failuresIn({ references }: Checked): string[] {
  return references.filter(hasFailed).map(citationOf);
}

/** Asks for a corrected answer. The contradicting lines go as repository excerpts, so that they are masked and can be cited. */
export function repairRequest({ references }: Checked): Message[] {
  const failed = references.filter(hasFailed).slice(0, MAX_FAILURES_LISTED);
  const failures = failed.map((one) => `- ${citationOf(one)}: ${failureOf(one)}`).join("\n");
  const lines = failed.flatMap(({ path, quotes }) =>
    quotes.map((quote) => formatLine({ path, ...quote }))
  );
  const request: Message = { role: "user", content: fill(repairPrompt, { failures }) };
  return lines.length > 0 ? [{ role: "material", content: lines.join("\n") }, request] : [request];
}

/** Whether to keep the second answer. A weak model may only apologise, or drop its good citations with the failed ones. */
export function isImprovement(second: Checked & { text: string }, first: typeof second): boolean {
  const supported = ({ references }: Checked): number => references.filter(isSupported).length;
  const notFailed = ({ references }: Checked): number =>
    references.filter((one) => !hasFailed(one)).length;
  const isFragment = supported(second) === 0 && second.text.length < first.text.length / 2;
  return second.references.length > 0 && !isFragment &&
    failuresIn(second).length <= failuresIn(first).length &&
    (notFailed(second) >= notFailed(first) || supported(second) >= Math.max(1, supported(first)));
}

export function unplacedWarning(written: string): string {
  return `A line reference names no file, so it is not checked: "${written}"`;
}
