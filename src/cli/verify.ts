/** `ibid verify` checks the citations in any text, with no model. */
import { checkCitations } from "../citations/check.ts";
import { isFaulty } from "../citations/references.ts";
import { unplacedWarning } from "../citations/repair.ts";
import { attempt, UsageError } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { textOf } from "../workspace/boundary.ts";
import { readAll } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { renderSources } from "./verdicts.ts";

const MAX_TEXT_LENGTH = 2_000_000;

export async function verify(invocation: Invocation): Promise<number> {
  const [file = "-"] = invocation.operands;
  const text = file === "-"
    ? await readAll(MAX_TEXT_LENGTH, "Verify it in parts.")
    : readNamed(file, invocation);
  if (text.length > MAX_TEXT_LENGTH) {
    throw new UsageError(`The text is over ${MAX_TEXT_LENGTH} characters. Verify it in parts.`);
  }
  const { references, unplaced } = await checkCitations(text, { index: invocation.index });
  unplaced.map(unplacedWarning).forEach(warn);
  const faulty = references.filter(isFaulty).length;
  invocation.output({ references }, () => {
    if (references.length === 0) return "The text cites no lines.";
    const total = count(references.length, "citation");
    return `${renderSources(references)}\n\n${total}, ${faulty} failed.`;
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
