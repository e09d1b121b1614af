/** Finds the constants that a line uses, and the lines that give them their values. */
import { attempt } from "../system/errors.ts";
import { splitLines } from "../system/text.ts";
import type { Corpus } from "./hits.ts";
import { kindWeigher } from "./kinds.ts";
import { languageOf } from "./languages.ts";
import { type Lines, MAX_CODE_LINE, Source } from "./symbols.ts";
import { defining, wholeTerm } from "./terms.ts";

/** `MAX_SIZE`, `defaultPort`, `max_retries`. */
const CONSTANT =
  /\b(?:_*[A-Z][A-Z\d]*(?:_+[A-Z\d]+)+|_?[dD]efault_?[A-Za-z]\w*|[mM](?:ax|in)(?:_[a-z]|[A-Z])\w*)\b/g;
/** A name that is used in more files than this is looked for only in the first of them. */
const MAX_FILES_TRIED = 6;
/** How many more lines of a value are shown, if its first line leaves it open. */
const CONTINUATION_LINES = 2;

export function constantsIn(text: string): string[] {
  return text.length <= MAX_CODE_LINE ? text.match(CONSTANT) ?? [] : [];
}

/**
 * The lines that give `name` its value: in `home` if it has them, and else in another file of the
 * product's own code. `read` keeps those files for the next name.
 */
export function assignmentOf(
  name: string,
  home: Source,
  index: Corpus,
  read = new Map<string, Source>(),
): Lines | undefined {
  const atHome = assignmentIn(home, name);
  if (atHome) return atHome;
  const weightOf = kindWeigher("");
  const definers = index.filesWith(defining(name));
  const paths = (definers.length > 0 ? definers : index.filesWith(wholeTerm(name))).values()
    .filter((path) => languageOf(path) && weightOf(path) >= 1).take(MAX_FILES_TRIED);
  for (const path of paths) {
    const source = read.getOrInsertComputed(path, () => {
      return new Source(path, splitLines(attempt(() => index.workspace.readText(path)) ?? ""));
    });
    const found = assignmentIn(source, name);
    if (found) return found;
  }
}

function assignmentIn(source: Source, name: string): Lines | undefined {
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
