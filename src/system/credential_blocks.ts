/** Finds the credentials that fill a block of lines: private keys, Kubernetes Secrets and tables. */

export type Span = [start: number, end: number];

const KEY_START = /BEGIN [A-Z\d ]{0,20}PRIVATE KEY|Private-Lines:/;
const KEY_END = /END [A-Z\d ]{0,20}PRIVATE KEY|Private-MAC:/;
const OTHER_MARKER = /(?:BEGIN|END) [A-Z]|Public-Lines:/;
/** Base64 that ends a line or a string. A leading `+` is left, since it may be a diff's sign. */
const BASE64 =
  /(?<=^|[^\w/=\\]|\\n)(?<![\w/]\+{1,9})(?:[A-Za-z\d/=][A-Za-z\d+/]{0,9999}={0,2})(?=[\r\n"'`<]|\\+[rn]|$|-----| +(?:[\r\n\\]|-----|[A-Za-z\d+/]{40}|\S{1,76} -----END))/;
const KEY_PARTS = new RegExp(
  `(${KEY_START.source})|(${KEY_END.source})|(${OTHER_MARKER.source})|${BASE64.source}`,
  "g",
);
/** The most that headers, or the prefix of a log's line, put between two parts of a key. */
const MAX_GAP = 200;

/** The lines of base64 that follow a private key's first line or lead to its last. */
export function keyBodiesIn(text: string): Span[] {
  if (!/PRIVATE KEY|Private-(?:Lines|MAC)/.test(text)) return [];
  const bodies: { isKey: boolean; lines: Span[] }[] = [{ isKey: false, lines: [] }];
  let last = 0;
  for (const { index, 0: part, 1: start, 2: end, 3: other } of text.matchAll(KEY_PARTS)) {
    if (index - last > MAX_GAP) bodies.push({ isKey: false, lines: [] });
    const body = bodies.at(-1)!;
    if (start || end || other) {
      if (end) body.isKey = true;
      bodies.push({ isKey: Boolean(start), lines: [] });
    } else {
      const isFullLine = part.length >= 60 || part.length >= 20 && /[A-Z].*\d|\d.*[A-Z]/.test(part);
      const isLastLine = body.lines.length > 0 && !/^(?:[A-Z]?[a-z]*|[A-Z]+|\d+)$/.test(part);
      if (!isFullLine && !isLastLine) continue;
      body.lines.push([index, index + part.length]);
    }
    last = index + part.length;
  }
  return bodies.flatMap(({ isKey, lines }) => isKey ? lines : []);
}

const SECRET_KIND = /\bkind"?: ?["']?Secret\b/;
/** A value after its key, without quotes. A block scalar's `|` is none. */
const VALUE = /^"?[\w.-]+"?: +(?:"(.+)"|'(.+)'|([^\s"'|>]\S*(?: [^\s#]\S*)*))/d;

/** The values under `data` and `stringData` in each YAML or JSON object whose `kind` is `Secret`. */
export function secretDataIn(text: string): Span[] {
  if (!SECRET_KIND.test(text)) return [];
  const values: { owner: { isSecret: boolean }; span: Span }[] = [];
  // The objects that are open at this line, by the indent of their keys.
  const open: { isSecret: boolean }[] = [];
  let data: { indent: number; keyIndent?: number } | undefined;
  for (const { index, 1: margin, 2: line } of text.matchAll(/^([-+ \t]*)(.*)/gm)) {
    if (margin.includes("---") && !margin.includes("  ")) [open.length, data] = [0, undefined];
    if (!line || line.startsWith("#")) continue;
    const [indent, start] = [margin.length, index + margin.length];
    if (data && indent > data.indent) {
      data.keyIndent ??= indent;
      const [from, to] = indent > data.keyIndent
        ? [0, line.trimEnd().length]
        : VALUE.exec(line)?.indices?.findLast((span, group) => span && group) ?? [0, 0];
      if (to) values.push({ owner: open[data.indent], span: [start + from, start + to] });
      continue;
    }
    // A list's dash starts a new object.
    open.length = Math.min(open.length, margin.endsWith("- ") ? indent : indent + 1);
    const owner = open[indent] ??= { isSecret: false };
    owner.isSecret ||= SECRET_KIND.test(line);
    data = /^"?(?:data|stringData)"?:[ {]*(?:#|$)/.test(line) ? { indent } : undefined;
    for (const map of line.matchAll(/\b(?:data|stringData)"?: ?\{[^{}]*/g)) {
      for (const { indices } of map[0].matchAll(/: ?["']?([^\s"',{][^"',]*)/dg)) {
        const span = indices![1]!.map((at) => start + map.index + at) as Span;
        values.push({ owner, span });
      }
    }
  }
  return values.filter(({ owner }) => owner.isSecret).map(({ span }) => span);
}

const COLUMN_NAME = /^\W*(?:\w+[ _])?(?:password|passwd|secret|api[ _]?key)\W*$/i;

/** The cells of a CSV or Markdown table under a heading such as "password". Each is one word. */
export function columnsIn(text: string): Span[] {
  if (
    !/[,;|\t] *"?[\w ]{0,20}(?:passw|secret|key)|(?:password|secret|key)"? *[,;|\t]/i.test(text)
  ) return [];
  const spans: Span[] = [];
  let table: { separator: string; width: number; column: number } | undefined;
  let mayBeHeading = true;
  for (const { index, 0: line } of text.matchAll(/^.*$/gm)) {
    const separator = table?.separator ?? line.match(/[,;|\t]/)?.[0] ?? ",";
    const cells = line.split(separator);
    if (table && cells.length === table.width) {
      const start = index +
        cells.slice(0, table.column).reduce((sum, cell) => sum + cell.length + 1, 0);
      const [from, to] =
        /^[ "`]*(?![-:]+ *$)([^\s"`]{4,})[ "`]*$/d.exec(cells[table.column])?.indices?.[1] ?? [];
      if (to) spans.push([start + from!, start + to]);
    } else if (line || text[index - 1] !== "\r") {
      // A CSV's heading is the first line. In code, a list of names such as parameters looks the same.
      const isHeading = (mayBeHeading || line.startsWith("|")) && cells.length > 1 &&
        /^[\w ,;|\t"*-]+$/.test(line);
      const column = isHeading ? cells.findIndex((cell) => COLUMN_NAME.test(cell)) : -1;
      table = column >= 0 ? { separator, width: cells.length, column } : undefined;
      mayBeHeading &&= !line;
    }
  }
  return spans;
}
