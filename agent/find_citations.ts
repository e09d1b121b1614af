/** Finds the citations in an answer, in the spellings that models use. */
import { languageOf } from "../rag/languages.ts";
import { attempt } from "../workspace/errors.ts";

export interface Citation {
  path: string;
  start_line: number;
  end_line: number;
  /** Where it stands in the answer: the offsets of its start and just past its end. */
  span: [number, number];
}

/** A spaced dash may be prose, as in `a.ts:3 - 404 is sent`, so no word may follow that range. */
const RANGE_END = String.raw`(?:[-‐‑–—−]|\.\.| (?:to|through) | [-–] (?!\d+ \w))L?(\d+)`;
const RANGE = String.raw`L?(\d+)(?::\d+|C\d+)?(?:${RANGE_END})?(?![A-Za-z\d]|[._]\d)`;
/** What follows a path: `:12`, `#L12-L30`, `, line 12`, ` (lines 12–30)`, ` (L12)`. */
const AFTER_PATH = new RegExp(
  String.raw`[\`*"')]{0,2}(?:[:：]|(?:#| \()(?=L)|[,:]? \(?(?:(?:at|on) )?[Ll]ines? )${RANGE}`,
  "g",
);
/** More ranges of the same file, as in `a.ts:3,8-9` and `a.ts, lines 3 and 8.` */
const NEXT_RANGE = new RegExp(
  String.raw`(?:,|(?:,|,? and) (?=\d+(?:[-–,)\`\]]|\.?$|\.\s)))${RANGE}`,
  "ym",
);
/** "lines 12-30 of `a.ts`" */
const BEFORE_PATH = new RegExp(
  String.raw`\b[Ll]ines? ${RANGE} (?:of|in) [\`*"]{0,2}([\w@./-]*\w)`,
  "g",
);

const MAX_PATH_LENGTH = 300;
const PATH_CHARACTER = /[\w@~+%$./\\\u00c0-\u024f-]/;
/** With these and the languages' endings, a name that exists nowhere is still meant as a file. */
const OTHER_FILE =
  /\.(md|txt|json|ya?ml|toml|ini|xml|html|css|csv|log|pdf|docx|xlsx)$|(^|\/)(\.\w|(Docker|Make)file$)|\/.*\.[a-z]+$/i;
/** These end like files, but what follows their colon is a port or a version. */
const HOST_OR_PRODUCT = /^(www|api)\.\w+\.\w+$|^(Node|Next|Vue|React)\.js$/;

/** `known` lists the repository's paths, best guess first, to complete those given in part. */
export function findCitations(answer: string, known: string[]): Citation[] {
  const paths = new Set(known);
  const citations: Citation[] = [];
  const add = (path: string, match: RegExpExecArray, start: number): void => {
    const [start_line, end_line] = [Number(match[1]), Number(match[2] ?? match[1])];
    citations.push({ path, start_line, end_line, span: [start, match.index + match[0].length] });
  };
  for (const match of answer.matchAll(AFTER_PATH)) {
    const before = answer.slice(Math.max(0, match.index - MAX_PATH_LENGTH), match.index);
    const written = pathAtEnd(before, paths);
    const path = written && complete(written, paths);
    if (!path) continue;
    add(path, match, match.index - written.length);
    NEXT_RANGE.lastIndex = match.index + match[0].length;
    for (let next; (next = NEXT_RANGE.exec(answer));) {
      add(path, next, next.index + next[0].search(/L?\d/));
    }
  }
  for (const match of answer.matchAll(BEFORE_PATH)) {
    const path = complete(match[3], paths);
    if (path) add(path, match, match.index);
  }
  return citations.sort((a, b) => a.span[0] - b.span[0]);
}

/** The longest known path that ends `text`, which may hold spaces or brackets; else its last word. */
function pathAtEnd(text: string, paths: Set<string>): string | undefined {
  let wordStart = text.length;
  while (wordStart > 0 && PATH_CHARACTER.test(text[wordStart - 1])) wordStart--;
  if (/\b(?!file:)[a-z]+:\/\/[^\s()<>`]*$/i.test(text)) return undefined;
  for (let start = 0; start < wordStart; start++) {
    const isBoundary = !/[\w.-]/.test(text[start - 1] ?? "");
    if (isBoundary && paths.has(text.slice(start))) return text.slice(start);
  }
  const hasOtherScript = /\p{L}/u.test(text[wordStart - 1] ?? "") &&
    /^[./]/.test(text.slice(wordStart));
  if (hasOtherScript) return text.match(/[\p{L}\w./-]+$/u)![0];
  // What follows `app/[id]` is part of a path, and must not be completed to some other file.
  const word = text.slice(wordStart);
  return /[\])]/.test(text[wordStart - 1] ?? "") && word[0] === "/"
    ? text.match(/[\w.][\w./[\]()-]*$/)?.[0]
    : word.replace(/^_(?=[^_])/, (mark) => paths.has(word.slice(1)) ? "" : mark);
}

/** The path that `written` stands for, or undefined if it is a host, a time or some other word. */
function complete(written: string, paths: Set<string>): string | undefined {
  const decoded = attempt(() => decodeURI(written)) ?? written;
  const slashed = decoded.replaceAll("\\_", "_").replaceAll("\\", "/");
  const path = slashed.replace(/^(\.\/|\/\/(?=\/))+/, "");
  if (paths.has(written) || paths.has(path)) return paths.has(written) ? written : path;
  if (!/\.[a-z]|\/[a-z]|file$/i.test(path) || HOST_OR_PRODUCT.test(path)) return undefined;
  for (const candidate of paths) {
    if (`/${candidate}`.endsWith(path.startsWith("/") ? path : `/${path}`)) return candidate;
  }
  return (path.includes(".") && languageOf(path)) || OTHER_FILE.test(path) ? path : undefined;
}
