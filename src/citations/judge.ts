/**
 * Judges a claim by where its terms occur. It is `unsupported` if one of five checks finds a mismatch,
 * `supported` if the cited lines have a rare term of it and nothing casts doubt, and otherwise `unchecked`.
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
/** A better place must weigh at least this. One name that is on more than 11 lines weighs less. */
const MIN_WEIGHT = 0.3;
/** A claimed value is compared with at most this many of the cited lines, the best matches first. */
const MAX_LINES_COMPARED = 8;
const MAX_QUOTES = 2;
const LITERAL = /"[^"\n]*"|'[^'\n]*'|(?<![\w.])\d[\w.]*/g;
/** Two or more numbers or strings in a row, as in `[16, 32, 64]` and `mode: "fast" | "safe"`. */
const LIST = new RegExp(
  String.raw`(?<=[[({:]\s{0,40})(?:${LITERAL.source})(?:\s*[,|]\s*(?:${LITERAL.source}))+`,
  "g",
);
/** Lists of choices are looked for only in cited text up to this length. In more, a value may be unrelated to the list. */
const MAX_LIST_TEXT = 2000;

export type Verdict = Pick<
  Reference,
  "support" | "reason" | "likely_line" | "lacking" | "found" | "quotes"
>;

/** Why a claim is unsupported. */
interface Mismatch {
  reason: string;
  terms: Term[];
  line?: number;
  likely_line?: number;
}

export class Judge {
  /** The terms of the citation's own clause. */
  readonly #own: Term[];
  /** `#own`, plus the sentence's terms that no other citation covers. */
  readonly #terms: Term[];
  /** `#terms`, plus the rest of the sentence and the uncited sentences before it. */
  readonly #all: Term[];
  /** The expected terms that none of the sentence's citations covers. */
  readonly #missed: Term[];

  /** `others` are the sentence's other citations. `exists` says whether the repository has a term at all. */
  constructor(
    claim: Claim,
    readonly cited: Cited,
    readonly others: Cited[],
    readonly exists: (term: Term) => boolean,
  ) {
    const isLeft = (term: Term): boolean => !others.some((one) => one.accountsFor(term));
    this.#own = distinct(claim.terms);
    this.#terms = distinct([...this.#own, ...claim.sentence.filter(isLeft)]);
    this.#all = distinct([...this.#terms, ...claim.sentence, ...claim.precedingTerms]);
    this.#missed = this.#all.filter((term) =>
      term.ifMissing !== "ignore" && !cited.accountsFor(term) && isLeft(term)
    );
  }

  verdict(): Verdict {
    const { cited, cited: { file, range } } = this;
    const matched = this.#terms.filter((term) => cited.has(term));
    const lacking = this.#missed.filter((term) => this.#own.includes(term));
    const required = lacking.filter(({ ifMissing }) => ifMissing === "fail");
    const found = textsOf(matched);
    const quoted = (lines: number[]): NumberedLine[] =>
      lines.map((line) => ({ line, text: clipLine(file.text(line)) }));

    const mismatch = this.#invented(required) ?? this.#misplaced() ??
      this.#contradicted(required) ??
      this.#misquoted() ??
      this.#inOtherFile(required);
    if (mismatch) {
      const { terms, line, ...rest } = mismatch;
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
      !this.#isOnlyAChoice(matched);
    if (!fits) return { support: "unchecked", found, lacking: textsOf(lacking), quotes: [] };
    const lines = file.bestLines(matched, range).slice(0, MAX_QUOTES).sort((a, b) => a - b);
    return {
      support: "supported",
      found,
      lacking: [],
      quotes: quoted(lines.length > 0 ? lines : [range[0]]),
    };
  }

  /** Finds names of the claim that are nowhere in the repository. */
  #invented(required: Term[]): Mismatch | undefined {
    // Skip a member whose class is unknown too, since it probably belongs to a library.
    const terms = required.filter((term) => term.kind === "name" && this.#isNowhere(term))
      .filter((term) => !term.owner || !this.#isNowhere({ ...term, text: term.owner }));
    if (terms.length > 0) return { terms, reason: `the repository has no ${listOf(terms)}` };
  }

  /** Finds another place in the file that has the claim's terms, when the cited lines lack them. */
  #misplaced(): Mismatch | undefined {
    const place = !this.cited.hasRareTerm(this.#all) && this.#betterPlace();
    if (!place) return;
    const { line, weight } = place;
    // Skip a term that the sentence's citation of another file has, since the text is about both places.
    const isShared = (term: Term): boolean =>
      term.ifMissing === "ignore" &&
      this.others.some((one) => one.file !== this.cited.file && one.has(term));
    const terms = place.terms.filter((term) => !this.cited.isNear(term) && !isShared(term));
    // One name in a comment or an import is too little to say that the writer meant that line.
    const { file, range } = this.cited;
    const isMention = terms.length < 2 && (file.isComment(line) || IMPORT.test(file.text(line)));
    // Do not point to the comment above an enclosing block, since it describes the cited lines too.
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

  /** Finds a cited line that is about the same thing as the claim, but has another value. */
  #contradicted(required: Term[]): Mismatch | undefined {
    const { file, range: [first, last] } = this.cited;
    const values = required.filter((term) =>
      isValue(term) && (term.kind === "number" || !this.exists(term))
    );
    if (values.length === 0) return;
    // Include the next two lines, since a value is often wrapped onto them.
    const lines = (last - first < NEARBY_LINES ? [first] : file.bestLines(this.#all, [first, last]))
      .slice(
        0,
        MAX_LINES_COMPARED,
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

  /** Finds a cited line that the claim quotes with a number or string changed. */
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

  /** Finds another file that has all the terms which the cited file lacks. */
  #inOtherFile(required: Term[]): Mismatch | undefined {
    const { cited, cited: { file, index } } = this;
    const terms = required.filter((term) =>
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

  /** Whether a missing term keeps the claim from being supported. A name from another clause does so only if it exists nowhere. */
  #mayBeWrong(term: Term): boolean {
    return this.#own.includes(term) ||
      (isValue(term) ? !this.#terms.includes(term) : this.#isNowhere(term));
  }

  /** Whether the claim says true where the lines say false, or the reverse. A missing "true" alone means nothing. */
  #isOpposed(term: Term): boolean {
    const text = { true: "false", false: "true" }[term.text.toLowerCase()];
    return typeof text === "string" && !this.cited.has(term) && this.cited.has({ ...term, text });
  }

  /**
   * Whether the claim quotes a cited line with one word changed. This covers code whose terms are otherwise
   * ignored, as in a later clause. The first word may differ, since it may be a placeholder: `list.pop(0)`.
   */
  #isAltered(code: Term): boolean {
    const { file, range } = this.cited;
    const words: string[] = code.text.match(/\w+/g) ?? [];
    if (code.kind !== "code" || !code.isInDoubt || words.length < 3) return false;
    // Skip a dotted name: `app.env.filters` is not a misquotation of `app.env.get`.
    if (/^[\w.]+$/.test(code.text) || file.linesWith(code).length > 0) return false;
    const quoted = tokensOf(code.text);
    const terms = words.map((text) => ({ ...code, text }));
    return file.bestLines(terms, range).slice(0, MAX_LINES_COMPARED).some((line) => {
      const actual = tokensOf(clipLine(file.text(line)));
      return actual.some((_, start) => {
        const changed = quoted.filter((token, at) => token !== actual[start + at]);
        return changed.length === 1 && words.includes(changed[0], 1);
      });
    });
  }

  /** Whether the claim gives one of a list of choices, while the lines pick another from that list. */
  #isOnlyAChoice(matched: Term[]): boolean {
    const { file, range: [first, last] } = this.cited;
    const code = file.lines.slice(first - 1, last).join("\n");
    if (code.length > MAX_LIST_TEXT) return false;
    const literalsIn = (text: string): string[] => text.match(LITERAL)?.map(lettersOf) ?? [];
    const claimed = matched.map(({ text, quantity }) => lettersOf(`${quantity?.value ?? text}`));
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
    // Compare piece by piece, since code often builds a message from several strings and values.
    const texts = claimed.filter(({ kind }) => kind === "text").map(({ text }) => lettersOf(text));
    const pieces = (line.match(STRING) ?? []).map((string) =>
      string.split(PLACEHOLDER).map(lettersOf)
    );
    const isClaimed = (piece: string): boolean =>
      texts.some((text) => piece.includes(text) || text.includes(piece));
    return pieces.some((ofString) => !ofString.every(isClaimed));
  }
  // Skip a small number, which is usually the writer's own count, unless the line only assigns a number.
  if (isSmallNumber(value) && !/(?:[=:]|^#define \w+) *\d+\W*$/.test(line)) return false;
  // Skip lines such as `limit * 2`: we do not know the result, so we cannot compare it with the claim.
  if (/[A-Za-z_)] [*/+-] \d|\d [*/+-] (?!time\.)[A-Za-z_(]/.test(line)) return false;
  const keys = new Set(
    claimed.flatMap(({ quantity }) => quantity ? keysOfClaimed(quantity) : []),
  );
  // The same digits with no unit are not another value, since the line may leave its unit unsaid.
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

/** Lists terms for a message. Plain words are listed only if there are no names or values. */
function listOf(terms: Term[]): string {
  const texts = textsOf(terms);
  return someOf(texts.length > 0 ? texts : terms.map(({ text }) => `"${text}"`));
}
