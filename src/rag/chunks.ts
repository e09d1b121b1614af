/** Cuts a file into chunks, and adds index terms for its path and for the names that it defines. */
import { SCRIPT } from "./kinds.ts";
import { languageOf } from "./languages.ts";
import { commentStart, definitionsIn } from "./symbols.ts";
import { defining, inSymbol, termsIn, termsOfPath } from "./terms.ts";

const MIN_CHUNK_LINES = 20;
const MAX_CHUNK_LINES = 80;

interface Chunks {
  /** The last line of each chunk. */
  ends: number[];
  /** In the order of their lines. The terms of the file as a whole have line 1. */
  terms: { term: string; line: number }[];
}

/** A chunk ends before the comment of a definition, or in prose, before a heading. */
export function chunksOf(path: string, lines: string[]): Chunks {
  const definitions = definitionsIn(path, lines);
  const breaks = definitions.length > 0
    ? definitions.map(({ line }) => commentStart(lines, line) - 1)
    : [...lines.keys()].filter((at) => /^#+ /.test(lines[at]));
  const names = [...new Set(definitions.map(({ name }) => name))].join(" ");
  const isScript = languageOf(path, lines[0]) !== languageOf(path);
  const ofFile = [
    ...termsOfPath(path),
    ...termsIn(names).map(inSymbol),
    ...isScript ? [SCRIPT] : [],
  ];
  const terms = ofFile.map((term) => ({ term, line: 1 }));
  for (const { name, line } of definitions) terms.push({ term: defining(name), line });
  return { ends: chunkEnds([...breaks, lines.length]), terms };
}

/** The last line of each chunk. The last of the `breaks` is the end of the file. */
function chunkEnds(breaks: number[]): number[] {
  const ends: number[] = [];
  let done = 0;
  for (const [at, end] of breaks.entries()) {
    while (end - done > MAX_CHUNK_LINES) {
      done += Math.min(MAX_CHUNK_LINES, (end - done) >> 1);
      ends.push(done);
    }
    if (end - done >= (at === breaks.length - 1 ? 1 : MIN_CHUNK_LINES)) ends.push(done = end);
  }
  return ends;
}
