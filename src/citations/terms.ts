/** Picks out of a sentence what can be looked for in code: names, numbers, quotations and words. */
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
   * What it means if the cited lines lack it. A `stated` term may be evidence against them. A
   * `tentative` one, such as an example or advice, only costs the tick. An `optional` one is not missed.
   */
  force: "stated" | "tentative" | "optional";
  /** Whether it follows a denial or a hedge, so that nothing says that the code has it. */
  isInDoubt?: boolean;
  /** Where it stands in the text. */
  offset: number;
}

type Found = Omit<Term, "offset">;

/** Stands for each character of a citation, whose own numbers and dots are no part of a claim. */
export const CITED = "\ue000";
/** Stands for each character of a code span or quotation while the prose around it is read. */
export const QUOTED = "\ue001";

export const CODE_OR_QUOTE =
  /``(.{1,500}?)``|`([^`]{1,500})`|"([^"]{1,500})"|“([^”]{1,500})”|「([^」]{1,500})」|(?<![\w'])'([^']{1,200})'(?!\w)/g;
export const STRING = /"[^"]*"|'[^']*'|`[^`]*`/g;
export const PLACEHOLDER = /\.\.\.|…|<[^<>]*>|\{[^{}]*\}|\[secret\]|%[a-z]\b|\b[XN]\b(?!-)/;
const NAME = /(?<![\w$])[A-Za-z_$][\w$]*/g;
const WORD = /(?<![\w$])[A-Za-z_$][\w$]*(?:(?:::|[.#/-])[\w$]+)*(?:\(\))?/g;
/** Only code is spelled `a_b`, `a()` or `openFile`. `TypeError` may as well be a product's name. */
const PLAINLY_CODE = /\w_\w|\w::|\(\)$|^[a-z]{2,}[A-Z][a-z]{2}/;
const MAYBE_CODE = /[a-z][A-Z]|[A-Z]{5}|[a-z]-?\d|\w\.\w\w|^[A-Z]\w*-[A-Z]/;
const PLAIN_FILE = /\.(?:py|[jt]sx?|go|rs|rb|java|kt|cs|cc|cpp|php|swift|md|rst|ya?ml|toml)$/;
/** Code says these in many ways, such as a bare `return` or a `!`. */
const IMPLIED =
  /^(?:null|none|nil|undefined|true|false|self|this|new|return|await|async|if|else|for|in|is|not|and|or|try|catch|except|finally|break|continue|const|let|var|def|fn|func|function|class|str|string|int|bool|boolean|dict|list|void)$/i;

/** A clause with one of these may be about what the code lacks, or once had. */
export const DENIAL =
  /\b(?:no|not|cannot|never|nowhere|nothing|none|without|nor|neither|unlike|instead|rather|lacks?|lacking|missing|absent|omits?|forgets?|fails to|previously|formerly|used to|was|were|renamed|removed|dropped|deleted|gone|nicht|keine?|pas)\b|n['’]t|→|[不没未缺无]|ない/i;
/** A denial reaches to the end of its clause, and a list of names does not end one. */
export const CLAUSE_END =
  /[,;(] ?(?!(?:and|n?or) \ue001)(?=\p{L})|[，；]| (?:but|because|when|while|if|unless|and(?! \ue001)) /u;
const CLAUSE_LENGTH = 120;
/** What follows one of these is advice, an example or a sum, and no report on the code. */
export const HEDGE =
  /^\W{0,9}(?:also |then )?(?:with|for an?|given|passing|say|suppose|update|add|use|call|change|rename|replace|extract|move|wrap|create|make|prefer|introduce)\b|\b(?:should|could|would|might|may|needs?|deserves?|custom|which includes|consider|suggest\w*|recommend\w*|propos\w+|fix|your|you can|such as|much as|as in|similar\w*|like|examples?|for instance|usage|therefore|so|about|roughly)\b|\b(?:e\.g|i\.e)\.|[~≈]|例如|比如|建议|应该|即/i;
const MODAL = /\b(?:should|could|would|might)\b/;
/** In `the "queue is full" branch`, "a 404" and "RFC 3986", what follows this is a name for something. */
const LABEL = /\b(?:[Tt]he|[Aa]n?|its|this|(?!HTTP)[A-Z]{3,}) $/;
/** The writer's own numbering, as in "4." or "Step 4", and line counts. */
const NUMBERING =
  /^\W*\d+[.)](?!\d)|\(\d\)|(?:\b(?:[Ss]tep|[Pp]hase|[Oo]ption|[Ii]tem|[Ss]tage|[Pp]art|[Ff]inding)|[#第]) ?\d\d?\b(?![.,]\d)|\b\d+ lines\b/g;

/** A model that quotes code adds comments and line numbers of its own, and leaves parts out. */
export function termsOfCodeLine(line: string, offset: number): Term[] {
  const code = line.replace(/^\s*\d+ ?[|:│] /, "").replace(/(?:^|\s)(?:\/\/|#|\/\*|<-|←)\s.*/, "");
  return code.split(/\.\.\.|…/).filter((piece) => /\w{2}/.test(piece) && !piece.includes(CITED))
    .map((piece) => ({ text: piece.trim(), kind: "code", force: "optional", offset }));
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
      const isTentative = term.force === "stated" &&
        (isInDoubt || isLabel || DENIAL.test(after) || MODAL.test(after));
      const force = isDenied ? "optional" : isTentative ? "tentative" : term.force;
      terms.push({ ...term, force, isInDoubt, offset: start + at });
    }
  }

  for (const { index, 0: quoted } of quotes.matchAll(CODE_OR_QUOTE)) {
    const inside = quoted.replace(/^(``|.)(.*)(?:\1|[”」])$/s, "$2");
    if (inside.includes(CITED)) continue;
    add(index, quoted[0] === "`" ? termsOfCode(inside) : termsOfQuote(inside));
  }
  for (const { index, 0: word } of prose.matchAll(WORD)) add(index, termsOfWord(word));
  const numbers = prose.replace(NUMBERING, blanked).replace(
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

/** Such a number may be a count of things that the code never spells out. */
export function isSmallNumber({ quantity }: Term): boolean {
  return quantity !== undefined && !quantity.unit && Math.abs(quantity.value) < 20;
}

/** The first of each term. Forms of one word, such as "retry" and "retries", count as one. */
export function distinct(terms: Term[]): Term[] {
  const same = Map.groupBy(terms, ({ kind, text }) => kind === "word" ? wholeTerm(text) : text);
  return [...same.values()].map(([first]) => first);
}

function termsOfWord(text: string): Found[] {
  if (PLAINLY_CODE.test(text) && !text.includes("/")) return termsOfCode(text);
  if (/^[A-Z][a-z]+[A-Z][a-z]\w*$/.test(text)) return [{ text, kind: "name", force: "tentative" }];
  if (MAYBE_CODE.test(text) && !isFileName(text)) {
    return [{ text, kind: "name", force: "optional" }];
  }
  return text.split(/\W+/).filter((word) => word.length > 2 && !STOP_WORDS.has(word.toLowerCase()))
    .map((word) => ({ text: word, kind: "word", force: "optional" }));
}

/** The names, numbers and strings in a piece of code. The way that they are joined may differ. */
function termsOfCode(code: string): Found[] {
  // A path, a header or a media type is one text. It has no spaces, brackets or quotes.
  const isOneText = /^[\w./:@*+#?&=-]+$/.test(code) &&
    /[\w:][/-]+[A-Za-z]|^[-./]+[A-Za-z]/.test(code);
  // A file's name says where to look, and a version is often rounded.
  if (/^v?\d+(\.\d+){2}/.test(code) || (/^[\w./-]+\.\w+$/.test(code) && isFileName(code))) {
    return [{ text: code, kind: "text", force: "optional" }];
  }
  // A URL's path is mostly an example.
  if (isOneText) {
    return [{ text: code, kind: "text", force: code[0] === "/" ? "tentative" : "stated" }];
  }
  const rest = code.replace(STRING, blanked).replace(/<[a-z ]+>/g, blanked);
  const names = [...rest.matchAll(NAME)].map(({ index, 0: text }): Found => {
    // In `Owner.member`, code seldom spells the owner out, so the member is what counts.
    const isOwner = /^(?:\.\w|::|#|->)/.test(rest.slice(index + text.length));
    const owner = rest.slice(0, index).match(/([A-Z]\w*)(?:\.|::|#)$/)?.[1];
    return IMPLIED.test(text) || text.length === 1
      ? { text, kind: "word", force: "optional" }
      : { text, kind: "name", force: isOwner ? "optional" : "stated", owner };
  });
  return [
    ...names.length > 1 ? termsOfCodeLine(code, 0) : [],
    ...(code.match(STRING) ?? []).flatMap((string) => termsOfQuote(string.slice(1, -1))),
    ...names,
    ...rest.replace(NAME, blanked).matchAll(QUANTITY).map(numberTerm),
  ];
}

/** A message is quoted with gaps where its code has a placeholder. */
function termsOfQuote(quote: string): Found[] {
  return quote.split(PLACEHOLDER)
    .filter((piece) => /[\p{L}\d]/u.test(piece))
    .map((piece) => ({ text: piece.trim(), kind: "text", force: "stated" }));
}

function numberTerm(match: RegExpExecArray): Found {
  return { text: match[0], kind: "number", quantity: quantityOf(match), force: "stated" };
}

function blanked(text: string): string {
  return QUOTED.repeat(text.length);
}
