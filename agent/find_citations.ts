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

const RANGE = String.raw`L?(\d+)(?::\d+|C\d+)?(?:(?: ?[-‐‑–—−] ?|\.\.| to )L?(\d+))?(?!\w|\.\d)`;
/** What follows a path: `:12`, `#L12-L30`, `, line 12`, ` (lines 12–30)`. */
const AFTER_PATH = new RegExp(
  String.raw`[\`*]{0,2}(?:[:：]|#(?=L)|[,:]? \(?(?:(?:at|on) )?[Ll]ines? )${RANGE}`,
  "g",
);
/** More ranges of the same file, as in `a.ts:3,8-9`. */
const NEXT_RANGE = new RegExp(String.raw`,(?: (?=\d+(?:[-–,)\`\]]|\.?$|\.\s)))?${RANGE}`, "ym");
/** "lines 12-30 of `a.ts`" */
const BEFORE_PATH = new RegExp(String.raw`\b[Ll]ines? ${RANGE} (?:of|in) \`?([\w@./-]*\w)`, "g");

const MAX_PATH_LENGTH = 300;
const PATH_CHARACTER = /[\w@~+%$./\\\u00c0-\u024f-]/;
/** With these and the languages' endings, a name that exists nowhere is still meant as a file. */
const OTHER_FILE =
  /\.(md|txt|json|ya?ml|toml|ini|xml|html|css|csv|log|pdf)$|(^|\/)\.\w|\/.*\.[a-z]+$/i;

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
    for (let next; (next = NEXT_RANGE.exec(answer));) add(path, next, next.index + 1);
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
  return hasOtherScript ? text.match(/[\p{L}\w./-]+$/u)![0] : text.slice(wordStart);
}

/** The path that `written` stands for, or undefined if it is a host, a time or some other word. */
function complete(written: string, paths: Set<string>): string | undefined {
  const decoded = attempt(() => decodeURI(written)) ?? written;
  const path = decoded.replaceAll("\\_", "_").replaceAll("\\", "/").replace(
    /^(\.\/|\/\/(?=\/))+/,
    "",
  );
  if (paths.has(written) || paths.has(path)) return paths.has(written) ? written : path;
  if (!/\.[a-z]|\/[a-z]/i.test(path)) return undefined;
  for (const candidate of paths) {
    if (`/${candidate}`.endsWith(path.startsWith("/") ? path : `/${path}`)) return candidate;
  }
  return (path.includes(".") && languageOf(path)) || OTHER_FILE.test(path) ? path : undefined;
}
