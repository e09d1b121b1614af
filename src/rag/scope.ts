/** Tells how much a question gives a search to go on, from which of its words the repository has. */
import type { CodeIndex } from "./code_index.ts";
import { kindWeigher } from "./kinds.ts";
import { parseQuery } from "./query.ts";
import { defining, inPath, inSymbol, termsIn, termsOf } from "./terms.ts";

/** Words that could be said of any repository. They tell nothing about where to look in this one. */
const OF_ANY_REPOSITORY = new Set(termsIn(
  `project repo repository codebase library package app application program tool framework crate software
  overview summary summarize summarise purpose architecture structure layout organize organise design tour
  introduce introduction high level big picture main major key core component module part piece folder
  directory file source language stack entry point start begin read first new newcomer contribute
  build compile install setup set up run execute test suite unit command local about dev development
  environment view
  projekt proyecto projet projeto progetto проект 项目 仓库 架构 测试 プロジェクト`,
));
/** Words that only ask. */
const ASKING = new Set(termsIn(
  `explain describe tell show give walk through help understand know need should would could get have has
  look like here there thing all any some most important whole overall quick brief short just so out
  together fit put problem solve kind written laid us they them their these those please going`,
));

export interface Scope {
  /** Whether a word of it is written like code, or is in a name or a path of the repository. */
  isTelling: boolean;
  /** Whether it is about the repository as a whole. */
  isBroad: boolean;
  /** Its own words that some file has, and those that none has. */
  known: string[];
  unknown: string[];
}

export async function scopeOf(
  question: string,
  index: CodeIndex,
  signal?: AbortSignal,
): Promise<Scope> {
  const ranker = await index.ready(signal);
  const { words, subjects, hasCode } = parseQuery(question);
  const general = OF_ANY_REPOSITORY.union(
    new Set(termsIn(index.workspace.root.split("/").at(-1)!)),
  );
  const isOwn = (term: string): boolean =>
    subjects.has(term) && !general.has(term) && !ASKING.has(term);
  const own = words.filter((word) => !/^[a-z]{1,2}$/.test(word) && termsOf(word).some(isOwn));
  const weightOf = kindWeigher("");
  const isInName = (term: string): boolean =>
    [inSymbol(term), inPath(term)].flatMap((key) => ranker.filesWith(key)).some((path) =>
      weightOf(path) >= 1
    );
  // "Where is main?" asks for a definition.
  const isLookup = /^\s*(?:where is )?\w+\W*$/i.test(question) &&
    ranker.has(defining(words[0] ?? ""));
  const isTelling = hasCode || isLookup || /`/.test(question) ||
    own.flatMap(termsOf).filter(isOwn).some(isInName);
  const { known = [], unknown = [] } = Object.groupBy(own, (word) => {
    return termsOf(word).some((term) => ranker.has(term)) ? "known" : "unknown";
  });
  // With nothing else to point at, "this" is the repository.
  const namesWhole = !general.isDisjointFrom(subjects) || /\b(?:this|here)\b/i.test(question);
  const isBroad = !isTelling && (own.length === 0 || namesWhole);
  return { isTelling, isBroad, known, unknown };
}

/** Whether a search has little to go on, so that most of its hits would be noise. */
export function isWeak({ isBroad, known, unknown }: Scope): boolean {
  return isBroad || unknown.length > known.length;
}
