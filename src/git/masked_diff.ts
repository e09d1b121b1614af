/**
 * Masks the credentials in a diff. A hunk mixes two versions of a file and lacks most of both, so
 * each side is read by itself, and the file as it is now tells which other lines hold one.
 */
import { credentialsIn } from "../system/credentials.ts";
import { attempt } from "../system/errors.ts";
import { maskedRows } from "../system/masking.ts";
import { splitLines } from "../system/text.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** The start of a line up to its value, such as `  password: `. */
const KEY = /^[^:=]{1,100}[:=] */;

/** `top` is the folder that the diff's paths start from. A workspace that is not masked changes nothing. */
export function maskedDiff(diff: string, workspace: Workspace, top = workspace.root): string {
  const { unmasked } = workspace;
  if (!unmasked) return diff;
  return diff.split(/^(?=\+\+\+ )/m).map((ofFile) => {
    const rows = ofFile.split("\n");
    const path = rows[0].match(/^\+\+\+ (?:\w\/)?([^\t\r]+)/)?.[1];
    const now = splitLines(path && attempt(() => unmasked.readText(`${top}/${path}`)) || "");
    // A notebook's lines are JSON strings.
    const texts = rows.map((row) => row.replace(/^[-+ ]|\r$/g, "").replaceAll('\\"', '"'));
    const sides = ["+", "-"].map((other) =>
      texts.map((text, at) => rows[at][0] === other ? undefined : text)
    );
    return maskedRows(rows, [rows, ...sides], valuesByPlace(texts, now)).join("\n");
  }).join("");
}

/** For each of the `texts`, returns its value if a line of `file` with the same start has a credential there. */
function valuesByPlace(texts: string[], file: string[]): string[][] {
  const whole = `${file.join("\n")}\n`;
  const lineStart = (at: number): number => whole.lastIndexOf("\n", at) + 1;
  const starts = new Set<string>();
  const valuesByLine = new Map<string, string[]>();
  for (const [start, end] of credentialsIn(whole)) {
    const line = whole.slice(lineStart(start), whole.indexOf("\n", end));
    valuesByLine.getOrInsert(line, []).push(whole.slice(start, end));
    starts.add(line.match(KEY)?.[0] ?? "");
  }
  const lines = new Set(file);
  return texts.map((text) => {
    if (lines.has(text)) return valuesByLine.get(text) ?? [];
    const key = text.match(KEY)?.[0];
    return key && starts.has(key) ? [text.slice(key.length).replace(/^["']|["'],?$/g, "")] : [];
  });
}
