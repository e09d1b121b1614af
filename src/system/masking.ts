/**
 * Masks the credentials in text that leaves the machine, and puts them back into an edit. Each value
 * has its own mask, such as `[secret:3f9a1c]`, so an edit can keep a credential that it never saw.
 */
import { credentialsIn } from "./credentials.ts";
import { Failure } from "./errors.ts";
import { linesShownIn } from "./excerpts.ts";
import { someOf } from "./text.ts";
import { warn } from "./warnings.ts";

/** The tags are keyed with this, so that nobody can test a guess of a password against its tag. */
const KEY = crypto.getRandomValues(new Uint8Array(32));
const MASK = /\[secret:[\da-f]{6}\]/g;
/** A mask as a model may copy it. `keys[secret]` is code, and a line of its own opens a section. */
const MISCOPIED_MASK = /\[secret:[^\]\n]{0,12}\]|(?<![\w)\]]|^)\[secret\]/gim;
/** The start of a line of code, as `excerpts.ts` writes it, and the code after it. */
const SHOWN_LINE = /^(\d+\| | *\S+:\d+: )(.*)/m;

const LINE_NUMBER = /^(?:\S{1,300}?[:-])?\d+[:-]|^ *\d+\t/;

/** A whole text with a mask for each credential. Its lines keep their numbers. */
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
 * Masks in each row the credentials that any of the `readings` has in that row, and the values that
 * are `known` for it. A reading has the text of each row, or nothing for a row that it leaves out.
 */
export function maskedRows(
  rows: string[],
  readings: (string | undefined)[][],
  known: string[][] = [],
): string[] {
  const values = rows.map((_, at) => new Set(known[at]));
  for (const reading of readings) {
    const kept = [...reading.keys()].filter((at) => reading[at] !== undefined);
    const text = kept.map((at) => reading[at]).join("\n");
    let [row, rowStart] = [0, 0];
    for (const [start, end] of spansIn(text)) {
      while (start > rowStart + reading[kept[row]]!.length) {
        rowStart += reading[kept[row++]]!.length + 1;
      }
      values[kept[row]].add(text.slice(start, end));
    }
  }
  return rows.map((row, at) => {
    const longestFirst = [...values[at]].filter(Boolean).sort((a, b) => b.length - a.length);
    if (longestFirst.length === 0) return row;
    // A mask that the row has already is passed over, since it may hold the letters of a value.
    const any = new RegExp([MASK.source, ...longestFirst.map(RegExp.escape)].join("|"), "g");
    return row.replace(any, (value) => hasMask(value) ? value : maskFor(value));
  });
}

export function hasMask(text: string): boolean {
  return text.search(MASK) >= 0;
}

/**
 * Puts the credentials of the `original` file back into its `edited` text. It refuses a mask from
 * anywhere else, and a credential in a place where it would no longer be masked.
 */
export function unmasked(edited: string, original: string): string {
  const valuesByMask = Map.groupBy(
    new Set(spansIn(original).map((span) => original.slice(...span))),
    maskFor,
  );
  // Two values with one tag cannot be told apart, so neither is restored.
  const text = edited.replace(MASK, (mask) => {
    const [value = mask, other] = valuesByMask.get(mask) ?? [];
    return other === undefined ? value : mask;
  });
  const [before, after, again] = [masked(original), edited, masked(text)].map(countsOfMasks);
  const lost = [...before.keys()].filter((mask) => !after.has(mask));
  const isGained = (piece: string): boolean =>
    text.split(piece).length > original.split(piece).length;
  const stray = [...new Set(text.match(MISCOPIED_MASK))].find(isGained) ??
    (lost.length > 0
      ? ["[secret]", ...lost.map((mask) => mask.slice(-7, -1))].find(isGained)
      : undefined);
  if (stray) {
    throw new Failure(
      "The new text has a mask that stands for no credential of this file as it is now. Read the file " +
        "again, and copy its masks exactly. Only the user can move a credential to another file, so leave it where it is.",
    );
  }
  if (after.entries().every(([mask, count]) => count <= (again.get(mask) ?? 0))) return text;
  throw new Failure("A mask stands for a credential, which must stay under a name that says so.");
}

/** Whether a diff shows a credential of a file's `versions`, as it is or escaped in JSON. */
export function showsCredential(diff: string, versions: string[]): boolean {
  const values = new Set(
    versions.flatMap((text) => spansIn(text).map((span) => text.slice(...span))),
  );
  return values.values().some((value) =>
    diff.includes(value) || diff.includes(JSON.stringify(value).slice(1, -1))
  );
}

function countsOfMasks(text: string): Map<string, number> {
  const groups = Map.groupBy(text.match(MASK) ?? [], (mask) => mask);
  return new Map(groups.entries().map(([mask, all]) => [mask, all.length]));
}

/** A byte-order mark must not change what is found on the first line. */
function spansIn(text: string): [number, number][] {
  return credentialsIn(text.replace(/^\ufeff/, "\n"));
}

function maskFor(value: string): string {
  // The Web Crypto API cannot hash without waiting, and few runs ever need this module.
  const hash = process.getBuiltinModule("node:crypto").createHmac("sha256", KEY).update(value);
  return `[secret:${hash.digest("hex").slice(0, 6)}]`;
}

/** The last step before text leaves. It masks what no source has, and tells the user once where. */
export class Masking {
  readonly #told = new Set<string>();

  /** `isOn` is the setting `mask_secrets`. */
  constructor(readonly isOn: boolean) {}

  /** Each text's `source` names it for the user, unless it shows lines of files. */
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
