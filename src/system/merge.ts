/** A three-way merge of lines. It never guesses: changes that meet are a conflict. */
import { linesWithEndings, rowsOf } from "./line_diff.ts";

/** The base's lines from `start` up to `end`, and the `text` that replaces them. */
interface Hunk {
  start: number;
  end: number;
  text: string;
}

/**
 * Makes the changes from `base` to `wanted` in `current`, or returns undefined for a conflict.
 * With the base "a\nb\n", the texts "A\nb\n" and "a\nb\nc\n" give "A\nb\nc\n".
 */
export async function mergeLines(
  base: string,
  wanted: string,
  current: string,
): Promise<string | undefined> {
  // If every line ending was converted since, the lines that come back are converted too.
  const [old, ending] = [base, current].map(lineEndingOf);
  if (old && ending && old !== ending) {
    [base, wanted] = [base, wanted].map((text) => text.replace(/\r?\n/g, ending));
  }
  const lines = linesWithEndings(base);
  const hunks = [...await hunksOf(lines, wanted), ...await hunksOf(lines, current)];
  hunks.sort((a, b) => a.start - b.start || a.end - b.end);

  const pieces: string[] = [];
  let last: Hunk | undefined;
  for (const hunk of hunks) {
    if (last?.start === hunk.start && last.end === hunk.end && last.text === hunk.text) continue;
    if (last && conflicts(last, hunk)) return undefined;
    pieces.push(lines.slice(last?.end ?? 0, hunk.start).join(""), hunk.text);
    last = hunk;
  }
  return pieces.join("") + lines.slice(last?.end ?? 0).join("");
}

/** Whether two hunks, in order, overlap or touch in a way that has no single right result. */
function conflicts(first: Hunk, second: Hunk): boolean {
  if (first.end !== second.start) return first.end > second.start;
  const lacksNewline = first.text !== "" && !first.text.endsWith("\n");
  // Two insertions have no order, and lines added beside removed ones may belong to them.
  const replacesLines = ({ start, end, text }: Hunk): boolean => start < end && text !== "";
  return lacksNewline || !(replacesLines(first) || replacesLines(second));
}

async function hunksOf(base: string[], text: string): Promise<Hunk[]> {
  const hunks: Hunk[] = [];
  let at = 0;
  for (const row of await rowsOf(base, linesWithEndings(text))) {
    if (row[0] === " ") {
      at++;
      continue;
    }
    if (hunks.at(-1)?.end !== at) hunks.push({ start: at, end: at, text: "" });
    const hunk = hunks.at(-1)!;
    if (row[0] === "-") hunk.end = ++at;
    else hunk.text += row.slice(1);
  }
  return hunks;
}

/** The ending that all lines of a text have, if they agree. */
function lineEndingOf(text: string): string | undefined {
  const endings = new Set(text.match(/\r?\n/g));
  return endings.size === 1 ? [...endings][0] : undefined;
}
