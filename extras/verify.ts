/** `ibid verify` and the MCP tool: they check the citations in any text, with no model. */
import { CitationCheck, faultOf, isFaulty, unplacedWarning } from "../agent/citations.ts";
import { readAll } from "../cli/input.ts";
import { renderSources } from "../cli/render.ts";
import type { Extra, Invocation } from "../extra.ts";
import { citationOf } from "../tools/format.ts";
import type { Tool } from "../tools/tool.ts";
import { attempt, UsageError, warn } from "../workspace/errors.ts";
import { count } from "../workspace/text.ts";
import { textOf } from "../workspace/workspace.ts";

const MAX_TEXT_LENGTH = 2_000_000;

const verifyCitations: Tool<{ text: string }> = {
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

export const verify: Extra = {
  mcpTools: [verifyCitations],
  commands: {
    verify: {
      usage: "[FILE|-]",
      summary: "check the citations in any text",
      group: "Look, with no model",
      run: verifyText,
    },
  },
};

async function verifyText(invocation: Invocation): Promise<number> {
  const [file = "-"] = invocation.operands;
  const text = file === "-" ? await readAll(MAX_TEXT_LENGTH) : readNamed(file, invocation);
  if (text.length > MAX_TEXT_LENGTH) {
    throw new UsageError(`The text is over ${MAX_TEXT_LENGTH} characters. Verify it in parts.`);
  }
  const { references, unplaced } = await new CitationCheck(invocation.index).check(text);
  unplaced.map(unplacedWarning).forEach(warn);
  const faulty = references.filter(isFaulty).length;
  invocation.output({ references }, () => {
    if (references.length === 0) return "The text cites no lines.";
    return `${renderSources(references)}\n\n${
      count(references.length, "citation")
    }, ${faulty} failed.`;
  });
  return faulty + unplaced.length > 0 ? 3 : 0;
}

/** The user names the text, so it may lie outside the repository, as a saved review comment does. */
function readNamed(file: string, { workspace }: Invocation): string {
  if (workspace.has(file) || !attempt(() => Deno.statSync(file).isFile)) {
    return workspace.readText(file);
  }
  return textOf(file, Deno.readFileSync(file));
}
