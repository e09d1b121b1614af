/** What the model is told of its faulty citations, and whether its second answer is the better one. */
import repairPrompt from "../../prompts/repair.md" with { type: "text" };
import { citationOf } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import { type Checked, faultOf, isFaulty, isTicked } from "./references.ts";

const MAX_FAULTS_LISTED = 30;

/** The faulty citations of an answer, as they are written. */
export function faultsIn({ references, unplaced }: Checked): string[] {
  return [...references.filter(isFaulty).map(citationOf), ...unplaced];
}

export function repairRequest({ references, unplaced }: Checked): string {
  const faulty = references.filter(isFaulty).slice(0, MAX_FAULTS_LISTED);
  const failures = [
    ...faulty.map((one) => `- ${citationOf(one)} fails, as ${faultOf(one)}`),
    ...unplaced.slice(0, MAX_FAULTS_LISTED).map((text) => `- "${text}" names no file`),
  ].join("\n");
  return fill(repairPrompt, { failures });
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
