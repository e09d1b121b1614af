/** The steps of `checkCitations` in agent.ts: finding the citations of a text, tying each to a file, and judging its claim. */
import { wholeTerm } from "../rag/terms.ts";
import { attempt } from "../system/errors.ts";
import { citationOf } from "../system/excerpts.ts";
import { repositoryAround } from "../system/paths.ts";
import { pause } from "../system/pause.ts";
import { splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { type Claim, claimsIn } from "./claims.ts";
import { ExternalFiles } from "./external.ts";
import type { CitedFiles, ResolvedCitation } from "./files.ts";
import { findCitations, type ParsedCitation } from "./formats.ts";
import { Judge } from "./judge.ts";
import { UNIT_AT_START } from "./quantities.ts";
import type { CheckContext, Reference } from "./references.ts";
import { TermIndex } from "./term_index.ts";
import type { Term } from "./terms.ts";

/** Limits the files that are read for one ambiguous citation. */
const MAX_FILES_TRIED = 30;
/** Limits the terms of a sentence, since each is looked up for each of its citations. */
const MAX_TERMS = 1000;
/** Matches a path and a number that may not be a line: `a.ts#1848`, `a.ts: 8080`, `a.ts (1848`, `a.ts [1]`. */
const LOOSE_NUMBER = /\.\w+\W{0,2}(?:#|: | \(| ?\[)\d+(?::\d+)?$/;

/** Returns each claim of a text that has a citation. */
export async function findClaims(text: string, files: CitedFiles): Promise<Claim[]> {
  const { context, context: { index, seen } } = files;
  const listed = index.workspace.lastListed().map(({ path }) => path);
  // Treat a lone carriage return as a line break. The length stays the same, so offsets still match.
  const prose = text.replace(/\r(?!\n)/g, "\n");
  const citations: ParsedCitation[] = [];
  for (const citation of findCitations(prose, listed, seen?.paths() ?? [], context.document)) {
    // Skip a model's link to a web page, unless the linked file is in this repository.
    const isAddress = citation.url && text[citation.span[0] - 1] === "/";
    if (seen && isAddress && !index.workspace.has(citation.paths[0])) continue;
    if (isOtherNumber(text, citation)) {
      warn(`"${text.slice(...citation.span)}" is not checked, since the number may not be a line.`);
    } else if (!await isQuotedPort(text.slice(...citation.span), citation, files)) {
      citations.push(citation);
    }
  }
  return [...claimsIn(prose, citations)];
}

type Resolved = Map<ParsedCitation, ResolvedCitation | undefined>;

/** Finds the file that each citation means. A line number with no file maps to undefined. */
export async function resolveCitations(claims: Claim[], files: CitedFiles): Promise<Resolved> {
  const { index, seen, signal } = files.context;
  const resolved: Resolved = new Map();
  const meantEarlier = new Set<string>();
  // ibid's model was shown only this repository, so none of its citations counts as external.
  const external = seen ? undefined : new ExternalFiles(index.workspace);
  for (const { citations, terms } of claims) {
    for (const citation of citations) {
      await pause(signal);
      const reason = external?.reasonFor(citation);
      const lines = { ...citation, path: citation.paths[0] };
      if (reason) warn(`${citationOf(lines)} is not checked, since ${reason}.`);
      resolved.set(
        citation,
        reason
          ? { lines, isExternal: true }
          : await resolve(citation, terms.slice(0, MAX_TERMS), files, meantEarlier),
      );
    }
  }
  return resolved;
}

/** Judges a claim by the lines of one of its citations. `isKnown` says whether the repository has a term at all. */
export function verdictOn(
  claim: Claim,
  { cited, isGuess }: ResolvedCitation,
  resolved: Resolved,
  isKnown: (term: Term) => boolean,
): Partial<Reference> {
  if (!cited || !isShort(claim)) return {};
  const others = claim.beside.flatMap((citation) => resolved.get(citation)?.cited ?? []).filter((
    one,
  ) => one !== cited);
  const verdict = new Judge(claim, cited, others, isKnown).verdict();
  // If we only guessed which file is cited, report a mismatch as `unchecked`, not `unsupported`.
  if (isGuess && verdict.support === "unsupported") return { quotes: cited.firstLines() };
  // Quote the first lines of an unchecked citation, so that the reader can judge it.
  return verdict.support === "unchecked" ? { ...verdict, quotes: cited.firstLines() } : verdict;
}

/** Whether the number after a path may as well be a pull request's, a value, a time or an amount. */
function isOtherNumber(text: string, { span: [start, end], url }: ParsedCitation): boolean {
  const [written, after] = [text.slice(start, end), text.slice(end, end + 20)];
  // Brackets around the path and its number, or a list of numbers, do make a citation.
  const isEnclosed = text[start - 1] === "(" && after[0] === ")";
  if (url || isEnclosed || /^, ?\d+(?:[-–]\d+)?[,)\]]/.test(after)) return false;
  const isAmount = /\.\w+\W{0,2} [([]?\d+[-–]\d+$/.test(written) && UNIT_AT_START.test(after);
  return isAmount || LOOSE_NUMBER.test(written);
}

/** Whether `:8080` is a port and not a line number. It is a port if the named file contains that text. */
async function isQuotedPort(
  written: string,
  { paths: [path] }: ParsedCitation,
  files: CitedFiles,
): Promise<boolean> {
  if (!written.startsWith(":") || !path) return false;
  await pause(files.context.signal);
  const [lines = []] = await files.versionsOf(path);
  const port = new RegExp(`${RegExp.escape(written)}\\b`);
  return lines.some((line) => port.test(line));
}

/** Picks the first candidate file whose lines support the claim. Failing that, prefers a file that an earlier citation meant. */
async function resolve(
  citation: ParsedCitation,
  terms: Term[],
  files: CitedFiles,
  meantEarlier: Set<string>,
): Promise<ResolvedCitation | undefined> {
  const { paths, isSure } = citation;
  const candidates: ResolvedCitation[] = [];
  for (const path of paths.slice(0, MAX_FILES_TRIED)) {
    const candidate = await files.open({ ...citation, path });
    if (candidate.cited?.hasRareTerm(terms) && candidate.wasShown) {
      meantEarlier.add(path);
      return { ...candidate, isGuess: !isSure && paths.length > 1 && candidates.length > 0 };
    }
    candidates.push(candidate);
  }
  if (paths.length > MAX_FILES_TRIED) {
    warn(`A citation may mean any of ${paths.length} files. Only ${MAX_FILES_TRIED} were tried.`);
  }
  // Keep the likeliest file, unless it lacks the cited lines and the writer may have meant another of that name.
  if (isSure && (candidates[0].cited || citation.isBare || files.context.seen)) {
    return candidates[0];
  }
  const shown = candidates.filter(({ wasShown }) => wasShown);
  const likeliest = shown.find(({ lines }) => meantEarlier.has(lines.path)) ?? shown[0];
  if (likeliest) return { ...likeliest, isGuess: citation.isBare || isSure || shown.length > 1 };
  return citation.isBare ? undefined : candidates.find(({ cited }) => cited) ?? candidates[0];
}

/** Returns a test for whether a term occurs in the repository, its paths, the question or a tool's output. */
export function knownTerms(
  text: string,
  { index, question = "", seen, document }: CheckContext,
): (term: Term) => boolean {
  const { workspace, workspace: { root } } = index;
  // In a sub-folder, assume that every name exists, since the rest of the repository is not indexed.
  const isSubFolder = (repositoryAround(root) ?? root) !== root;
  // When the text is a file of this repository, a name counts as existing only if another file has it.
  const isText = new Map<string, boolean>();
  const isOtherFile = (path: string): boolean =>
    path !== document &&
    !isText.getOrInsertComputed(path, () => attempt(() => workspace.readText(path)) === text);
  let others: TermIndex | undefined;
  return (term) => {
    if (
      term.kind === "name" &&
      (isSubFolder || index.filesWith(wholeTerm(term.text)).some(isOtherFile))
    ) {
      return true;
    }
    const paths = (): string[] => workspace.lastListed().map(({ path }) => path);
    others ??= new TermIndex("", [
      question,
      root,
      ...paths(),
      ...splitLines(seen?.reports.join("\n") ?? ""),
    ]);
    return others.linesWith(term).length > 0;
  };
}

function isShort({ sentence }: Claim): boolean {
  if (sentence.length <= MAX_TERMS) return true;
  warn(`A sentence has over ${MAX_TERMS} words, so its claim is not checked.`);
  return false;
}

/** Merges the references that have the same lines and the same verdict. */
export function merged(references: Reference[]): Reference[] {
  const same = Map.groupBy(
    references,
    (one) => [citationOf(one), one.status, one.support, one.reason].join(),
  );
  return [...same.values()].map((group) => ({
    ...group[0],
    spans: group.flatMap(({ spans }) => spans),
    found: [...new Set(group.flatMap(({ found }) => found))],
    lacking: [...new Set(group.flatMap(({ lacking }) => lacking))],
  }));
}
