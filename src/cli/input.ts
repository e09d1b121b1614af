/** Reads what the user types or pipes in. */
import { TextLineStream } from "@std/streams/text-line-stream";
import { Interrupted, UsageError } from "../system/errors.ts";
import { HeadAndTail } from "../system/limits.ts";
import { keyboard, openKeyboard, readKeys } from "./keyboard.ts";
import type { LineOptions } from "./line_editor.ts";
import { canRedraw, escapeControlCodes, write } from "./terminal.ts";

const MAX_LINE = 32_000_000;
const KEPT_OF_EACH_END = 500_000;

let pipedLines: ReadableStreamDefaultReader<string> | undefined;

/** The next line, or undefined at the end of input. Ctrl-C throws `Interrupted`. */
export async function readLine(
  prompt: string,
  { signal, ...options }: LineOptions & { signal?: AbortSignal } = {},
): Promise<string | undefined> {
  if (!keyboard) {
    pipedLines ??= stdinText().pipeThrough(limitLines()).pipeThrough<string>(new TextLineStream())
      .getReader();
    return (await pipedLines.read()).value;
  }
  const line = new AbortController();
  using _listener = onInterrupt(() => line.abort(new Interrupted()));
  const stop = AbortSignal.any([line.signal, signal ?? line.signal]);
  if (canRedraw(Deno.stderr)) {
    return await (await import("./line_editor.ts")).editLine(prompt, stop, options);
  }
  write(escapeControlCodes(prompt, Deno.stderr.isTerminal()));
  return (await readKeys(stop))?.trimEnd();
}

/** Until the result is disposed of, Ctrl-C calls `listener` and does not end ibid. */
export function onInterrupt(listener: () => void): Disposable {
  Deno.addSignalListener("SIGINT", listener);
  return { [Symbol.dispose]: () => Deno.removeSignalListener("SIGINT", listener) };
}

/** All of standard input. It is refused if it has over `limit` characters, unless that is 0. */
export async function readAll(limit: number, advice: string): Promise<string> {
  let text = "";
  for await (const piece of stdinText()) {
    text += piece;
    if (limit > 0 && text.length > limit + "\r\n".length) {
      throw new UsageError(`Standard input is over the limit of ${limit} characters. ${advice}`);
    }
  }
  return text.replaceAll("\r\n", "\n").trim();
}

/** Throws as soon as a line is too long, before the whole line is in memory. */
function limitLines(): TransformStream<string, string> {
  let length = 0;
  return new TransformStream({
    transform(piece, out): void {
      length = piece.includes("\n")
        ? piece.length - piece.lastIndexOf("\n")
        : length + piece.length;
      if (length <= MAX_LINE) return out.enqueue(piece);
      throw new UsageError(`A line of standard input is over the limit of ${MAX_LINE} characters.`);
    },
  });
}

/** Standard input of any size: its start and its end. */
export async function readEnds(): Promise<string> {
  openKeyboard();
  const ends = new HeadAndTail(KEPT_OF_EACH_END);
  for await (const piece of stdinText()) ends.add(piece);
  return ends.toString();
}

function stdinText(): ReadableStream<string> {
  return Deno.stdin.readable.pipeThrough(new TextDecoderStream());
}
