/** Finds the constants that a line uses, and the lines that give them their values. */
import { attempt } from "../system/errors.ts";
import { splitLines } from "../system/text.ts";
import type { Corpus } from "./hits.ts";
import { kindWeigher } from "./kinds.ts";
import { languageOf } from "./languages.ts";
import { MAX_CODE_LINE, Source } from "./symbols.ts";
import { defining, wholeTerm } from "./terms.ts";

/** `MAX_SIZE`, `defaultPort`, `max_retries`. */
const CONSTANT =
  /\b(?:_*[A-Z][A-Z\d]*(?:_+[A-Z\d]+)+|_?[dD]efault_?[A-Za-z]\w*|[mM](?:ax|in)(?:_[a-z]|[A-Z])\w*)\b/g;
/** A name that is used in more files than this is looked for only in the first of them. */
const MAX_FILES_TRIED = 6;
/** How many more lines of a value are shown, if its first line leaves it open. */
const CONTINUATION_LINES = 2;

export interface Assignment {
  source: Source;
  first: number;
  last: number;
}

/** The files that may define a name, the likeliest first. */
export type FilesWith = (name: string) => Iterable<Source>;

export function constantsIn(text: string): string[] {
  return text.length <= MAX_CODE_LINE ? text.match(CONSTANT) ?? [] : [];
}

/** The lines that give `name` its value: in `home` if it has them, and else in another file. */
export function assignmentOf(
  name: string,
  home: Source,
  others: FilesWith,
): Assignment | undefined {
  const found = assignmentIn(home, name);
  if (found) return found;
  for (const source of Iterator.from(others(name)).take(MAX_FILES_TRIED)) {
    const found = assignmentIn(source, name);
    if (found) return found;
  }
}

function assignmentIn(source: Source, name: string): Assignment | undefined {
  const modifiers = String.raw`(?:[\w<>[\]().*&]+ +)*\*?`;
  const type = String.raw`(?:\[\w*\])?(?:: [^=]+| [\w.]+)?`;
  const forms = [
    String.raw`#\s*define\s+${name}\s`,
    String.raw`${modifiers}${name}${type} *=(?![=>]| *${name}\b)`,
    String.raw`["']${name}["'] *(?::|=>)`,
  ];
  const assignment = new RegExp(String.raw`^\s*(?:${forms.join("|")})`);
  const first = 1 +
    source.lines.findIndex((text, at) =>
      text.includes(name) && text.length <= MAX_CODE_LINE && assignment.test(text) &&
      !source.isComment(at + 1)
    );
  if (first === 0) return undefined;
  const isOpen = /[=({[\\]$/.test(source.text(first));
  const last = Math.min(first + (isOpen ? CONTINUATION_LINES : 0), source.lines.length);
  return { source, first, last };
}

/** The product's own code files that mention `name`. Each is read when it is asked for, and once. */
export function* sourcesWith(
  index: Corpus,
  name: string,
  read = new Map<string, Source>(),
): Generator<Source> {
  const weightOf = kindWeigher("");
  const defines = index.filesWith(defining(name));
  for (const path of defines.length > 0 ? defines : index.filesWith(wholeTerm(name))) {
    if (!languageOf(path) || weightOf(path) < 1) continue;
    yield read.getOrInsertComputed(path, () => {
      return new Source(path, splitLines(attempt(() => index.workspace.readText(path)) ?? ""));
    });
  }
}
