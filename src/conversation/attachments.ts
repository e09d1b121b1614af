/** The lines that a question brings with it: the files that it names with `@`, and a traceback's. */
import { messageOf, UsageError } from "../system/errors.ts";
import type { Excerpts } from "../system/excerpts.ts";
import { warn } from "../system/warnings.ts";
import { excerptOf } from "../workspace/pages.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Turn } from "./turn.ts";

const MAX_LINES = 600;
const LINES_AROUND_FRAME = 6;
const MAY_HAVE_FRAME = /:\d|line \d|php\(\d/;
/** A path with spaces goes in quotes. Punctuation of any script ends it. */
const ATTACHMENT =
  /(?<![\w@./-])@(?:"([^"]+)"|([^\s，。、；：！？）」]*?[^\s.,;:!?)'"`，。、；：！？）」]))(?:(?::|#L)(\d+)(?:-L?(\d+))?)?(?=(?:['’]s)?[.,;:!?)'"`]*(?:[\s，。、；：！？）」]|$))/g;

export async function attachmentsOf({ question, input = "", index }: Turn): Promise<Excerpts> {
  const attached = await filesNamedIn(question, index.workspace);
  const text = `${question}\n${input}`;
  if (!MAY_HAVE_FRAME.test(text)) return attached;
  const { mainFramesIn } = await import("../logs/frames.ts");
  const paths = index.workspace.lastListed().map(({ path }) => path);
  for (const { path, line } of mainFramesIn(text, paths)) {
    const first = Math.max(1, line - LINES_AROUND_FRAME);
    await addFile(attached, index.workspace, path, first, line + LINES_AROUND_FRAME)
      .catch((error) => warn(`The lines of a frame are not attached: ${messageOf(error)}`));
  }
  return attached;
}

/** Attaches each `@path`. A word with no dot or slash may be a decorator, so it gets no warning. */
async function filesNamedIn(question: string, workspace: Workspace): Promise<Excerpts> {
  const attached: Excerpts = { excerpts: [], notes: [] };
  const matches = new Map(question.matchAll(ATTACHMENT).map((match) => [match[0], match]));
  for (const [, quoted, bare, first, last = first] of matches.values()) {
    const path = quoted ?? bare;
    try {
      await addFile(attached, workspace, path, Number(first) || 1, Number(last) || Infinity);
    } catch (error) {
      if (/[./]/.test(path)) warn(`Not attached: ${messageOf(error)}`);
    }
  }
  return attached;
}

/** Adds a file's lines from `first` to `last`, and a note if they are too many. */
export async function addFile(
  { excerpts, notes }: Excerpts,
  workspace: Workspace,
  named: string,
  first = 1,
  last = Infinity,
): Promise<void> {
  const { path } = workspace.file(named);
  workspace.refuseIfHidden(path);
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
