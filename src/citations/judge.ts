/**
 * Judges a claim by where its terms stand. A cross needs evidence against the claim, a tick needs a
 * telling term on the cited lines, and everything between is unchecked.
 */
import { IMPORT } from "../rag/windows.ts";
import { clipLine, type NumberedLine } from "../system/excerpts.ts";
import { someOf } from "../system/text.ts";
import { areDistinctive, type Cited, NEARBY_LINES } from "./cited.ts";
import type { Claim } from "./claims.ts";
import { keysOfActual, keysOfClaimed, quantitiesIn } from "./quantities.ts";
import type { Reference } from "./references.ts";
import { keysOfText, lettersOf, type Place } from "./term_index.ts";
import { distinct, isSmallNumber, isValue, PLACEHOLDER, STRING, type Term } from "./terms.ts";

/** Another place counts as better if its terms weigh this much more. */
const MARGIN = 1.5;
/** A name weighs less than this if it is on more than ten lines, and then points to none of them. */
const MIN_WEIGHT = 0.3;
/** A value is compared with those on this many of the lines that are most like its claim. */
const MAX_ANCHORS = 8;
const MAX_QUOTES = 2;
const LITERAL = /"[^"\n]*"|'[^'\n]*'|(?<![\w.])\d[\w.]*/g;
/** Two or more numbers or strings in a row, as in `[16, 32, 64]` and `mode: "fast" | "safe"`. */
const LIST = new RegExp(
  String.raw`(?<=[[({:]\s{0,40})(?:${LITERAL.source})(?:\s*[,|]\s*(?:${LITERAL.source}))+`,
  "g",
);
/** In a longer passage, a value outside a list says nothing about that list. */
const MAX_LIST_TEXT = 2000;

export type Verdict = Pick<
  Reference,
  "support" | "reason" | "likely_line" | "lacking" | "found" | "quotes"
>;

/** What speaks against a claim. */
interface Mismatch {
  reason: string;
  terms: Term[];
  line?: number;
  likely_line?: number;
}

export class Judge {
  /** The terms of the citation's own clause. */
  readonly #own: Term[];
  /** With them, those of the sentence that no other citation accounts for. */
  readonly #terms: Term[];
  /** With those, everything else that the sentence and its lead say. */
  readonly #all: Term[];
  /** The terms that a reader would expect, and that none of the sentence's citations accounts for. */
  readonly #missed: Term[];

  /** `others` are the other lines that the sentence cites. `exists` knows the rest of the repository. */
  constructor(
    claim: Claim,
    readonly cited: Cited,
    readonly others: Cited[],
    readonly exists: (term: Term) => boolean,
  ) {
    const isLeft = (term: Term): boolean => !others.some((one) => one.accountsFor(term));
    this.#own = distinct(claim.terms);
    this.#terms = distinct([...this.#own, ...claim.sentence.filter(isLeft)]);
    this.#all = distinct([...this.#terms, ...claim.sentence, ...claim.lead]);
    this.#missed = this.#all.filter((term) =>
      term.force !== "optional" && !cited.accountsFor(term) && isLeft(term)
    );
  }

  verdict(): Verdict {
    const { cited, cited: { file, range } } = this;
    const held = this.#terms.filter((term) => cited.has(term));
    const lacking = this.#missed.filter((term) => this.#own.includes(term));
    const stated = lacking.filter(({ force }) => force === "stated");
    const found = textsOf(held);
    const quoted = (lines: number[]): NumberedLine[] =>
      lines.map((line) => ({ line, text: clipLine(file.text(line)) }));

    const evidence = this.#invented(stated) ?? this.#misplaced() ?? this.#contradicted(stated) ??
      this.#misquoted() ??
      this.#misfiled(stated);
    if (evidence) {
      const { terms, line, ...rest } = evidence;
      return {
        support: "unsupported",
        ...rest,
        found,
        lacking: textsOf(terms),
        quotes: quoted(line ? [line] : []),
      };
    }
    const fits = cited.hasRareTerm(this.#terms) && !this.#betterPlace() &&
      !this.#missed.some((term) => this.#mayBeWrong(term)) &&
      !this.#own.some((term) => this.#isOpposed(term) || this.#isAltered(term)) &&
      !this.#isOnlyAChoice(held);
    if (!fits) return { support: "unchecked", found, lacking: textsOf(lacking), quotes: [] };
    const lines = file.bestLines(held, range).slice(0, MAX_QUOTES).sort((a, b) => a - b);
    return {
      support: "supported",
      found,
      lacking: [],
      quotes: quoted(lines.length > 0 ? lines : [range[0]]),
    };
  }

  /** A name is nowhere in the repository. */
  #invented(stated: Term[]): Mismatch | undefined {
    // If its class is unknown too, it belongs to some library.
    const terms = stated.filter((term) => term.kind === "name" && this.#isNowhere(term))
      .filter((term) => !term.owner || !this.#isNowhere({ ...term, text: term.owner }));
    if (terms.length > 0) return { terms, reason: `the repository has no ${listOf(terms)}` };
  }

  /** The terms stand together elsewhere in the file, and not here. */
  #misplaced(): Mismatch | undefined {
    const place = !this.cited.hasRareTerm(this.#all) && this.#betterPlace();
    if (!place) return;
    const { line, weight } = place;
    // A passage that is about several places need not have all its terms in each.
    const isShared = (term: Term): boolean =>
      term.force === "optional" &&
      this.others.some((one) => one.file !== this.cited.file && one.has(term));
    const terms = place.terms.filter((term) => !this.cited.isNear(term) && !isShared(term));
    // One name in a comment or an import is no sign that the writer meant that line.
    const { file, range } = this.cited;
    const isMention = terms.length < 2 && (file.isComment(line) || IMPORT.test(file.text(line)));
    // The comment above a block describes all of it, often in the same plain words as the claim.
    const isDescription = file.isComment(line) && terms.every(({ kind }) => kind === "word") &&
      file.blocksAround(range[0]).includes(file.codeFrom(line));
    if (weight < MIN_WEIGHT || !areDistinctive(terms) || isMention || isDescription) return;
    return {
      terms,
      line,
      likely_line: line,
      reason: `these lines lack ${listOf(terms)}; see line ${line}`,
    };
  }

  /** A line that is about the same thing gives another value. */
  #contradicted(stated: Term[]): Mismatch | undefined {
    const { file, range: [first, last] } = this.cited;
    const values = stated.filter((term) =>
      isValue(term) && (term.kind === "number" || !this.exists(term))
    );
    if (values.length === 0) return;
    // A value is often wrapped onto the next line or two.
    const lines = (last - first < NEARBY_LINES ? [first] : file.bestLines(this.#all, [first, last]))
      .slice(
        0,
        MAX_ANCHORS,
      )
      .flatMap((line) => [line, line + 1, line + 2]).filter((line) =>
        line <= last && !file.isComment(line)
      );
    for (const term of values) {
      const line = lines.find((line) => givesAnother(file.text(line), term, this.#all));
      if (line) {
        return { terms: [term], line, reason: `line ${line} has another value than ${term.text}` };
      }
    }
  }

  /** A line of code is quoted as it stands, but for a value. */
  #misquoted(): Mismatch | undefined {
    const { file, range } = this.cited;
    const skeletonOf = (code: string): string =>
      lettersOf(code.replace(STRING, "S").replace(/\b\d[\w.]*/g, "N"));
    for (
      const term of this.#own.filter((term) =>
        term.kind === "code" && !term.isInDoubt && file.linesWith(term).length === 0
      )
    ) {
      const [text = ""] = term.text.match(/[A-Za-z_]\w{2,}/) ?? [];
      const line = file.bestLines([{ ...term, text }], range).find((line) =>
        skeletonOf(file.text(line)) === skeletonOf(term.text)
      );
      if (line) return { terms: [term], line, reason: `line ${line} is misquoted as ${term.text}` };
    }
  }

  /** The terms stand together in another file, and this one has nothing of them. */
  #misfiled(stated: Term[]): Mismatch | undefined {
    const { cited, cited: { file, index } } = this;
    const terms = stated.filter((term) =>
      term.kind !== "number" && file.linesWith(term).length === 0
    );
    if (terms.length < 2 || areDistinctive(this.#all.filter((term) => cited.isNear(term)))) return;
    const [path] = terms.flatMap(keysOfText).map((key) => new Set(index.filesWith(key)))
      .reduce((a, b) => a.intersection(b));
    if (path && path !== file.path) {
      return { terms, reason: `this file lacks ${listOf(terms)}; see ${path}` };
    }
  }

  /** The place in the file that fits the claim best, if it is clearly better than the cited one. */
  #betterPlace(): Place | undefined {
    const { cited, cited: { file, range: [first, last] } } = this;
    if (this.#own.some((term) => cited.defines(term))) return;
    const isTaken = (term: Term): boolean =>
      !cited.isNear(term) && this.others.some((one) => one.file === file && one.isNear(term));
    const terms = this.#own.filter((term) => !term.isInDoubt && !isTaken(term));
    const place = file.bestPlace(terms, Math.max(last - first, NEARBY_LINES) + 1);
    const here = this.#all.filter((term) => cited.isNear(term)).reduce(
      (sum, term) => sum + file.weightOf(term),
      0,
    );
    return place.weight > MARGIN * here ? place : undefined;
  }

  /** Whether a missed term takes the tick away. A name from elsewhere in the sentence is only context. */
  #mayBeWrong(term: Term): boolean {
    return this.#own.includes(term) ||
      (isValue(term) ? !this.#terms.includes(term) : this.#isNowhere(term));
  }

  /** Code says "true" in many ways, so only the other truth value counts against it. */
  #isOpposed(term: Term): boolean {
    const text = { true: "false", false: "true" }[term.text.toLowerCase()];
    return typeof text === "string" && !this.cited.has(term) && this.cited.has({ ...term, text });
  }

  /**
   * Whether the cited lines have a quoted piece of code but for one word. The terms of a later clause
   * are not missed one by one, so nothing else would notice. The first word may be a stand-in, as
   * `list` is in `list.pop(0)`.
   */
  #isAltered(code: Term): boolean {
    const { file, range } = this.cited;
    const words: string[] = code.text.match(/\w+/g) ?? [];
    if (code.kind !== "code" || !code.isInDoubt || words.length < 3) return false;
    // `app.env.filters` is one name, and no quotation of a line that has `app.env.get`.
    if (/^[\w.]+$/.test(code.text) || file.linesWith(code).length > 0) return false;
    const quoted = tokensOf(code.text);
    const terms = words.map((text) => ({ ...code, text }));
    return file.bestLines(terms, range).slice(0, MAX_ANCHORS).some((line) => {
      const actual = tokensOf(clipLine(file.text(line)));
      return actual.some((_, start) => {
        const changed = quoted.filter((token, at) => token !== actual[start + at]);
        return changed.length === 1 && words.includes(changed[0], 1);
      });
    });
  }

  /** Whether the claim gives one of a list of choices, while the lines pick another from that list. */
  #isOnlyAChoice(held: Term[]): boolean {
    const { file, range: [first, last] } = this.cited;
    const code = file.lines.slice(first - 1, last).join("\n");
    if (code.length > MAX_LIST_TEXT) return false;
    const literalsIn = (text: string): string[] => text.match(LITERAL)?.map(lettersOf) ?? [];
    const claimed = held.map(({ text, quantity }) => lettersOf(`${quantity?.value ?? text}`));
    const outside = literalsIn(code.replace(LIST, ""));
    return (code.match(LIST) ?? []).map(literalsIn).some((choices) => {
      const named = choices.filter((choice) => claimed.includes(choice));
      const picked = choices.filter((choice) => outside.includes(choice));
      return named.length === 1 && picked.length > 0 && !picked.includes(named[0]);
    });
  }

  #isNowhere(term: Term): boolean {
    return term.kind !== "number" && this.cited.file.linesWith(term).length === 0 &&
      !this.exists(term);
  }
}

/** Whether a line has a value of the same kind as `value`, which the claim does not give. */
function givesAnother(line: string, value: Term, claimed: Term[]): boolean {
  if (value.kind === "text") {
    // A message is often put together from several strings and values.
    const texts = claimed.filter(({ kind }) => kind === "text").map(({ text }) => lettersOf(text));
    const pieces = (line.match(STRING) ?? []).map((string) =>
      string.split(PLACEHOLDER).map(lettersOf)
    );
    const isClaimed = (piece: string): boolean =>
      texts.some((text) => piece.includes(text) || text.includes(piece));
    return pieces.some((ofString) => !ofString.every(isClaimed));
  }
  // A small number is mostly the writer's own count, unless the line does nothing but set one.
  if (isSmallNumber(value) && !/(?:[=:]|^#define \w+) *\d+\W*$/.test(line)) return false;
  // What a line works out from a name cannot be compared.
  if (/[A-Za-z_)] [*/+-] \d|\d [*/+-] (?!time\.)[A-Za-z_(]/.test(line)) return false;
  const keys = new Set(
    claimed.flatMap(({ quantity }) => quantity ? keysOfClaimed(quantity) : []),
  );
  // The claim's own digits may stand there in a unit that the line does not name.
  return quantitiesIn(line).some((one) =>
    one.value > 1 && (one.unit || one.value !== value.quantity?.value) &&
    !keysOfActual(one).some((key) => keys.has(key))
  );
}

function tokensOf(code: string): string[] {
  return code.match(/\w+|\S/g) ?? [];
}

function textsOf(terms: Term[]): string[] {
  return terms.filter(({ kind }) => kind !== "word").map(({ text }) => text);
}

/** Plain words are named only where there is nothing better. */
function listOf(terms: Term[]): string {
  const texts = textsOf(terms);
  return someOf(texts.length > 0 ? texts : terms.map(({ text }) => `"${text}"`));
}
