/** Splits an answer into claims, and picks out of each the terms that can be looked for in code. */
import type { Citation, Span } from "./find_citations.ts";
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

/** A sentence, a list item's sentence, or a table row. */
export interface Claim {
  text: string;
  span: Span;
  citations: Citation[];
  terms: Term[];
  /** The claims of one paragraph, or of one list and its lead-in, have the same number. */
  paragraph: number;
}

/** Stands for each character of a citation, whose own numbers and dots are no part of a claim. */
const CITED = "\ue000";
/** Stands for each character of a code span or quotation while the prose around it is read. */
const QUOTED = "\ue001";

const FENCE = /^\s*(```+|~~~+)(\S*)/;
const LINE_START = /^\s*(?:>\s*)*(?:(?:[-*+•]|\d+[.)]|#{1,6})\s+|\|\s*\d\d?\s*(?=\|))?/;
const CODE_OR_QUOTE =
  /``(.{1,500}?)``|`([^`]{1,500})`|"([^"]{1,500})"|“([^”]{1,500})”|「([^」]{1,500})」|(?<![\w'])'([^']{1,200})'(?!\w)/g;
/** A citation that follows the full stop belongs to the sentence before it. */
const SENTENCE_END =
  /(?:(?<!\b(?:e\.g|i\.e|vs|cf))[.!?][)*]*(?=\s|$)|[。！？])(?: ?[([【（]\ue001?\ue000[\ue000\ue001,; ]*[)\]】）]\.?)?/g;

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
const HEDGE = new RegExp(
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
const NOT_A_QUOTATION = /^(?:sh|bash|shell|console|diff|text|txt|mermaid|output)$/i;
const INTRODUCES_EXAMPLE = /\b(?:example|usage|instead|change|replace|add|use it|call it|write) /i;

/** `citations` are those of `answer`, in order. */
export function claimsIn(answer: string, citations: Citation[]): Claim[] {
  const claims: Claim[] = [];
  let paragraph = 0;
  let offset = 0;
  let nextCitation = 0;
  let fence: { mark: string; owner?: Claim } | undefined;

  function addClaim(text: string, start: number, terms: Term[]): Claim {
    const own: Citation[] = [];
    while (citations[nextCitation]?.span[0] < start + text.length) {
      own.push(citations[nextCitation++]);
    }
    const claim: Claim = {
      text,
      span: [start, start + text.length],
      citations: own,
      terms,
      paragraph,
    };
    claims.push(claim);
    return claim;
  }

  for (const line of logicalLines(withCitationsHidden(answer, citations))) {
    const [, mark, language] = line.match(FENCE) ?? [];
    if (fence && mark?.startsWith(fence.mark)) fence = undefined;
    else if (fence || mark) {
      const previous = claims.at(-1);
      const own = line.includes(CITED) ? addClaim(line, offset, []) : undefined;
      if (fence) fence.owner?.terms.push(...termsOfCodeLine(line, offset));
      else fence = { mark, owner: own ?? (isQuotedBy(previous, language) ? previous : undefined) };
      // A comment such as `// a.ts:3` says where the block comes from.
      if (own && fence.owner?.citations.length === 0) fence.owner = own;
    } else {
      const isRow = /^\s*\|/.test(line);
      const standsAlone = isRow || /^\s*#{1,6} /.test(line) ||
        (!line.trim() && !leadsIn(claims.at(-1)));
      if (standsAlone) paragraph++;
      for (
        const [start, end] of isRow
          ? [[line.match(LINE_START)![0].length, line.length]]
          : sentencesIn(line)
      ) {
        const text = line.slice(start, end);
        addClaim(text, offset + start, termsIn(text, offset + start));
      }
      if (standsAlone) paragraph++;
    }
    offset += line.length + 1;
  }
  return claims;
}

/** Whether a claim ends with a colon, and so speaks for the list or the code that follows it. */
export function leadsIn(claim?: Claim): boolean {
  return /[:：]\**\s*$/.test(claim?.text.slice(-10) ?? "");
}

/** The lines of a text, where a paragraph that is wrapped over several counts as one. */
function logicalLines(text: string): string[] {
  const lines: string[] = [];
  let inFence = false;
  let mayContinue = false;
  for (const line of text.split("\n")) {
    if (FENCE.test(line)) inFence = !inFence;
    const isProse = !inFence && !FENCE.test(line) && !/^\s*(?:$|\||#{1,6} )/.test(line);
    const startsItem = line.match(LINE_START)![0].trim() !== "";
    if (mayContinue && isProse && !startsItem) lines[lines.length - 1] += ` ${line}`;
    else lines.push(line);
    mayContinue = isProse;
  }
  return lines;
}

function withCitationsHidden(answer: string, citations: Citation[]): string {
  let hidden = "";
  for (const { span: [start, end] } of citations) {
    if (start < hidden.length) continue;
    // A backtick inside a citation still opens or closes a code span.
    hidden += answer.slice(hidden.length, start) + answer.slice(start, end).replace(/[^`]/g, CITED);
  }
  return hidden + answer.slice(hidden.length);
}

function sentencesIn(line: string): Span[] {
  const prose = line.replace(CODE_OR_QUOTE, (quoted) => quoted.replace(/[^\ue000]/g, QUOTED));
  const spans: Span[] = [];
  let start = line.match(LINE_START)![0].length;
  for (const { index, 0: ending } of prose.matchAll(SENTENCE_END)) {
    if (index < start) continue;
    spans.push([start, index + ending.length]);
    start = index + ending.length;
  }
  if (line.slice(start).trim()) spans.push([start, line.length]);
  return spans;
}

/** A code block quotes the lines that the claim before it cites, unless it is a proposal. */
function isQuotedBy(claim: Claim | undefined, language: string): boolean {
  if (!claim || NOT_A_QUOTATION.test(language)) return false;
  return !HEDGE.test(claim.text) && !INTRODUCES_EXAMPLE.test(claim.text);
}

/** A model that quotes code adds comments and line numbers of its own, and leaves parts out. */
function termsOfCodeLine(line: string, offset: number): Term[] {
  const code = line.replace(/^\s*\d+ ?[|:│] /, "").replace(/(?:^|\s)(?:\/\/|#|\/\*|<-|←)\s.*/, "");
  return code.split(/\.\.\.|…/).filter((piece) => /\w{2}/.test(piece) && !piece.includes(CITED))
    .map((piece) => ({ text: piece.trim(), kind: "code", isOptional: false, offset }));
}

function termsIn(sentence: string, start: number): Term[] {
  const terms: Term[] = [];
  const quotes = sentence.replace(/\]\([^)\ue000]{0,300}\)|https?:\/\/[^\s`"]+(?=\s|$)/g, blanked);
  const prose = quotes.replace(CODE_OR_QUOTE, blanked);
  const hedge = SUPPOSITION.test(prose) ? 0 : prose.search(HEDGE);

  function add(at: number, length: number, found: Omit<Term, "offset">[]): void {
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

function termsOfWord(word: string, previous = ""): Omit<Term, "offset">[] {
  const isPathOrType = word.includes("/") && (previous === "/" || MEDIA_TYPE.test(word));
  if (isPathOrType) return [{ text: word, kind: "text", isOptional: false }];
  const isCode = LIKE_CODE.test(word) && !PROPER_NAME.test(word) && !/\/|\.[a-z]{1,4}$/.test(word);
  if (isCode) return termsOfCode(word);
  return LIKE_VALUE.test(word) ? [{ text: word, kind: "name", isOptional: true }] : [];
}

/** The names, numbers and strings in a piece of code. The way that they are joined may differ. */
function termsOfCode(code: string): Omit<Term, "offset">[] {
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
function termsOfQuote(quote: string): Omit<Term, "offset">[] {
  return quote.split(/\.\.\.|…|<[^<>]*>|\{[^{}]*\}|%[a-z]\b|\b[XN]\b(?!-)/).filter((piece) =>
    piece.trim()
  )
    .map((piece) => ({ text: piece.trim(), kind: "text", isOptional: !/[\p{L}\d]/u.test(piece) }));
}

function numberTerm(text: string, quantity: Quantity): Omit<Term, "offset"> {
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

/** Citations that stand together in a sentence, and the terms that they speak for. */
export interface Clause {
  citations: Citation[];
  terms: Term[];
}

/** A citation mostly follows its terms. In a sentence that opens with one, each leads its own. */
export function clausesOf({ citations, terms }: Claim): Clause[] {
  const items = [...citations, ...terms].sort((a, b) => offsetOf(a) - offsetOf(b));
  const isCitation = (item?: Citation | Term): item is Citation =>
    item !== undefined && "span" in item;
  const citationsLead = isCitation(items[0]);
  const lastCitation = items.findLastIndex(isCitation);
  const clauses: Clause[] = [];
  items.forEach((item, at) => {
    const opens = isCitation(item) === citationsLead && isCitation(items[at - 1]) !== citationsLead;
    if (at === 0 || (opens && at <= lastCitation)) clauses.push({ citations: [], terms: [] });
    const clause = clauses[clauses.length - 1];
    if (isCitation(item)) clause.citations.push(item);
    else clause.terms.push(item);
  });
  return clauses;
}

function offsetOf(item: Citation | Term): number {
  return "span" in item ? item.span[0] : item.offset;
}
