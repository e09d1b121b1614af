/** What the model is told of its faulty citations, and whether its second answer is the better one. */
import holdingPrompt from "../prompts/holding.md" with { type: "text" };
import repairPrompt from "../prompts/repair.md" with { type: "text" };
import { citationOf, formatLine } from "../tools/format.ts";
import { clipLine, fill } from "../workspace/text.ts";
import type { CitationCheck } from "./citations.ts";
import { type Answer, faultOf, isFaulty, isTicked, type Message } from "./events.ts";

const MAX_FAULTS_LISTED = 30;
const CANNOT_TELL = [
  /\b(?:can(?:no|['’])t|unable to) (?:tell|say|find|answer|be determined|determine)/i,
  /\b(?:lines|excerpts?|code)(?: \w+)? do(?:es)?(?: not|n['’]t) (?:hold|contain|show|say|specify|mention)/i,
  /\bnot enough information|\bdon['’]t know/i,
];

/** The faulty citations of an answer, as they are written. */
export function faultsIn({ references, unplaced }: Answer): string[] {
  return [...references.filter(isFaulty).map(citationOf), ...unplaced];
}

/** The request for a repair. The lines that hold what is lacking go as material, so they can be cited. */
export async function repairRequest(answer: Answer, check: CitationCheck): Promise<Message[]> {
  const faulty = answer.references.filter(isFaulty).slice(0, MAX_FAULTS_LISTED);
  const rows = [
    ...faulty.map((one) => `- ${citationOf(one)} fails, as ${faultOf(one)}`),
    ...answer.unplaced.slice(0, MAX_FAULTS_LISTED).map((text) => `- "${text}" names no file`),
  ];
  const holding = new Set<string>();
  for (const reference of faulty.filter(({ support }) => support === "unsupported")) {
    for (const { source, first: line } of await check.linesHolding(reference)) {
      holding.add(formatLine({ path: source.path, line, text: clipLine(source.text(line)) }));
    }
  }
  const request: Message = {
    role: "user",
    content: fill(repairPrompt, { failures: rows.join("\n") }),
  };
  const content = fill(holdingPrompt, {
    lines: [...holding].slice(0, MAX_FAULTS_LISTED).join("\n"),
  });
  return holding.size > 0 ? [{ role: "material", content }, request] : [request];
}

/** A weak model apologises in place of answering again, or drops the good citations with the bad. */
export function isImprovement(second: Answer, first: Answer): boolean {
  const ticks = ({ references }: Answer): number => references.filter(isTicked).length;
  const sound = ({ references }: Answer): number =>
    references.filter((one) => !isFaulty(one)).length;
  const isFragment = ticks(second) === 0 && second.text.length < first.text.length / 2;
  return second.references.length > 0 && !isFragment &&
    faultsIn(second).length <= faultsIn(first).length &&
    (sound(second) >= sound(first) || ticks(second) >= Math.max(1, ticks(first)));
}

/** Whether a reply says that the lines which the model was shown do not hold the answer. */
export function cannotTell(text: string): boolean {
  return CANNOT_TELL.some((wording) => wording.test(text));
}
