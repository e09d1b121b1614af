/** The whole check of a text: finds its citations, judges its claims, and adds citations to those with none. */
import holdingPrompt from "../../prompts/repair_hints.md" with { type: "text" };
import { clipLine, formatLine } from "../system/excerpts.ts";
import { fill } from "../system/text.ts";
import type { Cited } from "./cited.ts";
import { type Claim, claimsIn } from "./claims.ts";
import { Judge } from "./judge.ts";
import { type CheckContext, type Checked, isTicked, type Reference } from "./references.ts";
import { pathsShown, Sources } from "./sources.ts";
import { findCitations, type Written } from "./spellings.ts";
import { type Term, termOf } from "./terms.ts";

const MAX_FOUND_PLACES = 2;
/** A claim that repeats one of this many references before it needs none of its own. */
const MAX_COMPARED = 40;
const MAX_HINTS = 30;

export async function checkCitations(text: string, context: CheckContext): Promise<Checked> {
  await context.index.ready();
  const sources = new Sources(context);
  const citations = await citationsIn(text, sources);
  for (const one of citations.filter(({ path }) => path)) {
    sources.references.for(one).spans.push(one.span);
  }

  const judge = new Judge(sources, claimsIn(text, citations));
  for await (const { citation, held, lacking } of judge.verdicts()) {
    const cited = sources.linesOf(citation);
    if (cited) addVerdict(sources.references.for(citation), cited, held, lacking);
  }
  for (const claim of context.seen ? judge.claims : []) {
    if (claim.citations.length === 0) await citeFor(claim, judge);
  }

  const references = [...sources.references.all.values()].map((one) => {
    return { ...one, found: [...new Set(one.found)], lacking: [...new Set(one.lacking)] };
  });
  const unplaced = citations.filter(({ path }) => !path).map(({ span }) => text.slice(...span));
  return { references, unplaced };
}

/** The lines that do have what some references lack: among those shown, or in the cited file. */
export async function repairHints(references: Reference[], context: CheckContext): Promise<string> {
  const sources = new Sources(context);
  const rows = new Set<string>();
  const unsupported = references.filter(({ support }) => support === "unsupported");
  for (const { path, lacking } of unsupported.slice(0, MAX_HINTS)) {
    const [lines = []] = sources.references.versions.get(await sources.references.open(path)) ?? [];
    const places = [...await sources.shown(), sources.rangeOf(path, lines, [1, lines.length])];
    for (const term of lacking.map(termOf)) {
      const place = places.find(({ own }) => own.find(term));
      const line = place?.own.find(term);
      if (!place || !line) continue;
      rows.add(
        formatLine({ path: place.source.path, line, text: clipLine(place.source.text(line)) }),
      );
    }
  }
  return rows.size > 0
    ? fill(holdingPrompt, { lines: [...rows].slice(0, MAX_HINTS).join("\n") })
    : "";
}

/** The citations in order, each with the real path of its file, which is then open. */
async function citationsIn(text: string, { references, context }: Sources): Promise<Written[]> {
  const listed = context.index.workspace.lastListed().map(({ path }) => path);
  const citations: Written[] = [];
  for (const citation of findCitations(text, [...pathsShown(context.seen), ...listed])) {
    const path = citation.path && await references.open(citation.path);
    const [lines = []] = references.versions.get(path) ?? [];
    if (!isQuotedPort(text.slice(...citation.span), lines)) citations.push({ ...citation, path });
  }
  return citations;
}

/** `:8080` is a line of the file before it, unless that file has this very text. */
function isQuotedPort(written: string, lines: string[]): boolean {
  const port = written.startsWith(":") && new RegExp(`${RegExp.escape(written)}\\b`);
  return port && lines.some((line) => port.test(line));
}

/** Where several claims cite the same lines, the worst verdict stands. */
function addVerdict(reference: Reference, cited: Cited, held: Term[], lacking: Term[]): void {
  if (reference.status === "unread") return;
  for (const { text } of held) reference.found.push(text);
  for (const { text } of lacking) reference.lacking.push(text);
  if (reference.lacking.length > 0) reference.support = "unsupported";
  else if (held.length > 0) reference.support = "supported";
  if (reference.quotes.length === 0 && held.length > 0) reference.quotes = cited.quotesFor(held);
}

/** Adds a reference for a claim that has none, if its terms all stand together in shown lines. */
async function citeFor(claim: Claim, judge: Judge): Promise<void> {
  const { sources, sources: { references, context } } = judge;
  const news = claim.terms.filter((term) => judge.isNew(term));
  const required = news.filter((term) => !term.isOptional);
  const terms = required.length > 0 ? required : news;
  if (terms.length === 0) return;
  const holdsAll = (one?: Cited): boolean =>
    terms.some((term) => one?.own.find(term)) &&
    terms.every((term) => one?.own.find(term) || one?.isEnclosedBy(term));
  const ticked = references.all.values().take(MAX_COMPARED).filter(isTicked);
  if (ticked.some((one) => holdsAll(sources.linesOf(one)))) return;

  // A number alone stands in many places, so the lines must share words with the claim too.
  const words = `${claim.text} ${context.question ?? ""}`;
  const passages = (await sources.shown()).filter(holdsAll)
    .map((cited) => ({ cited, shared: cited.sharedWords(words) }))
    .sort((a, b) => b.shared - a.shared);
  const least = Math.max(1, (passages[0]?.shared ?? 0) - 1);
  // Code and its manual often both say it, and then the reader gets both.
  const best = passages.filter(({ shared }) => shared >= least).map(({ cited }) => cited);
  for (const [cited] of Map.groupBy(best, ({ source }) => source).values().take(MAX_FOUND_PLACES)) {
    const citation = { path: cited.source.path, start_line: cited.first, end_line: cited.last };
    const held = claim.terms.filter((term) => cited.own.find(term));
    addVerdict(references.for(citation, "ibid"), cited, held, []);
  }
}
