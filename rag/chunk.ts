/** Cuts a file into line ranges, where it can just before a definition and its comment. */
import { type Definition, leadOf } from "./symbols.ts";

const MIN_LINES = 20;
const MAX_LINES = 80;

/** The last line of each chunk. Together the chunks cover the file. */
export function chunkEnds(lines: string[], definitions: Definition[]): number[] {
  const ends: number[] = [];
  let done = 0;
  const cutAfter = (line: number): void => void ends.push(done = line);
  const natural = definitions.length > 0
    ? definitions.map(({ line }) => leadOf(lines, line) - 1)
    : headings(lines);
  for (const end of [...natural, lines.length]) {
    while (end - done > MAX_LINES) cutAfter(done + Math.min(MAX_LINES, (end - done) >> 1));
    if (end - done >= MIN_LINES) cutAfter(end);
  }
  if (done < lines.length) cutAfter(lines.length);
  return ends;
}

function headings(lines: string[]): number[] {
  const found: number[] = [];
  lines.forEach((line, at) => /^#+ /.test(line) && found.push(at));
  return found;
}
