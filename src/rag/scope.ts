/** Decides whether a question is specific enough to search for, from which of its words the repository has. */
import type { CodeIndex } from "../../rag.ts";
import { kindWeigher } from "./kinds.ts";
import { parseQuery } from "./query.ts";
import { defining, inPath, inSymbol, termsIn, termsOf } from "./terms.ts";

/** Words for a repository as a whole, and for getting started with one. */
const OF_THE_WHOLE = new Set(termsIn(
  `project repo repository codebase library package app application program tool framework crate software
  overview summary summarize summarise purpose architecture structure layout organize organise design tour
  introduce introduction picture component module folder directory source language entry start begin
  newcomer contribute build compile install test development
  projekt proyecto projet projeto progetto`,
));
/** These become terms only for a question that is not ASCII, because that takes 5 ms. */
const IN_OTHER_SCRIPTS = "проект 项目 仓库 架构 测试 プロジェクト";
/** Words that are ignored beside a word for the whole repository. Alone, they may be the subject. */
const COMMON = new Set(termsIn(
  `high level big main major key core part piece file stack point read first new setup set up run
  execute suite unit command local dev environment view`,
));
/** Words that only ask. */
const ASKING = new Set(termsIn(
  `explain describe about tell show give walk through help understand know need should would could get have has
  look like here there thing all any some most important whole overall quick brief short just so out
  together fit put problem solve kind written laid us they them their these those please going`,
));

export interface Scope {
  /** Whether the question has no subject, and so is about the whole repository or the last answer. */
  isBroad: boolean;
  /** The question's subject words that some file has, and those that none has. */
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
  // The project's name counts only as it is spelled, since "commander" and "command" have one stem.
  const name = index.workspace.root.split("/").at(-1)!.toLowerCase().split(/[^\p{L}\d]+/u);
  const named = words.filter((word) => name.includes(word.toLowerCase())).flatMap(termsOf);
  if (/[^ -~]/.test(question)) named.push(...termsIn(IN_OTHER_SCRIPTS));
  const whole = OF_THE_WHOLE.union(new Set(named));
  const namesWhole = !whole.isDisjointFrom(subjects) || /\b(?:this|here|it)\b/i.test(question);
  const isOwn = (term: string): boolean =>
    subjects.has(term) && !whole.has(term) && !ASKING.has(term) &&
    !(namesWhole && COMMON.has(term));
  const own = words.filter((word) => !/^[a-z]{1,2}$/.test(word) && termsOf(word).some(isOwn));
  const weightOf = kindWeigher("");
  const isInName = (term: string): boolean =>
    [inSymbol(term), inPath(term)].flatMap((key) => ranker.filesWith(key)).some((path) =>
      weightOf(path) >= 1
    );
  // "Where is main?" asks for a definition.
  const isLookup = /^\s*(?:where is )?\w+\W*$/i.test(question) &&
    ranker.has(defining(words[0] ?? ""));
  // A word names code if it is written like code, or is part of a name or a path in the repository.
  const namesCode = hasCode || isLookup || /`/.test(question) ||
    own.flatMap(termsOf).filter(isOwn).some(isInName);
  const { known = [], unknown = [] } = Object.groupBy(own, (word) => {
    return termsOf(word).some((term) => ranker.has(term)) ? "known" : "unknown";
  });
  const isBroad = !namesCode && (own.length === 0 || namesWhole);
  return { isBroad, known, unknown };
}

/** Whether a search has little to go on, so that most of its hits would be noise. */
export function isWeak({ isBroad, known, unknown }: Scope): boolean {
  return isBroad || unknown.length > known.length;
}
