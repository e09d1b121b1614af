/** What the model is told of its faulty citations, and whether its second answer is the better one. */
import repairPrompt from "../../prompts/repair.md" with { type: "text" };
import type { Message } from "../model/messages.ts";
import { citationOf, formatLine } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { type Checked, faultOf, isFaulty, isTicked } from "./references.ts";

const MAX_FAULTS_LISTED = 30;

/** The crossed citations of an answer. */
export function faultsIn({ references }: Checked): string[] {
  return references.filter(isFaulty).map(citationOf);
}

/** The lines that speak against the claims go as material, so that they are masked and can be cited. */
export function repairRequest({ references }: Checked): Message[] {
  const faulty = references.filter(isFaulty).slice(0, MAX_FAULTS_LISTED);
  const failures = faulty.map((one) => `- ${citationOf(one)}: ${faultOf(one)}`).join("\n");
  const lines = faulty.flatMap(({ path, quotes }) =>
    quotes.map((quote) => formatLine({ path, ...quote }))
  );
  const request: Message = { role: "user", content: fill(repairPrompt, { failures }) };
  return lines.length > 0 ? [{ role: "material", content: lines.join("\n") }, request] : [request];
}

/** A weak model apologises in place of answering again, or drops the good citations with the bad. */
export function isImprovement(second: Checked & { text: string }, first: typeof second): boolean {
  const ticks = ({ references }: Checked): number => references.filter(isTicked).length;
  const sound = ({ references }: Checked): number =>
    references.filter((one) => !isFaulty(one)).length;
  const isFragment = ticks(second) === 0 && second.text.length < first.text.length / 2;
  return second.references.length > 0 && !isFragment &&
    faultsIn(second).length <= faultsIn(first).length &&
    (sound(second) >= sound(first) || ticks(second) >= Math.max(1, ticks(first)));
}

export function unplacedWarning(written: string): string {
  return `A line reference names no file, so it is not checked: "${written}"`;
}
