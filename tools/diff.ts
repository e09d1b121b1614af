/** Unified diffs, as `git apply` takes them. */

const CONTEXT = 3;
/** The search for a shortest diff takes about lines × changed lines. Past this, none is sought. */
const MAX_WORK = 10_000_000;
const SIGNS: Record<number, string> = { 0: " ", 1: "-", [-1]: "+" };

/** `before` is undefined for a new file. */
export async function unifiedDiff(
  path: string,
  before: string | undefined,
  after: string,
): Promise<string> {
  const [a, b] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  // Only git's own header can say that a file is new and empty. A blank line ends it.
  if (before === undefined && !after) return `diff --git ${a} ${b}\nnew file mode 100644\n\n`;
  const ending = path.includes(" ") ? "\t\n" : "\n";
  const header = `--- ${before === undefined ? "/dev/null\n" : a + ending}+++ ${b}${ending}`;
  return header + hunksOf(await rowsOf(linesOf(before ?? ""), linesOf(after))).join("");
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Every line of both texts, with its sign in front. */
async function rowsOf(before: string[], after: string[]): Promise<string[]> {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [gone, added] = [before, after].map((lines) => lines.slice(head, lines.length - tail));
  const signed = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line);
  const middle = isWorthComparing(gone, added)
    ? (await import("node:util")).diff(gone, added).map(([change, line]) => SIGNS[change] + line)
    : signed("-", gone).concat(signed("+", added));
  const [start, end] = [before.slice(0, head), before.slice(before.length - tail)];
  return signed(" ", start).concat(middle, signed(" ", end));
}

function isWorthComparing(gone: string[], added: string[]): boolean {
  if (Math.min(gone.length, added.length) === 0 || gone.length + added.length === 2) return false;
  // Pairs, so that lines which only moved count as changed.
  const surplus = new Map<string, number>();
  for (const [lines, sign] of [[gone, 1], [added, -1]] as const) {
    const pairs = lines.map((line, at) => lines[at - 1] + line);
    for (const pair of pairs) surplus.set(pair, (surplus.get(pair) ?? 0) + sign);
  }
  const changed = surplus.values().reduce((sum, count) => sum + Math.abs(count), 0);
  return (gone.length + added.length) * changed < MAX_WORK;
}

function hunksOf(rows: string[]): string[] {
  const ranges: [number, number][] = [];
  rows.forEach((row, at) => {
    if (row[0] === " ") return;
    const last = ranges.at(-1);
    if (last && at - CONTEXT <= last[1]) last[1] = at + 1 + CONTEXT;
    else ranges.push([Math.max(0, at - CONTEXT), at + 1 + CONTEXT]);
  });
  let growth = 0;
  let added = 0;
  return ranges.map(([from, to]) => {
    const hunk = rows.slice(from, to);
    const [minus, plus] = ["-", "+"].map((sign) => hunk.filter((row) => row[0] === sign).length);
    const range = (before: number, size: number): string => `${before + Number(size > 0)},${size}`;
    const header = `@@ -${range(from - added, hunk.length - plus)} ` +
      `+${range(from - added + growth, hunk.length - minus)} @@\n`;
    growth += plus - minus;
    added += plus;
    const ended = hunk.map((row) =>
      row.endsWith("\n") ? row : `${row}\n\\ No newline at end of file\n`
    );
    return header + ended.join("");
  });
}

function quoted(name: string): string {
  return /["\\]/.test(name) ? JSON.stringify(name) : name;
}
