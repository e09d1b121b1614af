/** Reads what the user types or pipes in, and asks for approval. */
import { delay } from "@std/async/delay";
import { TextLineStream } from "@std/streams/text-line-stream";
import type { ApprovalRequest, Approver, Verdict } from "../tools/tool.ts";
import { Interrupted } from "../workspace/errors.ts";
import { HeadAndTail } from "../workspace/text.ts";
import { renderDiff } from "./render.ts";
import { bold, escapeControlCodes, note, showLive } from "./terminal.ts";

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

export async function isInputPiped(): Promise<boolean> {
  if (Deno.stdin.isTerminal()) return false;
  const stdin = (await import("node:fs")).fstatSync(0);
  return stdin.isFIFO() || stdin.isFile();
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
    prompt: escapeControlCodes(prompt, true),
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

export const NO_TERMINAL = "there is no terminal to ask in, and --yes was not given.";

const CHOICES = "[y]es, [n]o and why, [a]ll: ";

/** Makes the approver for one `turn`, which Ctrl-C at the prompt ends. */
export function approver(yes: boolean, turn: AbortController): Approver {
  const allowed = new Set<ApprovalRequest["kind"]>(yes ? ["edit", "command", "note"] : []);
  return async ({ kind, action, diff }) => {
    if (diff) note(renderDiff(diff));
    if (allowed.has(kind)) return { approved: true };
    if (!Deno.stdin.isTerminal()) return { approved: false, reason: NO_TERMINAL };
    await discardTyped();
    note(bold(`${action}?`));
    try {
      const { all, ...verdict } = await askUser(
        kind === "guess" || kind === "steps" ? "[y]es, [n]o: " : CHOICES,
        turn.signal,
      );
      if (all) allowed.add(kind);
      return verdict;
    } catch (error) {
      if (error instanceof Interrupted) turn.abort();
      throw error;
    }
  };
}

async function askUser(choices: string, signal: AbortSignal): Promise<Verdict & { all?: boolean }> {
  while (true) {
    const typed = (await readLine(choices, [], signal))?.trim();
    if (typed === undefined) return { approved: false };
    if (/^(y|yes|a|all)$/i.test(typed)) return { approved: true, all: /^a/i.test(typed) };
    const [isNo, reason] = typed.match(/^no?\b[\s,.:]*(.*)/is) ?? [];
    if (!isNo) continue;
    const wantsReason = !reason && choices === CHOICES;
    return {
      approved: false,
      reason: wantsReason ? await readLine("Why? (optional) ", [], signal) : reason,
    };
  }
}
