/** Finds the citations in a text, in the formats that models and people use: `a.ts:12`, `a.ts#L12`, "line 12 of a.ts". */
import type { Citation } from "../system/excerpts.ts";
import { withFencesBlanked } from "../system/text.ts";
import { endOfPath, type Mention, Mentions, Paths } from "./mentions.ts";
import type { Span } from "./references.ts";

/** A citation as it is written, before any file is read. */
export interface ParsedCitation extends Omit<Citation, "path"> {
  span: Span;
  /** The files that it may mean, the likeliest first. */
  paths: string[];
  /** Whether the text makes clear that the first of the `paths` is meant. */
  isSure: boolean;
  /** Whether the citation names no file, as in "line 12". */
  isBare: boolean;
  /** The URL, if the citation is a web link. */
  url?: string;
}

/** Matches the end of a range. A dash between spaces counts only if no word follows: `a.ts:3 - 404 is sent` is prose. */
const RANGE_END = String
  .raw`(?:[-‐‑–—−~～至到]|\.\.| (?:to|through) | [-–] (?!\d+ \w))L?(?<last>\d+)`;
const DATE = String
  .raw`(?:19|20)\d\d[-/](?:0\d|1[0-2]|\d[-/]\d\d?)(?!\d)|\d\d?[-/]\d\d?[-/](?:19|20)\d\d(?!\d)`;
const RANGE = String
  .raw`(?!${DATE})L?(?<first>\d+)(?::\d+|C\d+)?(?:${RANGE_END}(?:C\d+)?)?(?![A-Za-z\d]|[._]\d)`;
const LINE_WORD = String
  .raw`(?<![\p{Script=Latin}\d_-])(?:lines?|ll?\.|ln)`;
/** The name of a field that gives a first line. `MAX_LINES` and `deadline` are not among them. */
const LINE_FIELD = String
  .raw`(?<!\x60)(?:(?:start|first|from|begin)\w{0,4})?line(?:s|_?(?:no|num|range|start|from|begin)\w*)?`;

interface CitationFormat {
  pattern: RegExp;
  /** A `suffix` must directly follow a path. `alone` ("line 12") and `colon` (":12") need no path. */
  kind: "suffix" | "alone" | "colon";
}

const FORMATS: CitationFormat[] = [
  // `a.ts:12`, `a.ts#L12-L30`, `a.ts†L12`, `a.ts(12,5)`, `a.ts [12-14]`
  {
    kind: "suffix",
    pattern: patternOf(
      String
        .raw`(?:(?::\w*[A-Z_a-z]\w*)?[:：][*\x60~]{0,2}|(?:\?plain=1)?#|†|@(?=L)| ?\((?=\d+(?:[-–]|,(?!\d{3} )))|\(|:? ?\[|:? (?=\d+[-–]\d)|: (?=\d+(?:[).,]|$)))${RANGE}`,
    ),
  },
  // Named fields: `path="a.ts" start="12" end="14"`, or "Lines:" under "File:"
  {
    kind: "suffix",
    pattern: patternOf(
      String
        .raw`(?<=\w)[^\w\p{L}]{1,12}(?:${LINE_FIELD}|start)["*\x60]{0,2} ?[=:][^\w\n]{0,6}${RANGE}(?:\W{1,8}(?:\w*end\w*|\w*last\w*)\W{1,6}(?<end>\d+))?`,
    ),
  },
  {
    kind: "alone",
    pattern: patternOf(
      String.raw`${LINE_WORD}(?: numbers?)?:? ?[*\x60~#]{0,2}${RANGE}(?! (?:bytes|OK)\b)`,
    ),
  },
  { kind: "alone", pattern: new RegExp(String.raw`(?<![\w#†@:.-])#?(?=L\d)${RANGE}`, "gu") },
  {
    kind: "alone",
    pattern: patternOf(String.raw`(?:第 ?|(?<=的 ?))${RANGE}(?=(?:、\d+){0,9} ?行)`),
  },
  { kind: "alone", pattern: patternOf(String.raw`(?<!\p{L})行 ?${RANGE}`) },
  {
    kind: "colon",
    pattern: patternOf(String.raw`(?<=[\s(\x60])(?<!(?:port|address|on) \x60?):${RANGE}`),
  },
];
/** More ranges of the same file, as in `a.ts:3,8-9` and `a.ts, lines 3 and 8.` */
const NEXT_RANGE = new RegExp(
  String.raw`(?:[,、]|(?:,|,? and) (?=L?\d+(?:[-–,)\x60\]]|\.?$|\.\s| (?:of|in) )))${RANGE}`,
  "ymu",
);
/** A code fence that opens with its lines and its file, as Cursor has models write it. */
const FENCE_CITATION = /(?<=```|~~~)(?<first>\d+):(?<last>\d+):(?<path>\S+)/g;
const CELL_RANGE = patternOf(String.raw`(?<=\|[ *\x60]{0,4})${RANGE}(?=[\d ,*\x60–-]{0,40}\|)`);
const LINE_COLUMN =
  /\blines?\b(?! (?:changed|added|removed|of))|行(?!数)|\b(?:range|location|where|ref)/i;

/** What may stand between a path and its lines, and between lines and the path that follows them. */
const AFTER_PATH = /[`*"')]{0,3}[,:]? ?[(（]?(?:(?:at|on|的) ?)?$/;
const BEFORE_PATH = /[`*)]{0,3} (?:of|in|from) (?:the )?(?:file )?[`*"[]{0,2}$/;
/** From a citation in a link's visible text to the end of the path in the link's address. */
const REST_OF_LINK = /^[^[\]\n]*\]\(<?[^\s#?)>]+?(?=[\s#?)>]|:\d)/;
const MAX_LINK_LENGTH = 500;

function patternOf(source: string): RegExp {
  return new RegExp(source, "giu");
}

/**
 * `known` lists the repository's paths, and `shown` those that the writer was shown. `document` is
 * the path of the text itself.
 */
export function findCitations(
  text: string,
  known: string[],
  shown: string[] = [],
  document?: string,
): ParsedCitation[] {
  const paths = new Paths([...new Set([...shown, ...known])], document);
  const mentions = new Mentions(text, paths);
  const familiar = new Set([...mentions.named, ...shown]);
  const prose = withFencesBlanked(text, "\0");
  const citations: ParsedCitation[] = [];
  const isTaken = new Uint8Array(text.length);

  /** Lists the files that a citation may mean. Files that are named in full nearby, or were shown, come first. */
  function filesOf(
    owner: Mention | undefined,
    offset: number,
  ): Pick<ParsedCitation, "paths" | "isSure" | "isBare"> {
    if (owner?.paths.length === 1) return { paths: owner.paths, isSure: true, isBare: false };
    const onLine = mentions.onLineOf(offset);
    const close = [...onLine, ...mentions.before(offset)].flatMap(({ paths }) =>
      paths.length === 1 || !owner ? paths : []
    );
    const likely = [...new Set([...close, ...familiar])].filter((path) =>
      !owner || owner.paths.includes(path)
    );
    const isSure = owner
      ? likely.length === 1
      : onLine.length === 1 || (close.length > 0 && likely.length === 1);
    return { paths: [...new Set([...likely, ...owner?.paths ?? []])], isSure, isBare: !owner };
  }

  function add(
    owner: Mention | undefined,
    match: RegExpExecArray,
    start: number,
    end: number,
  ): void {
    const { first, end: final = first, last = final } = match.groups!;
    const lines = { start_line: Number(first), end_line: Number(last) };
    const { url } = owner ?? mentions.onLineOf(start)[0] ?? mentions.before(start)[0] ?? {};
    citations.push({ ...lines, span: [start, end], ...filesOf(owner, start), ...url && { url } });
    isTaken.fill(1, start, end);
  }

  function addWithRest(match: RegExpExecArray, owner?: Mention): void {
    const matches = [match];
    let end = NEXT_RANGE.lastIndex = match.index + match[0].length;
    // In `a.ts(12,5)`, the second number is a column.
    for (let next; match[0][0] !== "(" && (next = NEXT_RANGE.exec(text));) {
      matches.push(next);
      end = NEXT_RANGE.lastIndex;
    }
    const following = mentions.after(end);
    const gap = following && text.slice(end, Math.min(following.span[0], end + 30));
    const isBefore = (!owner || /^\p{L}/u.test(match[0])) && gap?.search(BEFORE_PATH) === 0;
    for (const one of matches) {
      const start = one === match ? owner?.span[0] ?? one.index : one.index + one[0].search(/L?\d/);
      const isJoined = isBefore && one === matches.at(-1);
      add(
        isBefore ? following : owner,
        one,
        start,
        isJoined ? following!.span[1] : one.index + one[0].length,
      );
    }
  }

  for (const match of text.matchAll(FENCE_CITATION)) {
    const { path } = match.groups!;
    const span: Span = [match.index, match.index + match[0].length];
    add(paths.endingAt(text, span[1]) ?? { paths: [path], isKnown: false, span }, match, ...span);
  }
  for (const { kind, pattern } of FORMATS) {
    for (const match of text.matchAll(pattern)) {
      const { index } = match;
      if (isTaken[index + match[0].search(/\d/)]) continue;
      const owner = pathBefore(text, index, kind === "suffix", paths);
      if (kind === "suffix" ? isSuffixOf(owner, match) : owner) addWithRest(match, owner);
      else if (
        kind !== "suffix" && prose[index] === text[index] && isMeant(match, kind, mentions)
      ) {
        addWithRest(match);
      }
    }
  }
  for (const match of cellRangesIn(prose, mentions)) {
    if (!isTaken[match.index]) addWithRest(match);
  }
  citations.sort((a, b) => a.span[0] - b.span[0]);
  for (const [at, citation] of citations.entries()) {
    followLink(text, citation, citations[at + 1], paths);
  }
  return citations;
}

/** Makes a link's text and address agree. In `[a.ts:3-5](../src/a.ts#L3)`, both become lines 3-5 of the address's file. */
function followLink(
  text: string,
  label: ParsedCitation,
  next: ParsedCitation | undefined,
  paths: Paths,
): void {
  const [, end] = label.span;
  const rest = text.slice(end, end + MAX_LINK_LENGTH).match(REST_OF_LINK)?.[0];
  const address = rest && paths.endingAt(text, end + rest.length);
  if (!address) return;
  const name = endOfPath(address.paths[0]);
  if (!label.isBare && !label.paths.some((path) => endOfPath(path) === name)) return;
  if (address.paths.length === 1) {
    Object.assign(label, { paths: address.paths, url: address.url, isSure: true, isBare: false });
  }
  if (next?.span[0] === address.span[0] && next.start_line === label.start_line) {
    label.end_line = next.end_line = Math.max(label.end_line, next.end_line);
  }
}

/** Whether a suffix is a citation. Brackets count only after a real file, because of code like `res.json(200)`. */
function isSuffixOf(owner: Mention | undefined, [suffix]: RegExpExecArray): boolean {
  return owner !== undefined &&
    (!/[([]/.test(suffix) || owner.isKnown || owner.paths[0].includes("/"));
}

/** Whether a match is meant as a line. `L20` and `:80` need a file earlier on their line, since `:80` may be a port. */
function isMeant(
  match: RegExpExecArray,
  kind: CitationFormat["kind"],
  mentions: Mentions,
): boolean {
  if (
    /\(`?$/.test(match.input.slice(Math.max(0, match.index - 2), match.index)) && kind === "colon"
  ) return true;
  const isShort = kind === "colon" || (match[0][0] === "L" && /^L\d+$/.test(match[0]));
  return !isShort || (!/^L[1-7]$/.test(match[0]) && isAfterFile(match, mentions));
}

function isAfterFile({ index }: RegExpExecArray, mentions: Mentions): boolean {
  return mentions.onLineOf(index)[0]?.span[0] < index;
}

/** The table cells that hold only lines, in a row that names a file. */
function* cellRangesIn(prose: string, mentions: Mentions): Generator<RegExpExecArray> {
  for (const table of prose.matchAll(/(?:^ *\|.*\n?)+/gm)) {
    const [heading, rule = ""] = table[0].split("\n", 2);
    const titles = /^[\s|:-]+$/.test(rule) ? heading.split("|") : undefined;
    const hasRanges = /\|[ *`]{0,4}(?:L\d|\d+(?: ?[-–] ?|, )\d)/.test(table[0]);
    for (const match of table[0].matchAll(CELL_RANGE)) {
      const row = table[0].slice(table[0].lastIndexOf("\n", match.index) + 1, match.index);
      const title = titles?.[row.split("|", 100).length - 1];
      // Skip a "Lines" column of single numbers, which gives the sizes of files.
      if (/\blines\b/i.test(title ?? "") && !hasRanges) continue;
      match.index += table.index;
      if (titles ? LINE_COLUMN.test(title ?? "") : isAfterFile(match, mentions)) {
        yield match;
      }
    }
  }
}

/** The path that ends just before `offset`, apart from closing marks and a word such as "at". */
function pathBefore(
  text: string,
  offset: number,
  isSuffix: boolean,
  paths: Paths,
): Mention | undefined {
  const before = text.slice(Math.max(0, offset - 12), offset);
  const gap = before.match(isSuffix ? /[`*"')]{0,2}$/ : AFTER_PATH)![0];
  return paths.endingAt(text, offset - gap.length);
}
