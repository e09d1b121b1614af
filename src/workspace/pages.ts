/** Attaches lines of a file to a question. */
import { UsageError, warn } from "../system/errors.ts";
import type { Evidence } from "../system/text.ts";
import { excerptOf } from "../tools/read.ts";
import type { Workspace } from "./workspace.ts";

const MAX_LINES = 600;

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
