import { CitationCheck, faultOf, isFaulty, unplacedWarning } from "../agent/citations.ts";
import { citationOf } from "../tools/format.ts";
import type { Tool } from "../tools/tool.ts";

export const verifyCitations: Tool<{ text: string }> = {
  name: "verify_citations",
  description: "Check each path:line citation in a text: do the lines exist, and do they have " +
    "the names, numbers and quotes of the sentence that cites them?",
  parameters: { text: { type: "string" } },
  async run({ text }, { index }): Promise<string> {
    const { references, unplaced } = await new CitationCheck(index).check(text);
    const rows = references.toSorted((a, b) => Number(isFaulty(b)) - Number(isFaulty(a))).map(
      (one) => {
        const verdict = one.status === "missing" ? one.status : one.support;
        return `${citationOf(one)} is ${verdict}${isFaulty(one) ? `: ${faultOf(one)}` : ""}`;
      },
    );
    return [...unplaced.map(unplacedWarning), ...rows].join("\n") || "The text cites no lines.";
  },
};
