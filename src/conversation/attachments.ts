/** `@path` in a question attaches that file, and `@path:10-20` some lines of it. */
import type { Extra } from "../../extra.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import type { Evidence } from "../system/excerpts.ts";
import { warn } from "../system/warnings.ts";
import { excerptOf } from "../workspace/pages.ts";
import type { Workspace } from "../workspace/workspace.ts";

const MAX_LINES = 600;
/** A path with spaces goes in quotes. Punctuation of any script ends it. */
const ATTACHMENT =
  /(?<![\w@./-])@(?:"([^"]+)"|([^\s，。、；：！？）」]*?[^\s.,;:!?)'"`，。、；：！？）」]))(?::(\d+)(?:-(\d+))?)?(?=[.,;:!?)'"`]*(?:[\s，。、；：！？）」]|$))/g;

export const attachments: Extra = {
  material: ({ question, index }) => filesNamedIn(question, index.workspace),
};

/** Other words with an @, such as decorators, are left alone. */
async function filesNamedIn(question: string, workspace: Workspace): Promise<Evidence> {
  const evidence: Evidence = { excerpts: [], notes: [] };
  const matches = new Map(question.matchAll(ATTACHMENT).map((match) => [match[0], match]));
  for (const [, quoted, bare, first, last = first] of matches.values()) {
    const path = quoted ?? bare;
    try {
      await addFile(evidence, workspace, path, Number(first) || 1, Number(last) || Infinity);
    } catch (error) {
      if (/[./]/.test(path)) warn(`Not attached: ${messageOf(error)}`);
    }
  }
  return evidence;
}

/** Adds a file's lines from `first` to `last`, and a note if they are too many. */
export async function addFile(
  { excerpts, notes }: Evidence,
  workspace: Workspace,
  named: string,
  first = 1,
  last = Infinity,
): Promise<void> {
  const { path } = workspace.file(named);
  const lines = await workspace.readLines(path);
  if (lines.length === 0) return void notes.push(`${path} is empty.`);
  if (first > Math.min(last, lines.length)) {
    throw new UsageError(
      `${path} has ${lines.length} lines, so ${first}-${last} is not a range in it.`,
    );
  }
  const excerpt = excerptOf(path, lines, first, Math.min(last, first + MAX_LINES - 1));
  excerpts.push(excerpt);
  if (excerpt.end_line < Math.min(last, lines.length)) {
    const note =
      `${path} has ${lines.length} lines. Those after ${excerpt.end_line} are not shown; read on from there.`;
    warn(note);
    notes.push(`[${note}]`);
  }
}
