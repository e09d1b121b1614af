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

/** Each file that a citation may mean has to be read. */
const MAX_FILES_TRIED = 30;
/** Each term is looked for under each citation of its sentence. */
const MAX_TERMS = 1000;
/** One number that is only loosely tied to a path: `a.ts#1848`, `a.ts: 8080`, `a.ts (1848`, `a.ts [1]`. */
const LOOSE_NUMBER = /\.\w+\W{0,2}(?:#|: | \(| ?\[)\d+(?::\d+)?$/;

/** Returns each claim of a text that has a citation. */
export async function findClaims(text: string, files: CitedFiles): Promise<Claim[]> {
  const { context, context: { index, seen } } = files;
  const listed = index.workspace.lastListed().map(({ path }) => path);
  // A lone carriage return ends a line too. One character takes its place, so the spans hold.
  const prose = text.replace(/\r(?!\n)/g, "\n");
  const citations: ParsedCitation[] = [];
  for (const citation of findCitations(prose, listed, seen?.paths() ?? [], context.document)) {
    // A model's link to a web page is no claim on this repository, unless the file is here.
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

/** Ties each citation to a file. A line number for which no file is known is tied to nothing. */
export async function resolveCitations(claims: Claim[], files: CitedFiles): Promise<Resolved> {
  const { index, seen, signal } = files.context;
  const resolved: Resolved = new Map();
  const fitted = new Set<string>();
  // A model of ours was shown only this repository, so it has no other to cite.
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
          : await resolve(citation, terms.slice(0, MAX_TERMS), files, fitted),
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
  // An unchecked citation has no term to point to, so its first lines let the reader judge.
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

/** `:8080` is a line of the file before it, unless that file has this very text. */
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

/** Of the files that a citation may mean, the first that fits its claim, or else one that has fitted before. */
async function resolve(
  citation: ParsedCitation,
  terms: Term[],
  files: CitedFiles,
  fitted: Set<string>,
): Promise<ResolvedCitation | undefined> {
  const { paths, isSure } = citation;
  const targets: ResolvedCitation[] = [];
  for (const path of paths.slice(0, MAX_FILES_TRIED)) {
    const target = await files.open({ ...citation, path });
    if (target.cited?.hasRareTerm(terms) && target.wasShown) {
      fitted.add(path);
      return { ...target, isGuess: !isSure && paths.length > 1 && targets.length > 0 };
    }
    targets.push(target);
  }
  if (paths.length > MAX_FILES_TRIED) {
    warn(`A citation may mean any of ${paths.length} files. Only ${MAX_FILES_TRIED} were tried.`);
  }
  // If the likeliest file of that name is too short, the writer may have meant another.
  if (isSure && (targets[0].cited || citation.isBare || files.context.seen)) return targets[0];
  const sound = targets.filter(({ wasShown }) => wasShown);
  const likeliest = sound.find(({ lines }) => fitted.has(lines.path)) ?? sound[0];
  if (likeliest) return { ...likeliest, isGuess: citation.isBare || isSure || sound.length > 1 };
  return citation.isBare ? undefined : targets.find(({ cited }) => cited) ?? targets[0];
}

export function knownTerms(
  text: string,
  { index, question = "", seen, document }: CheckContext,
): (term: Term) => boolean {
  const { workspace, workspace: { root } } = index;
  // From a sub-folder, ibid cannot show that the rest of the repository lacks a name.
  const isPart = (repositoryAround(root) ?? root) !== root;
  // When the text is a file of this repository, a name counts as existing only if another file has it.
  const isText = new Map<string, boolean>();
  const isOtherFile = (path: string): boolean =>
    path !== document &&
    !isText.getOrInsertComputed(path, () => attempt(() => workspace.readText(path)) === text);
  let others: TermIndex | undefined;
  return (term) => {
    if (
      term.kind === "name" && (isPart || index.filesWith(wholeTerm(term.text)).some(isOtherFile))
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

/** Claims on the same lines share a reference only if they share a verdict. */
export function merged(references: Reference[]): Reference[] {
  const same = Map.groupBy(references, (one) => [citationOf(one), one.support, one.reason].join());
  return [...same.values()].map((group) => ({
    ...group[0],
    spans: group.flatMap(({ spans }) => spans),
    found: [...new Set(group.flatMap(({ found }) => found))],
    lacking: [...new Set(group.flatMap(({ lacking }) => lacking))],
  }));
}
