/** Shows a change as a unified diff that `git apply` takes. */
import { linesWithEndings, rowsOf } from "../system/line_diff.ts";

export { sharedEnds } from "../system/line_diff.ts";

const CONTEXT = 3;
const NO_NEWLINE = "\n\\ No newline at end of file\n";

export interface Patch {
  path: string;
  kind: "edit" | "move" | "delete";
  diff: string;
  applied: boolean;
  /** Whether it was put to the user, and not approved. */
  is_declined?: boolean;
  /** Whether its diff shows a credential. Such a diff is not sent to a model, and is saved empty. */
  has_credential?: boolean;
  /** Why it could not be written, if it was approved. */
  error?: string;
}

export function changedPaths(patches: Patch[]): Set<string> {
  return new Set(patches.filter(({ applied }) => applied).map(({ path }) => path));
}

/** A warning for each patch that was saved without its diff. */
export function unsavedDiffs(patches: Patch[]): string[] {
  return patches.filter(({ diff }) => !diff).map(({ path }) => {
    return `The diff of ${path} has a credential, so it was not saved and cannot be shown.`;
  });
}

/** `before` is undefined for a new file, and `after` for a deleted one. */
export async function unifiedDiff(path: string, before?: string, after?: string): Promise<string> {
  const a = quotedPath(`a/${path}`);
  const b = quotedPath(`b/${path}`);
  // Only git's own header can say that an empty file comes or goes. A blank line ends it.
  const kind = before === undefined ? "new" : "deleted";
  if (!before && !after) return `diff --git ${a} ${b}\n${kind} file mode 100644\n\n`;
  const side = (name: string, text?: string): string =>
    text === undefined ? "/dev/null" : name + (path.includes(" ") ? "\t" : "");
  const rows = await rowsOf(linesWithEndings(before ?? ""), linesWithEndings(after ?? ""));
  return `--- ${side(a, before)}\n+++ ${side(b, after)}\n${hunksOf(rows).join("")}`;
}

/** The first and last line of each hunk of a diff, in the file as it is afterwards. */
export function newRangesIn(diff: string): [number, number][] {
  return [...diff.matchAll(/^@@ \S+ \+(\d+),([1-9]\d*)/gm)]
    .map(([, first, size]) => [Number(first), Number(first) + Number(size) - 1]);
}

function hunksOf(rows: string[]): string[] {
  const ranges: [number, number][] = [];
  rows.forEach((row, at) => {
    if (row[0] === " ") return;
    const last = ranges.at(-1);
    if (last && at - CONTEXT <= last[1]) last[1] = at + 1 + CONTEXT;
    else ranges.push([Math.max(0, at - CONTEXT), at + 1 + CONTEXT]);
  });
  let added = 0;
  let removed = 0;
  const range = (before: number, size: number): string => `${before + Number(size > 0)},${size}`;
  return ranges.map(([from, to]) => {
    const hunk = rows.slice(from, to).map((row) => row.endsWith("\n") ? row : row + NO_NEWLINE);
    const plus = hunk.filter((row) => row[0] === "+").length;
    const minus = hunk.filter((row) => row[0] === "-").length;
    const oldSide = range(from - added, hunk.length - plus);
    const newSide = range(from - removed, hunk.length - minus);
    added += plus;
    removed += minus;
    return `@@ -${oldSide} +${newSide} @@\n${hunk.join("")}`;
  });
}

export function quotedPath(name: string): string {
  return /["\\]/.test(name) ? JSON.stringify(name) : name;
}
