/** Extracts the terms of a sentence: the names, numbers, quotations and words that can be looked for in code. */
import { STOP_WORDS } from "../rag/query.ts";
import { wholeTerm } from "../rag/terms.ts";
import { QUANTITY, type Quantity, quantityOf } from "./quantities.ts";

export interface Term {
  /** As the claim writes it. */
  text: string;
  /** `text` is a quotation, `code` is a piece of code, and `word` is plain prose. */
  kind: "name" | "number" | "text" | "code" | "word";
  quantity?: Quantity;
  /** The class that a name is given with, as in `Owner.member`. */
  owner?: string;
  /**
   * What happens if the cited lines lack the term. `fail`: the claim may be judged unsupported.
   * `unchecked`: it cannot be supported, as for an example or advice. `ignore`: nothing.
   */
  ifMissing: "fail" | "unchecked" | "ignore";
  /** Whether the term follows a `DENIAL` or a `HEDGE`, so that the text does not claim that the code has it. */
  isInDoubt?: boolean;
  /** The term's offset in the text. */
  offset: number;
}

type Found = Omit<Term, "offset">;

/** Replaces each character of a citation, so that its numbers and dots are not read as part of the claim. */
export const CITED = "\ue000";
/** Replaces each character of a code span or quotation while the prose around it is read. */
export const QUOTED = "\ue001";

export const CODE_OR_QUOTE =
  /``(.{1,500}?)``|`([^`]{1,500})`|"([^"]{1,500})"|“([^”]{1,500})”|「([^」]{1,500})」|(?<![\w'])'([^']{1,200})'(?!\w)/g;
export const STRING = /"[^"]*"|'[^']*'|`[^`]*`/g;
export const PLACEHOLDER = /\.\.\.|…|<[^<>]*>|\{[^{}]*\}|\[secret\]|%[a-z]\b|\b[XN]\b(?!-)/;
const NAME = /(?<![\w$])[A-Za-z_$][\w$]*/g;
const WORD = /(?<![\w$])[A-Za-z_$][\w$]*(?:(?:::|[.#/-])[\w$]+)*(?:\(\))?/g;
/** Matches words that can only be code: `a_b`, `a()`, `openFile`. A word like `TypeError` could be a product's name. */
const PLAINLY_CODE = /\w_\w|\w::|\(\)$|^[a-z]{2,}[A-Z][a-z]{2}/;
const MAYBE_CODE = /[a-z][A-Z]|[A-Z]{5}|[a-z]-?\d|\w\.\w\w|^[A-Z]\w*-[A-Z]/;
const PLAIN_FILE = /\.(?:py|[jt]sx?|go|rs|rb|java|kt|cs|cc|cpp|php|swift|md|rst|ya?ml|toml)$/;
/** Keywords that the cited lines need not have, since code can say the same in other ways, such as `!` for "not". */
const IMPLIED =
  /^(?:null|none|nil|undefined|true|false|self|this|new|return|await|async|if|else|for|in|is|not|and|or|try|catch|except|finally|break|continue|const|let|var|def|fn|func|function|class|str|string|int|bool|boolean|dict|list|void)$/i;

/** A clause with one of these may be about what the code lacks, or once had. */
export const DENIAL =
  /\b(?:no|not|cannot|never|nowhere|nothing|none|without|nor|neither|unlike|instead|rather|lacks?|lacking|missing|absent|omits?|forgets?|fails to|previously|formerly|used to|was|were|renamed|removed|dropped|deleted|gone|nicht|keine?|pas)\b|n['’]t|→|[不没未缺无]|ない/i;
/** Matches the end of a clause, where a denial stops applying. The commas in a list of names do not match. */
export const CLAUSE_END =
  /[,;(] ?(?!(?:and|n?or) \ue001)(?=\p{L})|[，；]| (?:but|because|when|while|if|unless|and(?! \ue001)) /u;
const CLAUSE_LENGTH = 120;
/** Words that introduce advice, an example or an estimate. What follows them does not describe the code. */
export const HEDGE =
  /^\W{0,9}(?:also |then )?(?:with|for an?|given|passing|say|suppose|update|add|use|call|change|rename|replace|extract|move|wrap|create|make|prefer|introduce)\b|\b(?:should|could|would|might|may|needs?|deserves?|custom|which includes|consider|suggest\w*|recommend\w*|propos\w+|fix|your|you can|such as|much as|as in|similar\w*|like|examples?|for instance|usage|therefore|so|about|roughly)\b|\b(?:e\.g|i\.e)\.|[~≈]|例如|比如|建议|应该|即/i;
const MODAL = /\b(?:should|could|would|might)\b/;
/** Words after which a value is only a label, as in `the "queue is full" branch`, "a 404" and "RFC 3986". */
const LABEL = /\b(?:[Tt]he|[Aa]n?|its|this|(?!HTTP)[A-Z]{3,}) $/;
/** A hash that starts with a digit, such as `7fa4b52`. The digits among its letters are no amounts. */
const HASH = /\b(?=[\da-f]{7,}\b)\d+[a-f]+\d\w*/gi;
/** The writer's own numbering, as in "4." or "Step 4", and line counts. */
const NUMBERING =
  /^\W*\d+[.)](?!\d)|\(\d\)|(?:\b(?:[Ss]tep|[Pp]hase|[Oo]ption|[Ii]tem|[Ss]tage|[Pp]art|[Ff]inding)|[#第]) ?\d\d?\b(?![.,]\d)|\b\d+ lines\b/g;

/** Returns the pieces of a quoted line of code, without the comments, line numbers and "..." that a model adds. */
export function termsOfCodeLine(line: string, offset: number): Term[] {
  const code = line.replace(/^\s*\d+ ?[|:│] /, "").replace(/(?:^|\s)(?:\/\/|#|\/\*|<-|←)\s.*/, "");
  return code.split(/\.\.\.|…/).filter((piece) => /\w{2}/.test(piece) && !piece.includes(CITED))
    .map((piece) => ({ text: piece.trim(), kind: "code", ifMissing: "ignore", offset }));
}

export function termsOfSentence(sentence: string, start: number): Term[] {
  const quotes = sentence.replace(/\]\([^)\ue000]{0,300}\)|(?<!`)https?:\/\/[^\s`"]+/g, blanked);
  const prose = quotes.replace(CODE_OR_QUOTE, blanked);
  const hedge = prose.match(HEDGE)?.index ?? Infinity;
  const terms: Term[] = [];

  function add(at: number, found: Found[]): void {
    const before = prose.slice(Math.max(0, at - CLAUSE_LENGTH), at).split(CLAUSE_END).at(-1)!;
    const [after] = prose.slice(at, at + CLAUSE_LENGTH).split(CLAUSE_END);
    // In "`a`, not `b`", the lines are expected to lack `b`. In "`b` is not set", they may.
    const isDenied = DENIAL.test(before);
    const isInDoubt = isDenied || hedge <= at;
    for (const term of found) {
      const isLabel = isValue(term) && sentence[at] !== "`" && LABEL.test(before);
      const isUncertain = term.ifMissing === "fail" &&
        (isInDoubt || isLabel || DENIAL.test(after) || MODAL.test(after));
      const ifMissing = isDenied ? "ignore" : isUncertain ? "unchecked" : term.ifMissing;
      terms.push({ ...term, ifMissing, isInDoubt, offset: start + at });
    }
  }

  for (const { index, 0: quoted } of quotes.matchAll(CODE_OR_QUOTE)) {
    const inside = quoted.replace(/^(``|.)(.*)(?:\1|[”」])$/s, "$2");
    if (inside.includes(CITED)) continue;
    add(index, quoted[0] === "`" ? termsOfCode(inside) : termsOfQuote(inside));
  }
  for (const { index, 0: word } of prose.matchAll(WORD)) add(index, termsOfWord(word));
  const numbers = prose.replace(NUMBERING, blanked).replace(HASH, blanked).replace(
    WORD,
    (word) => /\d/.test(word) ? blanked(word) : word,
  );
  for (const match of numbers.matchAll(QUANTITY)) {
    // `4xx`, `2nd`, `64-bit`, `2^32` and `1.2.3` are words, and not amounts.
    const end = match.index + match[0].length;
    const isWord = /^(?:[a-z^]|-bit|\.\d)/i.test(numbers.slice(end, end + 4)) ||
      /[.^]/.test(numbers[match.index - 1] ?? "");
    if (!isWord) add(match.index, [numberTerm(match)]);
  }
  return terms;
}

export function isFileName(text: string): boolean {
  return text.includes("/") || PLAIN_FILE.test(text);
}

export function isValue({ kind }: Pick<Term, "kind">): boolean {
  return kind === "number" || kind === "text";
}

/** Whether a term is a number under 20 with no unit. Such a number is often a count that the code never states. */
export function isSmallNumber({ quantity }: Term): boolean {
  return quantity !== undefined && !quantity.unit && Math.abs(quantity.value) < 20;
}

/** Removes repeated terms. Forms of one word, such as "retry" and "retries", count as one. */
export function distinct(terms: Term[]): Term[] {
  const same = Map.groupBy(terms, ({ kind, text }) => kind === "word" ? wholeTerm(text) : text);
  return [...same.values()].map(([first]) => first);
}

function termsOfWord(text: string): Found[] {
  if (PLAINLY_CODE.test(text) && !text.includes("/")) return termsOfCode(text);
  if (/^[A-Z][a-z]+[A-Z][a-z]\w*$/.test(text)) {
    return [{ text, kind: "name", ifMissing: "unchecked" }];
  }
  if (MAYBE_CODE.test(text) && !isFileName(text)) {
    return [{ text, kind: "name", ifMissing: "ignore" }];
  }
  return text.split(/\W+/).filter((word) => word.length > 2 && !STOP_WORDS.has(word.toLowerCase()))
    .map((word) => ({ text: word, kind: "word", ifMissing: "ignore" }));
}

/** Returns the names, numbers and strings of a piece of code separately, since the source may join them differently. */
function termsOfCode(code: string): Found[] {
  // A path, a header or a media type is one text. It has no spaces, brackets or quotes.
  const isOneText = /^[\w./:@*+#?&=-]+$/.test(code) &&
    /[\w:][/-]+[A-Za-z]|^[-./]+[A-Za-z]/.test(code);
  // The lines need not have a file name, which only says where to look, or a version, which is often rounded.
  if (/^v?\d+(\.\d+){2}/.test(code) || (/^[\w./-]+\.\w+$/.test(code) && isFileName(code))) {
    return [{ text: code, kind: "text", ifMissing: "ignore" }];
  }
  // A missing URL path does not fail the claim, since it is usually an example.
  if (isOneText) {
    return [{ text: code, kind: "text", ifMissing: code[0] === "/" ? "unchecked" : "fail" }];
  }
  const rest = code.replace(STRING, blanked).replace(/<[a-z ]+>/g, blanked);
  const names = [...rest.matchAll(NAME)].map(({ index, 0: text }): Found => {
    // In `Owner.member`, require only the member, since the code seldom repeats the owner's name.
    const isOwner = /^(?:\.\w|::|#|->)/.test(rest.slice(index + text.length));
    const owner = rest.slice(0, index).match(/([A-Z]\w*)(?:\.|::|#)$/)?.[1];
    return IMPLIED.test(text) || text.length === 1
      ? { text, kind: "word", ifMissing: "ignore" }
      : { text, kind: "name", ifMissing: isOwner ? "ignore" : "fail", owner };
  });
  return [
    ...names.length > 1 ? termsOfCodeLine(code, 0) : [],
    ...(code.match(STRING) ?? []).flatMap((string) => termsOfQuote(string.slice(1, -1))),
    ...names,
    ...rest.replace(NAME, blanked).matchAll(QUANTITY).map(numberTerm),
  ];
}

/** Splits a quoted message at its placeholders, such as `<name>`, which the code writes differently. */
function termsOfQuote(quote: string): Found[] {
  return quote.split(PLACEHOLDER)
    .filter((piece) => /[\p{L}\d]/u.test(piece))
    .map((piece) => ({ text: piece.trim(), kind: "text", ifMissing: "fail" }));
}

function numberTerm(match: RegExpExecArray): Found {
  return { text: match[0], kind: "number", quantity: quantityOf(match), ifMissing: "fail" };
}

function blanked(text: string): string {
  return QUOTED.repeat(text.length);
}
