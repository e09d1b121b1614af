/** Compares two texts line by line, for diffs and for merges. */

/** The search for a shortest diff takes about lines × changed lines. Past this, none is sought. */
const MAX_WORK = 10_000_000;
const SIGNS: Record<number, string> = { 0: " ", 1: "-", [-1]: "+" };

type Sequence = string | string[] | Uint8Array;

export function linesWithEndings(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** How many characters, lines or bytes two texts share at their start and at their end. */
export function sharedEnds(a: Sequence, b: Sequence): { head: number; tail: number } {
  const most = Math.min(a.length, b.length);
  let head = 0;
  let tail = 0;
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return { head, tail };
}

/** Every line of both texts, with its sign in front. */
export async function rowsOf(before: string[], after: string[]): Promise<string[]> {
  const { head, tail } = sharedEnds(before, after);
  const gone = before.slice(head, before.length - tail);
  const added = after.slice(head, after.length - tail);
  const signed = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line);
  const middle = isWorthComparing(gone, added)
    ? (await import("node:util")).diff(gone, added).map(([change, line]) => SIGNS[change] + line)
    : signed("-", gone).concat(signed("+", added));
  const end = before.slice(head + gone.length);
  return signed(" ", before.slice(0, head)).concat(middle, signed(" ", end));
}

function isWorthComparing(gone: string[], added: string[]): boolean {
  if (Math.min(gone.length, added.length) === 0 || gone.length + added.length === 2) return false;
  // Compare pairs of lines, so that lines which only moved count as changed.
  const surplus = new Map<string, number>();
  for (const [lines, sign] of [[gone, 1], [added, -1]] as const) {
    const pairs = lines.map((line, at) => lines[at - 1] + line);
    for (const pair of pairs) surplus.set(pair, (surplus.get(pair) ?? 0) + sign);
  }
  const changed = surplus.values().reduce((sum, count) => sum + Math.abs(count), 0);
  return (gone.length + added.length) * changed < MAX_WORK;
}
