/**
 * Masks the credentials in text that leaves the machine, and puts them back into an edit. Each value
 * has its own mask, such as `[secret:3f9a1c]`, so an edit can keep a credential that it never saw.
 */
import { credentialsIn } from "./credentials.ts";
import { Failure } from "./errors.ts";
import { linesShownIn } from "./excerpts.ts";
import { someOf } from "./text.ts";
import { warn } from "./warnings.ts";

/** A mask's tag is a hash with this random key, so that nobody can test a guessed password against it. */
const KEY = crypto.getRandomValues(new Uint8Array(32));
const MASK = /\[secret:[\da-f]{6}\]/g;
/** Matches a mask, even if a model miscopied it. It skips `keys[secret]`, and `[secret]` as a section's heading. */
const MISCOPIED_MASK = /\[secret:[^\]\n]{0,12}\]|(?<![\w)\]]|^)\[secret\]/gim;
/** The start of a line of code, as `excerpts.ts` writes it, and the code after it. */
const SHOWN_LINE = /^(\d+\| | *\S+:\d+: )(.*)/m;

const LINE_NUMBER = /^(?:\S{1,300}?[:-])?\d+[:-]|^ *\d+\t/;

/** Replaces each credential in a whole text with its mask. Line numbers stay the same. */
export function masked(text: string): string {
  let result = "";
  let done = 0;
  for (const [start, end] of spansIn(text)) {
    result += text.slice(done, start) + maskFor(text.slice(start, end));
    done = end;
  }
  return result + text.slice(done);
}

/** As `masked`, for a text with excerpts. Their lines need not be neighbours, so each is read alone. */
export function maskedResult(text: string): string {
  return text.split(SHOWN_LINE).map(masked).join("");
}

/** A program's output with masks. Programs such as grep number their lines, so it is read without the numbers too. */
export function maskedOutput(text: string): string {
  const rows = masked(text).split("\n");
  return maskedRows(rows, [rows.map((row) => row.replace(LINE_NUMBER, ""))]).join("\n");
}

/**
 * Masks the credentials in each row. They are found in the `readings`, which are other views of the same rows,
 * such as one side of a diff. A reading has undefined for a row that it leaves out. `known` adds values by row.
 */
export function maskedRows(
  rows: string[],
  readings: (string | undefined)[][],
  known: string[][] = [],
): string[] {
  const values = rows.map((_, at) => new Set(known[at]));
  for (const reading of readings) {
    for (const { row, value } of valuesByRow(reading)) values[row].add(value);
  }
  return rows.map((row, at) => {
    const longestFirst = [...values[at]].filter(Boolean).sort((a, b) => b.length - a.length);
    if (longestFirst.length === 0) return row;
    // A mask that the row has already is passed over, since it may hold the letters of a value.
    const any = new RegExp([MASK.source, ...longestFirst.map(RegExp.escape)].join("|"), "g");
    return row.replace(any, (value) => hasMask(value) ? value : maskFor(value));
  });
}

/** Reads the rows as one text, and yields each credential with the index of its row. */
function* valuesByRow(rows: (string | undefined)[]): Generator<{ row: number; value: string }> {
  const kept = rows.flatMap((text, row) => text === undefined ? [] : { row, text });
  const whole = kept.map(({ text }) => text).join("\n");
  let [at, rowStart] = [0, 0];
  for (const [start, end] of spansIn(whole)) {
    while (start > rowStart + kept[at].text.length) rowStart += kept[at++].text.length + 1;
    yield { row: kept[at].row, value: whole.slice(start, end) };
  }
}

export function hasMask(text: string): boolean {
  return text.search(MASK) >= 0;
}

/**
 * Puts the credentials of the `original` file back into its `edited` text. It refuses a mask from
 * anywhere else, and a credential in a place where it would no longer be masked.
 */
export function unmasked(edited: string, original: string): string {
  const valuesByMask = Map.groupBy(new Set(valuesIn(original)), maskFor);
  // Two values with one tag cannot be told apart, so neither is restored.
  const text = edited.replace(MASK, (mask) => {
    const [value = mask, other] = valuesByMask.get(mask) ?? [];
    return other === undefined ? value : mask;
  });
  if (hasStrayMask(text, edited, original)) {
    throw new Failure(
      "The new text has a mask that stands for no credential of this file as it is now. Read the file " +
        "again, and copy its masks exactly. Only the user can move a credential to another file, so leave it where it is.",
    );
  }
  if (!hasMask(edited)) return text;
  // Mask the result again, to see that every restored credential is still recognised.
  const remasked = countsOfMasks(masked(text));
  const staysMasked = countsOfMasks(edited).entries()
    .every(([mask, count]) => count <= (remasked.get(mask) ?? 0));
  if (staysMasked) return text;
  throw new Failure("A mask stands for a credential, which must stay under a name that says so.");
}

/** Whether the `restored` text gained a mask that stands for nothing, or a remnant of a mask that the edit dropped. */
function hasStrayMask(restored: string, edited: string, original: string): boolean {
  const kept = countsOfMasks(edited);
  const dropped = [...countsOfMasks(masked(original)).keys()].filter((mask) => !kept.has(mask));
  const tags = dropped.map((mask) => mask.slice("[secret:".length, -1));
  const suspects = new Set([...restored.match(MISCOPIED_MASK) ?? [], ...tags]);
  if (dropped.length > 0) suspects.add("[secret]");
  return suspects.values().some((one) => restored.split(one).length > original.split(one).length);
}

/** Whether a diff shows a credential of a file's `versions`, as it is or escaped in JSON. */
export function showsCredential(diff: string, versions: string[]): boolean {
  const values = new Set(versions.flatMap(valuesIn));
  return values.values().some((value) =>
    diff.includes(value) || diff.includes(JSON.stringify(value).slice(1, -1))
  );
}

function countsOfMasks(text: string): Map<string, number> {
  const groups = Map.groupBy(text.match(MASK) ?? [], (mask) => mask);
  return new Map(groups.entries().map(([mask, all]) => [mask, all.length]));
}

/** Finds the credentials. A byte-order mark is read as a line break, so that it does not affect the first line. */
function spansIn(text: string): [number, number][] {
  return credentialsIn(text.replace(/^\ufeff/, "\n"));
}

function valuesIn(text: string): string[] {
  return spansIn(text).map((span) => text.slice(...span));
}

function maskFor(value: string): string {
  // The Web Crypto API cannot hash without waiting, and few runs ever need this module.
  const hash = process.getBuiltinModule("node:crypto").createHmac("sha256", KEY).update(value);
  return `[secret:${hash.digest("hex").slice(0, 6)}]`;
}

/** Masks text just before it is sent, and warns the user once for each place that had a credential. */
export class Masking {
  readonly #told = new Set<string>();

  /** `isOn` is the setting `mask_secrets`. */
  constructor(readonly isOn: boolean) {}

  /** Masks the texts. The warning names the files whose lines a text shows, or else the text's `source`. */
  apply(texts: { text: string; source?: string }[]): string[] {
    if (!this.isOn) return texts.map(({ text }) => text);
    const results = texts.map(({ text }) => maskedResult(text));
    const places = texts.flatMap(({ source }, at) => {
      if (!source || !hasMask(results[at])) return [];
      const lines = [...linesShownIn(results[at])].filter(({ text }) => hasMask(text));
      return lines.length > 0 ? lines.map(({ path }) => path) : [source];
    });
    const untold = [...new Set(places).difference(this.#told)];
    for (const place of untold) this.#told.add(place);
    if (untold.length > 0) {
      warn(`Credentials were sent as [secret]. They are in ${someOf(untold, 10)}.`);
    }
    return results;
  }
}
