/** Checks an answer's citations: do the lines exist, were they shown, and do they bear the claim out? */
import type { CodeIndex } from "../rag/index.ts";
import { Source } from "../rag/symbols.ts";
import { attempt } from "../workspace/errors.ts";
import {
  type Claim,
  claimsIn,
  type Clause,
  clausesOf,
  leadsIn,
  type Term,
  termOf,
} from "./claims.ts";
import { isTicked, type Reference } from "./events.ts";
import { type Citation, findCitations, type Span } from "./find_citations.ts";
import type { Seen } from "./seen.ts";
import { Cited, findingOn, isOnSubject, Lines, type Surroundings } from "./support.ts";

export interface Checked {
  references: Reference[];
  /** What looks like a line reference, and cannot be tied to a file. */
  unplaced: string[];
}

/** The longest reference that ibid adds for a claim that cites nothing. */
const MAX_FOUND_LINES = 12;
const MAX_FOUND_PLACES = 2;
const MAX_FILES_SEARCHED = 40;
const MAX_REPORTS = 20;
/** How far a claim looks to either side, so that a check takes time in proportion to its text. */
const MAX_NEIGHBOURS = 8;

const UNPLACED = "A line reference names no file, so it is not checked:";

export function unplacedWarning(written: string): string {
  return `${UNPLACED} "${written}"`;
}

export function isUnplacedWarning(warning: string): boolean {
  return warning.startsWith(UNPLACED);
}

/** One check of one text. Without `seen`, no model was shown anything, as for `ibid verify`. */
export class CitationCheck {
  readonly #versions = new Map<string, Source[]>();
  readonly #cited = new Map<string, Cited>();
  readonly #references = new Map<string, Reference>();
  readonly #questionLines: Lines;
  #shown?: Cited[];

  constructor(readonly index: CodeIndex, readonly seen?: Seen, readonly question = "") {
    const project = index.workspace.root.split("/").at(-1);
    this.#questionLines = new Lines([{ line: 0, text: `${question} ${project}` }]);
  }

  async check(text: string): Promise<Checked> {
    const { workspace } = this.index;
    await this.index.ready();
    const known = [...this.seen?.paths ?? [], ...workspace.lastListed().map(({ path }) => path)];
    const found = findCitations(text, known);
    const citations: Citation[] = [];
    for (const citation of found.filter(({ path }) => path)) {
      const path = await this.#open(citation.path);
      if (!this.#isQuotedPort(text.slice(...citation.span), path)) {
        citations.push({ ...citation, path });
      }
    }
    const unplaced = found.filter(({ path }) => !path);
    const all = [...citations, ...unplaced].sort((a, b) => a.span[0] - b.span[0]);
    const claims = claimsIn(text, all);
    for (const citation of citations) {
      this.#referenceFor(citation, "model").spans.push(citation.span);
    }

    const surroundings = this.#surroundingsOf(claims);
    for (const paragraph of Map.groupBy(claims, ({ paragraph }) => paragraph).values()) {
      // A citation also speaks for the sentences that lead up to it, and for a list that it opens.
      let start = 0;
      for (const [at, claim] of paragraph.entries()) {
        if (claim.citations.length === 0) continue;
        const rest = leadsIn(claim) ? paragraph.slice(at + 1, at + MAX_NEIGHBOURS) : [];
        const end = rest.findIndex(({ citations }) => citations.length > 0);
        const before = paragraph.slice(Math.max(start, at - MAX_NEIGHBOURS), at);
        await this.#judge(claim, before, end < 0 ? rest : rest.slice(0, end), surroundings);
        start = at + 1;
      }
    }
    for (const claim of this.seen ? claims : []) {
      if (claim.citations.length === 0) await this.#citeFor(claim);
    }
    const references = [...this.#references.values()];
    return { references, unplaced: unplaced.map(({ span }) => text.slice(...span)) };
  }

  /** Lines that do have what an unsupported reference lacks: in its file, or among those shown. */
  async linesHolding(reference: Reference): Promise<Cited[]> {
    const [source] = this.#versions.get(await this.#open(reference.path))!;
    const places = [...await this.#shownPassages(), this.#citedAt(source, 1, source.lines.length)];
    return reference.lacking.map(termOf).flatMap((term) => {
      const place = places.find(({ own }) => own.find(term));
      const line = place?.own.find(term);
      return line ? this.#citedAt(place!.source, line, line) : [];
    });
  }

  /** `before` and `after` are the claim's neighbours that cite nothing themselves. */
  async #judge(
    claim: Claim,
    before: Claim[],
    after: Claim[],
    surroundings: Surroundings,
  ): Promise<void> {
    // A bare "See a.ts:3." cites for the sentence before it.
    const isBare = claim.terms.length === 0 && claim.text.split(/\p{L}+/u).length < 6;
    const clauses = clausesOf(isBare ? { ...claim, terms: before.at(-1)?.terms ?? [] } : claim);
    const linesOf = (clauses: Clause[]): Cited[] =>
      clauses.flatMap(({ citations }) => citations.slice(0, MAX_NEIGHBOURS))
        .flatMap((citation) => this.#linesOf(citation) ?? []);

    for (const [at, { citations, terms }] of clauses.entries()) {
      const own = linesOf([clauses[at]]);
      const others = linesOf(clauses.slice(Math.max(0, at - MAX_NEIGHBOURS), at + MAX_NEIGHBOURS));
      const findings = new Map(
        terms.map((term) => [term, findingOn(term, own, others, surroundings)]),
      );
      const neighbours = [...at === 0 ? before : [], ...at === clauses.length - 1 ? after : []];
      for (
        const term of neighbours.flatMap((one) => one.terms).filter((one) => !findings.has(one))
      ) {
        // A neighbour may rest on other lines, so it fails only for what the model was shown nowhere.
        const finding = findingOn(term, others, [], surroundings);
        const isInvented = finding === "lacking" && term.kind !== "code" &&
          !await this.#wasShownAnywhere(term);
        findings.set(term, finding === "held" || isInvented ? finding : "excused");
      }
      const by = Map.groupBy(findings.keys(), (term) => findings.get(term)!);
      // Where all terms are excused, the lines must at least share the claim's words.
      const isAdrift = !by.has("held") && clauses.length === 1 && !isOnSubject(claim, own);
      const adrift = isAdrift
        ? [...findings.keys()].filter((term) => !term.isOptional && !term.isHedged)
        : [];
      // If only the sentence's other citation has these values, the model has mixed the two up.
      const swapped = by.has("held")
        ? []
        : (by.get("doubtful") ?? []).filter((term) =>
          !term.isHedged && others.some((one) => one.holds(term))
        );
      const lacking = by.get("lacking") ?? (swapped.length > 0 ? swapped : undefined) ??
        adrift.filter((term) => !this.#isFileName(term));
      for (const citation of citations) {
        const cited = this.#linesOf(citation);
        if (!cited) continue;
        const candidates = [
          ...findings.keys(),
          ...clauses.length < MAX_NEIGHBOURS ? claim.terms : [],
        ];
        const held = by.has("doubtful")
          ? []
          : candidates.filter((term) => cited.holds(term) || cited.isEnclosedBy(term));
        this.#setSupport(
          this.#referenceFor(citation, "model"),
          cited,
          held,
          citation === citations.at(-1) ? lacking : [],
        );
      }
    }
  }

  /** Where no model was shown anything, a neighbour's terms are given the benefit of the doubt. */
  async #wasShownAnywhere(term: Term): Promise<boolean> {
    const shown = await this.#shownPassages();
    return !this.seen || shown.some((one) => one.own.find(term) || one.isEnclosedBy(term));
  }

  /** Adds a reference for a claim that has none, if its terms all stand together in shown lines. */
  async #citeFor(claim: Claim): Promise<void> {
    const isNew = (term: Term): boolean =>
      this.#questionLines.find(term) === undefined && !this.#isFileName(term);
    const required = claim.terms.filter((term) => !term.isOptional && isNew(term));
    const terms = required.length > 0 ? required : claim.terms.filter(isNew);
    const holdsAll = (one: Cited): boolean =>
      terms.some((term) => one.own.find(term)) &&
      terms.every((term) => one.own.find(term) || one.isEnclosedBy(term));
    if (terms.length === 0) return;
    const references = [...this.#references.values()].slice(0, MAX_FILES_SEARCHED).filter(isTicked);
    if (references.some((one) => holdsAll(this.#linesOf(one)!))) return;

    // A number alone stands in many places, so the lines must share words with the claim too.
    const words = `${claim.text} ${this.question}`;
    const passages = (await this.#shownPassages()).filter(holdsAll)
      .map((cited) => ({ cited, shared: cited.sharedWords(words) }))
      .sort((a, b) => b.shared - a.shared);
    const least = Math.max(1, (passages[0]?.shared ?? 0) - 1);
    // Code and its manual often both say it, and then the reader gets both.
    const byFile = Map.groupBy(
      passages.filter(({ shared }) => shared >= least),
      ({ cited }) => cited.source,
    );
    for (const [{ cited }] of byFile.values().take(MAX_FOUND_PLACES)) {
      const { source: { path }, first: start_line, last: end_line } = cited;
      const held = claim.terms.filter((term) => cited.own.find(term));
      this.#setSupport(this.#referenceFor({ path, start_line, end_line }, "ibid"), cited, held, []);
    }
  }

  /** Where several claims cite the same lines, the worst verdict stands. */
  #setSupport(reference: Reference, cited: Cited, held: Term[], lacking: Term[]): void {
    if (reference.status === "unread") return;
    const add = (texts: string[], terms: Term[]): string[] =>
      [...new Set([...texts, ...terms.map(({ text }) => text)])].slice(0, 50);
    reference.found = add(reference.found, held);
    reference.lacking = add(reference.lacking, lacking);
    if (reference.lacking.length > 0) reference.support = "unsupported";
    else if (held.length > 0) reference.support = "supported";
    if (reference.quotes.length === 0 && held.length > 0) reference.quotes = cited.quotesFor(held);
  }

  #referenceFor(citation: Omit<Citation, "span">, origin: Reference["origin"]): Reference {
    const { path, start_line, end_line } = citation;
    const key = `${path}:${start_line}-${end_line}`;
    if (!this.#references.has(key)) {
      const status = this.#statusOf(this.#linesOf(citation));
      const unchecked = { support: "unchecked" as const, lacking: [], found: [], quotes: [] };
      this.#references.set(key, {
        path,
        start_line,
        end_line,
        status,
        ...unchecked,
        origin,
        spans: [],
      });
    }
    return this.#references.get(key)!;
  }

  #statusOf(cited?: Cited): Reference["status"] {
    if (!cited) return "missing";
    if (!this.seen) return "exists";
    return this.#wasShown(cited) ? "verified" : "unread";
  }

  /** The lines that are cited, if they exist. Of a document's versions, the one that was shown. */
  #linesOf({ path, start_line, end_line }: Omit<Citation, "span">): Cited | undefined {
    if (start_line < 1 || start_line > end_line) return undefined;
    const versions = (this.#versions.get(path) ?? []).filter(({ lines }) =>
      end_line <= lines.length
    )
      .map((source) => this.#citedAt(source, start_line, end_line));
    return versions.length > 1 && versions.find((one) => this.#wasShown(one)) || versions[0];
  }

  #citedAt(source: Source, first: number, last: number): Cited {
    const version = this.#versions.get(source.path)!.indexOf(source);
    const key = `${source.path}:${first}-${last} ${version}`;
    if (!this.#cited.has(key)) this.#cited.set(key, new Cited(source, first, last, this.index));
    return this.#cited.get(key)!;
  }

  #wasShown({ source, first, last }: Cited): boolean {
    for (let line = first; line <= last; line++) {
      if (!this.seen?.has(source.path, line, source.text(line))) return false;
    }
    return true;
  }

  /** The unchanged lines that the model was shown, of up to `MAX_FILES_SEARCHED` files, in runs of a few lines. */
  async #shownPassages(): Promise<Cited[]> {
    if (this.#shown) return this.#shown;
    const passages: Cited[] = [];
    for (const named of this.seen?.paths.slice(0, MAX_FILES_SEARCHED) ?? []) {
      const path = await this.#open(named);
      for (const source of this.#versions.get(path)!) {
        const shown = this.seen!.linesOf(path).filter((line) =>
          line <= source.lines.length && this.seen!.has(path, line, source.text(line))
        );
        for (const [first, last] of runsOf(shown)) {
          passages.push(this.#citedAt(source, first, last));
        }
      }
    }
    return this.#shown = passages;
  }

  #surroundingsOf(claims: Claim[]): Surroundings {
    const names = new Set(
      claims.flatMap(clausesOf).flatMap(({ terms, citations }) => {
        const cited = citations.slice(0, MAX_NEIGHBOURS).flatMap((one) => this.#linesOf(one) ?? []);
        return terms.filter((term) => {
          return term.kind === "name" &&
            cited.some((one) => one.holds(term) || one.isEnclosedBy(term));
        }).map(({ text }) => text);
      }),
    );
    let reports: Lines | undefined;
    return {
      wasReported: (term) => {
        const rows = (): string[] =>
          this.seen?.reports.slice(-MAX_REPORTS).join("\n").split("\n") ?? [];
        reports ??= new Lines(rows().map((text) => ({ line: 0, text })));
        return reports.find(term) !== undefined;
      },
      isInQuestion: (term) => this.#questionLines.find(term) !== undefined,
      isIntroduced: (term) =>
        (term.kind === "name" && names.has(term.text)) || this.#isFileName(term),
    };
  }

  /** A file's name says where to look, and is no claim about its text. */
  #isFileName({ text }: Term): boolean {
    if (!/\.\w+$|\//.test(text)) return false;
    const inner = `/${text.replace(/^\.?\/|\/$/g, "")}/`;
    return this.index.workspace.lastListed().some(({ path }) => `/${path}/`.includes(inner));
  }

  /** `:8080` is a line of the file before it, unless that file has this very text. */
  #isQuotedPort(written: string, path: string): boolean {
    const port = written.startsWith(":") && new RegExp(`${RegExp.escape(written)}\\b`);
    return port && this.#versions.get(path)![0].lines.some((line) => port.test(line));
  }

  /** Reads a file once, and returns its real path. A data file has other lines for each part read. */
  async #open(written: string): Promise<string> {
    if (this.#versions.has(written)) return written;
    const { workspace } = this.index;
    const path = attempt(() => workspace.locate(written)) ?? written;
    if (this.#versions.has(path)) return path;
    const converted = workspace.documents?.versionsOf(path) ?? [];
    const isEnough = converted.length > 0 && workspace.documents?.needsConverter(path);
    const own = isEnough
      ? []
      : [workspace.has(path) ? await workspace.readLines(path).catch(() => []) : []];
    this.#versions.set(path, [...own, ...converted].map((lines) => new Source(path, lines)));
    return path;
  }
}

/** Consecutive numbers as ranges. A long run gives several that overlap by half. */
function* runsOf(numbers: number[]): Generator<Span> {
  for (let at = 0; at < numbers.length;) {
    let end = at;
    while (end - at + 1 < MAX_FOUND_LINES && numbers[end + 1] === numbers[end] + 1) end++;
    yield [numbers[at], numbers[end]];
    const goesOn = numbers[end + 1] === numbers[end] + 1;
    at = goesOn ? at + MAX_FOUND_LINES / 2 : end + 1;
  }
}
