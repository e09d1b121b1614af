/** Turns the words of files, paths and queries into terms. */

/** Longer runs are encoded data, not names. */
const MAX_WORD_LENGTH = 80;

/** Matches IDs, which are not split: their parts mean nothing, and a table of IDs would fill the index. */
const HEX = /^[\da-f]+$/i;

const CJK = "\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af";
const CJK_RUN = new RegExp(`([${CJK}]+)`);
const ASCII_PART = /[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+/g;
const UNICODE_WORD = /[\p{L}\p{M}\p{N}_]+/gu;
const UNICODE_PART = /\p{Lu}+(?!\p{Ll})\p{N}*|\p{Lu}?[^\p{Lu}\p{N}_]+\p{N}*|\p{N}+/gu;

/** Matches what `termsOf` takes: a run of letters, digits, `_` and anything beyond ASCII. */
export const WORD = /[\w\u0080-\uffff]+/g;

/** One family of endings in each. The longest that leaves three letters is cut. */
const SUFFIXES = [
  "i[sz](?:e[sdr]?|ers|ing|ations?)",
  "at(?:e[sd]?|ing|ors?|ions?)",
  "abl(?:e[sd]?|ing)|abilit(?:y|ies)|it(?:y|ies)",
  "y|ie[sdr]|iers|(?<=if)ications?|(?<![bip])ly",
  "er(?:s|ed|ing)?|ors?",
  "ings?|ions?|ments?|e[sd]?|(?<![su])s",
];
const SUFFIX = new RegExp(`(?<=...)(?:${SUFFIXES.join("|")})$`);

/** The lower-case parts of an ASCII or accented name: `parseHTTPDate` has three. */
export function partsOf(word: string): string[] {
  const parts = word.match(/[^\w$]/.test(word) ? UNICODE_PART : ASCII_PART) ?? [];
  return parts.map((part) => part.toLowerCase());
}

/** A light stemmer: `parser`, `parsed` and `parsing` all become `pars`. */
export function stem(part: string): string {
  const stemmed = part.replace(SUFFIX, "");
  const doubled = stemmed.length > 3 && stemmed.at(-1) === stemmed.at(-2);
  return doubled ? stemmed.slice(0, -1) : stemmed;
}

/** The terms of one word: its parts, and the whole if it has several. */
export function termsOf(word: string): string[] {
  if (!/\W/.test(word)) return termsOfName(word);
  const plain = word.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize("NFC");
  return (plain.match(UNICODE_WORD) ?? []).flatMap((run) =>
    run.split(CJK_RUN).flatMap((piece, at) => at % 2 ? termsOfCjk(piece) : termsOfName(piece))
  );
}

export function termsIn(text: string): string[] {
  return (text.match(WORD) ?? []).flatMap(termsOf);
}

/** One spelling for `renderTemplate`, `render_template` and "render" joined to "templates". */
export function wholeTerm(name: string): string {
  return stem(partsOf(name).join(""));
}

function termsOfName(name: string): string[] {
  if (name.length > MAX_WORD_LENGTH) return [];
  const parts = partsOf(name);
  if (parts.length > 2 && HEX.test(name)) return [stem(parts.join(""))];
  if (parts.length > 1) parts.push(parts.join(""));
  return parts.map(stem);
}

/** These scripts put no spaces between words, so each character and each pair is a term. */
function termsOfCjk(run: string): string[] {
  return [...run].flatMap((char, at) => at > 0 ? [char, run[at - 1] + char] : [char]);
}

/** Files with these names are known by their folder's. */
const STANDS_FOR_FOLDER = /^(index|mod|__init__)$/;

export const inPath = (term: string): string => `path:${term}`;
export const inSymbol = (term: string): string => `symbol:${term}`;
/** Spelled exactly, but for a sign like `$` or `#`, which no word of a query has. */
export const defining = (symbol: string): string => `def:${symbol.replace(/^[$#~]/, "")}`;

/** What a file is called, without its extension. */
export function titleOf(path: string): string {
  const [name, folder] = path.split("/").reverse();
  const title = name.replace(/(?<=.)\.[^.]*$/, "");
  return folder && STANDS_FOR_FOLDER.test(title) ? folder : title;
}

export function termsOfPath(path: string): string[] {
  const name = titleOf(path).replace(/[-.]/g, "_");
  const folders = path.slice(0, path.lastIndexOf("/") + 1).replaceAll("-", "_");
  return termsIn(`${folders} ${name}`).map(inPath);
}
