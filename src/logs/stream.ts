/** Reads a log of any size line by line, past the colours and NUL bytes that real logs hold. */
import { stripAnsiCode } from "@std/fmt/colors";
import { Failure } from "../system/errors.ts";
import { pause } from "../system/pause.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { MAX_LINE_READ } from "./frames.ts";

/** Returns how many lines there were. The end of a very long one is dropped as it comes. */
export async function eachLine(
  name: string,
  bytes: ReadableStream<Uint8Array<ArrayBuffer>>,
  signal: AbortSignal | undefined,
  visit: (text: string, line: number) => void,
): Promise<number> {
  let total = 0;
  let partial = "";
  let ending: string | RegExp | undefined;
  let longLines = 0;
  let hasNuls = false;
  const take = (line: string): void => {
    if (line.length > MAX_LINE_READ) longLines++;
    visit(line.slice(0, MAX_LINE_READ).trimEnd(), ++total);
  };
  const decoder = new TextDecoder();
  for await (const chunk of bytes) {
    let piece = decoder.decode(chunk, { stream: true }).replaceAll("\u00a0", " ");
    if (piece.includes("\0")) {
      if (total === 0 && looksBinary(piece)) throw notText(name);
      // A crash leaves runs of NULs in a log, and so does a rotation that truncates it.
      piece = piece.replace(/\0+/g, "");
      hasNuls = true;
    }
    // Among line feeds, a lone CR only redraws a progress bar, and must not shift line numbers.
    if (piece.includes("\n")) ending ??= "\n";
    else if (/\r./.test(piece)) ending ??= /\r\n?|\n/;
    const text = partial + piece;
    const lines = text.split(ending ?? "\n");
    partial = lines.pop()!.slice(0, MAX_LINE_READ + 1);
    const hasColors = text.includes("\x1b");
    for (const line of lines) take(hasColors ? stripAnsiCode(line) : line);
    await pause(signal);
  }
  if (partial) take(stripAnsiCode(partial));
  if (hasNuls && total === 0) throw notText(name);
  if (hasNuls) warn(`${name} has NUL bytes, which were skipped.`);
  if (longLines > 0) {
    const amount = count(longLines, "long line");
    warn(`Only the first ${MAX_LINE_READ} characters were read of ${amount}.`);
  }
  return total;
}

/** In binary files and in UTF-16, NULs and bytes that are no text lie all over the start. */
function looksBinary(piece: string): boolean {
  const start = piece.replace(/\0+/g, "\0").slice(0, 1000);
  return (start.match(/[\0\ufffd]/g)?.length ?? 0) > 2 + start.length / 10;
}

function notText(name: string): Failure {
  return new Failure(
    `${name} is not UTF-8 text: it is binary or compressed, or was saved as UTF-16.`,
  );
}
