/** `ibid verify`: checks the citations in any text, with no model. */
import { CitationCheck, isFaulty, unplacedWarning } from "../agent/citations.ts";
import { count } from "../workspace/text.ts";
import { attempt, UsageError } from "../workspace/errors.ts";
import { textOf } from "../workspace/workspace.ts";
import { readAll } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { renderSources } from "./render_result.ts";
import { warn } from "../workspace/warnings.ts";

const MAX_TEXT_LENGTH = 2_000_000;

export async function verify(invocation: Invocation): Promise<number> {
  const [file = "-"] = invocation.expect("[FILE|-]");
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
