/** What the model is told of its faulty citations, and whether its second answer is the better one. */
import repairPrompt from "../../prompts/repair.md" with { type: "text" };
import type { Message } from "../model/messages.ts";
import { citationOf, formatLine } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { type Checked, failureOf, hasFailed, isSupported } from "./references.ts";

const MAX_FAULTS_LISTED = 30;

/** The crossed citations of an answer. */
export function failuresIn({ references }: Checked): string[] {
  return references.filter(hasFailed).map(citationOf);
}

/** The lines that speak against the claims go as material, so that they are masked and can be cited. */
export function repairRequest({ references }: Checked): Message[] {
  const faulty = references.filter(hasFailed).slice(0, MAX_FAULTS_LISTED);
  const failures = faulty.map((one) => `- ${citationOf(one)}: ${failureOf(one)}`).join("\n");
  const lines = faulty.flatMap(({ path, quotes }) =>
    quotes.map((quote) => formatLine({ path, ...quote }))
  );
  const request: Message = { role: "user", content: fill(repairPrompt, { failures }) };
  return lines.length > 0 ? [{ role: "material", content: lines.join("\n") }, request] : [request];
}

/** A weak model apologises in place of answering again, or drops the good citations with the bad. */
export function isImprovement(second: Checked & { text: string }, first: typeof second): boolean {
  const ticks = ({ references }: Checked): number => references.filter(isSupported).length;
  const sound = ({ references }: Checked): number =>
    references.filter((one) => !hasFailed(one)).length;
  const isFragment = ticks(second) === 0 && second.text.length < first.text.length / 2;
  return second.references.length > 0 && !isFragment &&
    failuresIn(second).length <= failuresIn(first).length &&
    (sound(second) >= sound(first) || ticks(second) >= Math.max(1, ticks(first)));
}

export function unplacedWarning(written: string): string {
  return `A line reference names no file, so it is not checked: "${written}"`;
}
