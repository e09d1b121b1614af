/** `@path` in a question attaches that file, and `@path:10-20` some lines of it. */
import type { Extra } from "../../extra.ts";
import { messageOf, warn } from "../system/errors.ts";
import type { Evidence } from "../system/text.ts";
import { addFile } from "../workspace/pages.ts";
import type { Workspace } from "../workspace/workspace.ts";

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
