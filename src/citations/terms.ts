/** Picks out of a sentence the names, numbers and quotations that can be looked for in code. */
import { NUMBER_WORDS, QUANTITY, type Quantity, quantityOf } from "./quantities.ts";

export interface Term {
  /** As the claim writes it. */
  text: string;
  /** `text` is a quotation, and `code` is a line of a code block. */
  kind: "name" | "number" | "text" | "code";
  quantity?: Quantity;
  /** An optional term counts if the lines have it, and is not missed if they do not. */
  isOptional: boolean;
  /** An example, advice or a derived value. If the lines lack it, there is no tick and no alarm. */
  isHedged?: boolean;
  /** Where it stands in the answer. */
  offset: number;
}

type Found = Omit<Term, "offset">;

/** Stands for each character of a citation, whose own numbers and dots are no part of a claim. */
export const CITED = "\ue000";
/** Stands for each character of a code span or quotation while the prose around it is read. */
export const QUOTED = "\ue001";

export const CODE_OR_QUOTE =
  /``(.{1,500}?)``|`([^`]{1,500})`|"([^"]{1,500})"|“([^”]{1,500})”|「([^」]{1,500})」|(?<![\w'])'([^']{1,200})'(?!\w)/g;
/** A word that is spelled as only code spells it: `a_b`, `aB`, `a::b`, `a.b()`, `X-Real-IP`, `ENOENT`. */
const WORD = /[A-Za-z_$][\w$]*(?:(?:::|[.#/-])[\w$]+)*(?:\(\))?/g;
const LIKE_CODE = /_|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|::|\(\)$|^[A-Z]{6,}$|^[A-Z]\w*(?:-[A-Z]\w*)+$/;
/** A word that may be a value, and may as well be plain English: `utf-8`, `GET`, `built-in`. */
const LIKE_VALUE = /\w[-./#]\w|[A-Z]{2}|[a-z]\d|^(?:null|nil|None)$/;
const MEDIA_TYPE = /^(?:application|text|image|multipart)\//;
/** These are spelled like code, and are only the names of things in the world. */
const PROPER_NAME =
  /^(?:(?:Java|Type|ECMA)Script|Git(?:Hub|Lab)|WebSockets?|(?:mac|i|Open|Free)(?:OS|SSL|BSD|AI|API)|(?:My|Postgre|No)SQL|SQLite|PyPI|OAuth2?|GraphQL|CPython|NumPy|[KMG]iB|kB|NaN|[A-Z]+s|IPv[46]|gRPC|JSDoc|README|camelCase|snake_case|PascalCase)$/;
/** Code says these in many ways, such as a bare `return` or a `!`. */
const IMPLIED =
  /^(?:null|none|nil|undefined|true|false|self|this|new|return|await|async|if|else|for|in|is|not|and|or|try|catch|except|finally|break|continue|const|let|var|def|fn|func|function|class|str|string|int|bool|boolean|dict|list|void)$/i;

/** Up to the end of its clause, what follows one of these is said to be absent, or gone. */
const DENIAL = new RegExp(
  "(?:\\b(?:not|never|without|nor|neither|unlike|instead of|rather than|lacks?|missing|previously|" +
    "formerly|used to|(?:down|up) from|(?<!\\b(?:is|are) )(?:(?<=\\(|, )was|renamed|replaced|removed|dropped|deleted|changed))\\b|" +
    "\\bno (?!more|longer than)|n['’]t|不是|而非|没有|未)" +
    "(?:(?! (?:but|and|so|to|with|because|when|if|unless) )[^,;:()，]){0,40}$",
  "i",
);
/** The rest of a sentence after one of these is advice, an example or a sum, and no report on code. */
export const HEDGE = new RegExp(
  "\\b(?:should|could|would|might|consider|(?:I|we) (?:suggest|recommend)|to fix|fix(?=\\W*:)|you can|" +
    "such as|like|for (?:example|instance)|therefore|so(?= (?:an?|with|the [^ ]+ (?:is|becomes)) ))\\b|" +
    "\\b(?:e\\.g|i\\.e)\\.|例如|比如|建议|即",
  "i",
);
/** A sentence that opens so works through an example. */
const SUPPOSITION = /^\W*(?:with|for an?|given|passing|say|suppose|I|so)\b/i;
/** Counts, addresses and formulas are the writer's own. */
const BEFORE_COUNT = /(?:\b(?:step|item|these|those|all)|[分共第]) ?$/i;
const OWN_VALUE = /^\W*(?:O\(|\d+\.\d+\.\d+\.\d)|example\.(?:com|org)|user:pass/;
const IS_REPLACED = /^ (?:→|->) /;

/** A model that quotes code adds comments and line numbers of its own, and leaves parts out. */
export function termsOfCodeLine(line: string, offset: number): Term[] {
  const code = line.replace(/^\s*\d+ ?[|:│] /, "").replace(/(?:^|\s)(?:\/\/|#|\/\*|<-|←)\s.*/, "");
  return code.split(/\.\.\.|…/).filter((piece) => /\w{2}/.test(piece) && !piece.includes(CITED))
    .map((piece) => ({ text: piece.trim(), kind: "code", isOptional: false, offset }));
}

export function termsOfSentence(sentence: string, start: number): Term[] {
  const terms: Term[] = [];
  const quotes = sentence.replace(/\]\([^)\ue000]{0,300}\)|https?:\/\/[^\s`"]+(?=\s|$)/g, blanked);
  const prose = quotes.replace(CODE_OR_QUOTE, blanked);
  const hedge = SUPPOSITION.test(prose) ? 0 : prose.search(HEDGE);

  function add(at: number, length: number, found: Found[]): void {
    const before = prose.slice(Math.max(0, at - 80), at);
    const isDenied = DENIAL.test(before) ||
      IS_REPLACED.test(sentence.slice(at + length, at + length + 4));
    const isHedged = (hedge >= 0 && hedge <= at) || BEFORE_COUNT.test(before) ||
      OWN_VALUE.test(sentence.slice(Math.max(0, at - 1), at + length + 8)) ||
      /^ (?:lines?|files?|tests?) (?:changed|added|removed|pass)/.test(
        sentence.slice(at + length, at + length + 20),
      );
    for (const term of found) {
      terms.push({
        ...term,
        isOptional: term.isOptional || isDenied,
        isHedged,
        offset: start + at,
      });
    }
  }

  for (const match of quotes.matchAll(CODE_OR_QUOTE)) {
    const inside = match.slice(1).find(Boolean)!;
    if (inside.includes(CITED)) continue;
    add(
      match.index,
      match[0].length,
      match[0][0] === "`" ? termsOfCode(inside) : termsOfQuote(inside),
    );
  }
  const numbers = prose.replace(WORD, (word, at) => {
    const isInNumber = /\d/.test(prose[at - 1] ?? "");
    const value = NUMBER_WORDS.indexOf(word.toLowerCase());
    // A number in words is mostly the writer's own count, as in "two places".
    const isAmount = /^(?:[.!]| (?:times|retries|attempts|\w*seconds|minutes|hours|days|spaces)\b)/
      .test(prose.slice(at + word.length, at + word.length + 15));
    if (value > 1) {
      add(at, word.length, [{ ...numberTerm(word, { value }), isOptional: !isAmount }]);
    } else if (!isInNumber) add(at, word.length, termsOfWord(word, prose[at - 1]));
    return isInNumber || !/\d/.test(word) ? word : blanked(word);
  });
  for (const match of numbers.matchAll(QUANTITY)) {
    const end = match.index + match[0].length;
    // `4xx`, `2nd`, `64-bit` and `1.2.3` are words, and not amounts.
    const isWord = /^(?:[a-z]|-bit|\.\d)/i.test(numbers.slice(end, end + 4)) ||
      numbers[match.index - 1] === ".";
    // Code spells a power in ways of its own, such as `1 << 32`.
    const isOptional = numbers[match.index - 1] === "^" || numbers[end] === "^";
    const term = { ...numberTerm(match[0], quantityOf(match)), isOptional };
    if (!isWord) add(match.index, match[0].length, [term]);
  }
  return terms;
}

function termsOfWord(word: string, previous = ""): Found[] {
  const isPathOrType = word.includes("/") && (previous === "/" || MEDIA_TYPE.test(word));
  if (isPathOrType) return [{ text: word, kind: "text", isOptional: false }];
  const isCode = LIKE_CODE.test(word) && !PROPER_NAME.test(word) && !/\/|\.[a-z]{1,4}$/.test(word);
  if (isCode) return termsOfCode(word);
  return LIKE_VALUE.test(word) ? [{ text: word, kind: "name", isOptional: true }] : [];
}

/** The names, numbers and strings in a piece of code. The way that they are joined may differ. */
function termsOfCode(code: string): Found[] {
  // A path, a header or a media type is one name. It has no spaces, brackets or quotes.
  const isOneName = /^[\w./:@*+-]+$/.test(code) && /[\w:][/-]+[A-Za-z]|^[-./]+[A-Za-z]/.test(code);
  if (
    isOneName || /^[\w-]+\.(?:md|rst|py|[jt]s|go|rs|rb|java|[ch]|ya?ml|toml|txt|php)$/.test(code)
  ) return [{ text: code, kind: "text", isOptional: false }];
  if (!/[A-Za-z\d]/.test(code) || /^\d+(\.\d+){2}/.test(code)) {
    return [{ text: code, kind: "text", isOptional: true }];
  }
  const strings = [...code.matchAll(/"([^"]*)"|'([^']*)'/g)];
  const rest = code.replace(/"[^"]*"|'[^']*'|<[a-z ]+>/g, blanked);
  const names = [...rest.matchAll(/(?<![\w$])[A-Za-z_$][\w$]*(\.(?=[A-Za-z_])|::|#|->)?/g)];
  const numbers = [...rest.replace(/(?<![\w$])[A-Za-z_$][\w$]*/g, blanked).matchAll(QUANTITY)];
  return [
    ...strings.flatMap(([, double, single]) => termsOfQuote(double ?? single)),
    // In `Owner.member`, code seldom spells the owner out, so the member is what counts.
    ...names.map(([name, separator = ""]) => {
      const text = name.slice(0, name.length - separator.length);
      const isOptional = separator !== "" || IMPLIED.test(text) || text.length === 1;
      return { text, kind: "name", isOptional } as const;
    }),
    ...numbers.map((match) => numberTerm(match[0], quantityOf(match))),
  ];
}

/** A message is quoted with gaps where its code has a placeholder. */
function termsOfQuote(quote: string): Found[] {
  return quote.split(/\.\.\.|…|<[^<>]*>|\{[^{}]*\}|%[a-z]\b|\b[XN]\b(?!-)/).filter((piece) =>
    piece.trim()
  )
    .map((piece) => ({ text: piece.trim(), kind: "text", isOptional: !/[\p{L}\d]/u.test(piece) }));
}

function numberTerm(text: string, quantity: Quantity): Found {
  return { text, kind: "number", quantity, isOptional: false };
}

function blanked(text: string): string {
  return QUOTED.repeat(text.length);
}

/** The term that a reference's `lacking` gives as text. */
export function termOf(text: string): Term {
  const [number] = text.matchAll(QUANTITY);
  const term = number?.[0] === text ? numberTerm(text, quantityOf(number)) : undefined;
  return { text, kind: "text", isOptional: false, ...term, offset: 0 };
}
