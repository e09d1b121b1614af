/** Reads what the user types or pipes in. */
import { delay } from "@std/async/delay";
import { TextLineStream } from "@std/streams/text-line-stream";
import { Interrupted } from "../workspace/errors.ts";
import { HeadAndTail } from "../workspace/text.ts";
import { harmless, showLive } from "./terminal.ts";

const DISCARD_MS = 50;
const KEPT_OF_INPUT = 500_000;

let pipedLines: ReadableStreamDefaultReader<string> | undefined;

/** The next line, or undefined at the end of input. A terminal gets line editing and `history`. */
export async function readLine(
  prompt: string,
  history: string[] = [],
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (Deno.stdin.isTerminal()) return await readTyped(prompt, history, signal);
  pipedLines ??= stdinText().pipeThrough<string>(new TextLineStream()).getReader();
  return (await pipedLines.read()).value;
}

/** Drops what was typed ahead, which cannot be the answer to a question that was not yet asked. */
export async function discardTyped(): Promise<void> {
  const { createInterface } = await import("node:readline");
  const { stdin } = await import("node:process");
  const reader = createInterface({ input: stdin, terminal: true });
  await delay(DISCARD_MS);
  reader.close();
}

/** As `readLine`, but what is typed does not show. */
export async function readSecret(prompt: string): Promise<string | undefined> {
  if (!Deno.stdin.isTerminal()) return await readLine(prompt);
  const { promptSecret } = await import("@std/cli/prompt-secret");
  return promptSecret(prompt) ?? undefined;
}

/** All of standard input, or with a `limit`, just enough to know that it is too long. */
export async function readAll(limit: number): Promise<string> {
  let text = "";
  for await (const piece of stdinText()) {
    text += piece;
    if (limit > 0 && text.length > limit + "\r\n".length) return text;
  }
  return text.replaceAll("\r\n", "\n").trim();
}

/** Standard input of any size. Of a long one, the start and the end are kept. */
export async function readEnds(): Promise<string> {
  const ends = new HeadAndTail(KEPT_OF_INPUT);
  for await (const piece of stdinText()) ends.add(piece);
  return ends.toString();
}

function stdinText(): ReadableStream<string> {
  return Deno.stdin.readable.pipeThrough(new TextDecoderStream());
}

/** The editor lives for one prompt, so that between prompts Ctrl-C is an ordinary signal. */
async function readTyped(
  prompt: string,
  history: string[],
  signal?: AbortSignal,
): Promise<string | undefined> {
  const { createInterface } = await import("node:readline");
  const { stdin, stderr } = await import("node:process");
  showLive([]);
  const editor = createInterface({
    input: stdin,
    output: stderr,
    prompt: harmless(prompt, true),
    history,
    signal,
  });
  const lines: string[] = [];
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  editor.on("line", (line) => {
    lines.push(line);
    resolve();
  });
  editor.on("close", resolve);
  editor.on("SIGINT", () => reject(new Interrupted()));
  editor.prompt();
  try {
    await promise;
    signal?.throwIfAborted();
    // A paste arrives as several lines at once, the last of them perhaps unfinished.
    return lines.length > 0 ? [...lines, editor.line].join("\n").trimEnd() : undefined;
  } finally {
    editor.close();
    if (lines.length === 0) console.error();
  }
}
