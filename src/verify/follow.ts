/** Follows some lines of a commit to a later one, or to the work tree. */
import type { Citation } from "../system/excerpts.ts";
import type { Comparison, FileDiff, History } from "./history.ts";

export interface Drift {
  kind: "moved" | "changed" | "gone";
  from: Citation;
  /** Where the lines are now, or what is left of them. */
  to?: Citation;
  /** The lines as they were. */
  text: string;
  /** Whether they have moved, and no other lines could be meant. */
  isCertain?: boolean;
}

/** With fewer words than this, as in `return null;`, equal lines elsewhere may be a coincidence. */
const MIN_WORDS = 3;

/** Undefined if the lines are where they were, or were never there. */
export async function follow(
  history: History,
  comparison: Comparison,
  from: Citation,
): Promise<Drift | undefined> {
  const diff = await history.diffOf(comparison, from.path);
  const first = from.start_line - 1;
  if (!diff?.places[first] || from.end_line <= first) return undefined;
  const { before, after, added } = diff;
  const path = comparison.renames.get(from.path) ?? from.path;
  const lines = before.slice(first, from.end_line);
  const text = lines.join("\n");
  const words = text.match(/[\p{L}\d_]+/gu)?.length ?? 0;
  const movedTo = (path: string, at: number, isCertain: boolean): Drift => {
    const to = { path, start_line: at + 1, end_line: at + from.end_line - first };
    return { kind: "moved", from, to, text, isCertain };
  };

  const copies = startsOf(lines, after);
  if (path === from.path && copies.includes(first)) return undefined;
  const places = diff.places.slice(first, from.end_line);
  const { at } = places[0];
  if (places.every(({ isKept }) => isKept) && copies.includes(at)) {
    // Where the lines occur twice, the diff may pair the wrong ones, so their neighbours must agree.
    const hasNeighbours = before[first - 1] === after[at - 1] &&
      before[first + lines.length] === after[at + lines.length];
    return movedTo(path, at, words > 0 && (copies.length === 1 || hasNeighbours));
  }

  // A diff shows lines that changed their order, or their file, as removed and added.
  if (words >= MIN_WORDS && startsOf(lines, before).length === 1) {
    if (copies.length === 1) return movedTo(path, copies[0], true);
    const others = comparison.to ? [] : await addedElsewhere(history, comparison, lines);
    if (others.length === 1) return movedTo(others[0].path, others[0].at, true);
  }

  const last = places.at(-1)!;
  if (!added.has(at) && !places.some(({ isKept }) => isKept)) return { kind: "gone", from, text };
  const start = placeIn(diff, first);
  const end = last.isKept ? last.at : placeIn(diff, first + lines.length - 1);
  return { kind: "changed", from, to: { path, start_line: start + 1, end_line: end + 1 }, text };
}

/** The new index of an old line. The third line of a replaced block maps to the third new line. */
function placeIn({ places, added }: FileDiff, line: number): number {
  let { at } = places[line];
  if (places[line].isKept) return at;
  while (places[--line]?.isKept === false && added.has(at + 1)) at++;
  return at;
}

function startsOf(lines: string[], file: string[]): number[] {
  const starts: number[] = [];
  for (let at = file.indexOf(lines[0]); at >= 0; at = file.indexOf(lines[0], at + 1)) {
    if (lines.every((line, offset) => file[at + offset] === line)) starts.push(at);
  }
  return starts;
}

/** Each place where a file has gained these lines. A copy that was there before does not count. */
async function addedElsewhere(
  history: History,
  comparison: Comparison,
  lines: string[],
): Promise<{ path: string; at: number }[]> {
  const { files, changed, oldNames } = comparison;
  const places = [];
  for (const path of history.listed) {
    if (files.has(path) && !changed.has(path)) continue;
    const starts = startsOf(lines, history.linesNow(path));
    if (starts.length === 0) continue;
    const oldPath = oldNames.get(path) ?? path;
    const diff = files.has(oldPath) && await history.diffOf(comparison, oldPath);
    if (diff === undefined || (diff && startsOf(lines, diff.before).length > 0)) continue;
    places.push(...starts.map((at) => ({ path, at })));
  }
  return places;
}
