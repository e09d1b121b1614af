/** Judges whether cited lines bear out a claim, by looking for the claim's terms in them. */
import type { Citation } from "../system/excerpts.ts";
import { warn } from "../system/warnings.ts";
import type { Cited } from "./cited.ts";
import { type Claim, type Clause, clausesOf, leadsIn } from "./claims.ts";
import { type Lines, unnumbered } from "./lines.ts";
import type { Sources } from "./sources.ts";
import type { Term } from "./terms.ts";

/** A citation speaks for this many sentences or clauses to either side, and no more. */
const REACH = 8;
/** Each term is looked for under each citation beside it, so a longer row would take too long. */
const MAX_CITED_TOGETHER = 32;
const MIN_SHARED_WORDS = 3;

/**
 * `held`: the lines have the term. `excused`: a reader would not expect them to. `doubtful`: they
 * lack it, and the claim may be right all the same. `lacking`: they should have it.
 */
type Finding = "held" | "excused" | "doubtful" | "lacking";

/** What one citation's lines have of its claim, and what they lack. */
export interface Verdict {
  citation: Citation;
  held: Term[];
  lacking: Term[];
}

/** The claims beside one that cite nothing themselves, and so rest on its citations too. */
interface Neighbours {
  before: Claim[];
  after: Claim[];
}

export class Judge {
  readonly #question: Lines;
  /** The names that some citation of the answer bears out. Other sentences may repeat them. */
  readonly #introduced = new Set<string>();
  #reports?: Lines;

  constructor(readonly sources: Sources, readonly claims: Claim[]) {
    const { index, question = "" } = sources.context;
    this.#question = unnumbered([`${question} ${index.workspace.root.split("/").at(-1)}`]);
    for (const clause of claims.flatMap(clausesOf)) {
      const cited = this.#linesOf([clause]);
      for (const term of clause.terms.filter(({ kind }) => kind === "name")) {
        if (cited.some((one) => one.bearsOut(term))) this.#introduced.add(term.text);
      }
    }
  }

  async *verdicts(): AsyncGenerator<Verdict> {
    for (const paragraph of Map.groupBy(this.claims, ({ paragraph }) => paragraph).values()) {
      // A citation also speaks for the sentences that lead up to it, and for a list that it opens.
      let start = 0;
      for (const [at, claim] of paragraph.entries()) {
        if (claim.citations.length === 0) continue;
        const before = paragraph.slice(Math.max(start, at - REACH), at);
        const rest = leadsIn(claim) ? paragraph.slice(at + 1, at + REACH) : [];
        const end = rest.findIndex(({ citations }) => citations.length > 0);
        yield* this.#onClaim(claim, { before, after: end < 0 ? rest : rest.slice(0, end) });
        start = at + 1;
      }
    }
  }

  /** Whether a term says anything that the question and the names of files do not. */
  isNew(term: Term): boolean {
    return this.#question.find(term) === undefined && !this.#isFileName(term);
  }

  async *#onClaim(claim: Claim, { before, after }: Neighbours): AsyncGenerator<Verdict> {
    // A bare "See a.ts:3." cites for the sentence before it.
    const isBare = claim.terms.length === 0 && claim.text.split(/\p{L}+/u).length < 6;
    const clauses = clausesOf(isBare ? { ...claim, terms: before.at(-1)?.terms ?? [] } : claim);
    for (const [at, clause] of clauses.entries()) {
      const own = this.#linesOf([clause]);
      const sentence = this.#linesOf(clauses.slice(Math.max(0, at - REACH), at + REACH));
      const findings = new Map(clause.terms.map((term) => [term, this.#find(term, own, sentence)]));
      const neighbours = [...at === 0 ? before : [], ...at === clauses.length - 1 ? after : []];
      for (const term of neighbours.flatMap(({ terms }) => terms)) {
        if (!findings.has(term)) findings.set(term, await this.#findForNeighbour(term, sentence));
      }

      const mayBeAdrift = clauses.length === 1 && !findings.values().some((one) => one === "held");
      const isAdrift = mayBeAdrift &&
        own.every((one) => one.sharedWords(claim.text) < MIN_SHARED_WORDS);
      const lacking = this.#lackingIn(findings, sentence, isAdrift);
      const isInDoubt = findings.values().some((one) => one === "doubtful");
      const terms = isInDoubt
        ? []
        : [...findings.keys(), ...clauses.length < REACH ? claim.terms : []];
      for (const citation of clause.citations) {
        const cited = this.sources.linesOf(citation);
        const held = terms.filter((term) => cited?.bearsOut(term));
        // Citations that stand together share their terms, so only the last is blamed for a lack.
        yield { citation, held, lacking: citation === clause.citations.at(-1) ? lacking : [] };
      }
    }
  }

  /**
   * The terms that count against a citation. `isAdrift` says that its lines have none of the claim's
   * terms, and few of its words.
   */
  #lackingIn(findings: Map<Term, Finding>, sentence: Cited[], isAdrift: boolean): Term[] {
    const terms = [...findings.keys()];
    const thatAre = (finding: Finding): Term[] =>
      terms.filter((one) => findings.get(one) === finding);
    if (thatAre("lacking").length > 0) return thatAre("lacking");
    if (thatAre("held").length > 0) return [];
    // If only the sentence's other citation has these values, the model has mixed the two up.
    const swapped = thatAre("doubtful")
      .filter((term) => !term.isHedged && sentence.some((one) => one.holds(term)));
    if (swapped.length > 0) return swapped;
    // Lines that have nothing of their claim get no excuses.
    if (!isAdrift) return [];
    return terms.filter((term) => !term.isOptional && !term.isHedged && !this.#isFileName(term));
  }

  /** `others` are all the lines that the same sentence cites. */
  #find(term: Term, own: Cited[], others: Cited[]): Finding {
    if (own.some((one) => one.bearsOut(term))) return "held";
    const isIntroduced = term.kind === "name" && this.#introduced.has(term.text);
    if (term.isOptional || isIntroduced || this.#isFileName(term)) return "excused";
    if (own.some((one) => one.isNear(term))) return "excused";
    if (others.some((one) => one.bearsOut(term)) || this.#question.find(term) !== undefined) {
      return term.kind === "name" || term.kind === "code" ? "excused" : "doubtful";
    }
    // A block that is nothing like the lines is an example or a drawing, and no misquotation.
    const words = term.kind === "code" ? term.text.match(/\w+/g) ?? [] : [];
    const known = words.filter((text) => own.some((one) => one.own.find({ ...term, text })));
    const isOwnBlock = known.length < words.length / 2;
    return term.isHedged || isOwnBlock || this.#wasReported(term) ? "doubtful" : "lacking";
  }

  /** A neighbour may rest on other lines, so it fails only for what the model was shown nowhere. */
  async #findForNeighbour(term: Term, sentence: Cited[]): Promise<Finding> {
    const finding = this.#find(term, sentence, []);
    if (finding === "held") return finding;
    if (finding !== "lacking" || term.kind === "code" || !this.sources.context.seen) {
      return "excused";
    }
    const shown = await this.sources.shown();
    return shown.some((one) => one.own.find(term) || one.isEnclosedBy(term))
      ? "excused"
      : "lacking";
  }

  #linesOf(clauses: Clause[]): Cited[] {
    return clauses.flatMap(({ citations }) => {
      if (citations.length > MAX_CITED_TOGETHER) {
        warn(
          `Of citations that stand together, only the first ${MAX_CITED_TOGETHER} were searched for a claim.`,
        );
      }
      return citations.slice(0, MAX_CITED_TOGETHER).flatMap((one) =>
        this.sources.linesOf(one) ?? []
      );
    });
  }

  /** Whether a tool said it, outside any lines of code. */
  #wasReported(term: Term): boolean {
    this.#reports ??= unnumbered(this.sources.context.seen?.reports.join("\n").split("\n") ?? []);
    return this.#reports.find(term) !== undefined;
  }

  /** A file's name says where to look, and is no claim about its text. */
  #isFileName({ text }: Term): boolean {
    if (!/\.\w+$|\//.test(text)) return false;
    const inner = `/${text.replace(/^\.?\/|\/$/g, "")}/`;
    return this.sources.context.index.workspace.lastListed().some(({ path }) =>
      `/${path}/`.includes(inner)
    );
  }
}
