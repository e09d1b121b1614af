/** `ibid verify` checks the citations in any text, with no model. */
import { relative } from "@std/path/posix/relative";
import { checkCitations } from "../../agent.ts";
import { openIndex } from "../../rag.ts";
import { type Checked, isFaulty, type Reference } from "../citations/references.ts";
import { unplacedWarning } from "../citations/repair.ts";
import { attempt, UsageError } from "../system/errors.ts";
import { repositoryAround } from "../system/paths.ts";
import { warn } from "../system/warnings.ts";
import { textOf } from "../workspace/boundary.ts";
import { readAll } from "./input.ts";
import { type Invocation, settingsFor } from "./invocation.ts";
import { renderSources, tallyOf } from "./verdicts.ts";

const MAX_TEXT_LENGTH = 2_000_000;

export async function verify(invocation: Invocation): Promise<number> {
  const [file = "-"] = invocation.operands;
  const text = file === "-"
    ? await readAll(MAX_TEXT_LENGTH, "Verify it in parts.")
    : readNamed(file, invocation);
  if (text.length > MAX_TEXT_LENGTH) {
    throw new UsageError(`The text is over ${MAX_TEXT_LENGTH} characters. Verify it in parts.`);
  }
  const { references, unplaced } = await checkFromHereOrTop(text, invocation);
  unplaced.map(unplacedWarning).forEach(warn);
  invocation.output({ references }, () => {
    if (references.length === 0) return "The text cites no lines.";
    return `${renderSources(references)}\n\n${tallyOf(references)}`;
  });
  return references.some(isFaulty) ? 3 : 0;
}

/** In a sub-folder, a text may give its paths from the repository's top. They are reported from here. */
async function checkFromHereOrTop(text: string, { index, flags }: Invocation): Promise<Checked> {
  const here = await checkCitations(text, { index });
  const { root } = index.workspace;
  const top = repositoryAround(root) ?? root;
  const isFromTop = ({ path, status }: Reference): boolean =>
    status === "missing" && attempt(() => Deno.statSync(`${top}/${path}`)) !== undefined;
  if (top === root || !here.references.some(isFromTop)) return here;

  const { references } = await checkCitations(text, {
    index: openIndex(top, settingsFor(top, flags)),
  });
  const starts = new Set(
    here.references.filter(isFromTop).flatMap(({ spans }) => spans.map(([start]) => start)),
  );
  const retried = references.filter(({ spans }) => spans.some(([start]) => starts.has(start)))
    .map((one) => ({ ...one, path: relative(root, `${top}/${one.path}`) }));
  const all = [...here.references.filter((one) => !isFromTop(one)), ...retried];
  return { ...here, references: all.sort((a, b) => a.spans[0][0] - b.spans[0][0]) };
}

/** The user names the text, so it may lie outside the repository, as a saved review comment does. */
function readNamed(file: string, { workspace }: Invocation): string {
  if (workspace.has(file) || !attempt(() => Deno.statSync(file).isFile)) {
    return workspace.readText(file);
  }
  return textOf(file, Deno.readFileSync(file));
}
