/** Reads what the user types or pipes in, and asks for approval. */
import { abortable } from "@std/async/abortable";
import { TextLineStream } from "@std/streams/text-line-stream";
import type { Terminal } from "../../extra.ts";
import { attempt, Interrupted } from "../system/errors.ts";
import type { ApprovalRequest, Approver, Decision } from "../tools/tool.ts";
import { renderDiff } from "./render.ts";
import { bold, dim, escapeControlCodes, note, write } from "./terminal.ts";

const DISCARD_MS = 50;

/** Where the user types. Nobody can be asked without it. */
export let keyboard: Pick<Deno.FsFile, "read" | "setRaw"> | undefined;
if (Deno.stdin.isTerminal()) keyboard = Deno.stdin;
const keyBytes = new Uint8Array(65_536);
const decoder = new TextDecoder();
let typing: Promise<number | null> | undefined;
let pipedLines: ReadableStreamDefaultReader<string> | undefined;

/** Once standard input is used up, a user who can see the prompts can still answer them. */
export function openKeyboard(): void {
  if (Deno.stderr.isTerminal()) keyboard ??= attempt(() => Deno.openSync("/dev/tty"));
}

/** What is typed next, or undefined at the end of input. */
export async function readKeys(signal: AbortSignal): Promise<string | undefined> {
  // A read cannot be cancelled, so one that was given up serves the next call.
  typing ??= keyboard?.read(keyBytes);
  const length: number | null = await abortable(Promise.resolve(typing ?? null), signal);
  typing = undefined;
  return length ? decoder.decode(keyBytes.subarray(0, length), { stream: true }) : undefined;
}

type Options = Terminal & { signal?: AbortSignal; commands?: string[] };

/** The next line, or undefined at the end of input. Ctrl-C throws `Interrupted`. */
export async function readLine(
  prompt: string,
  { editLine = readPlainLine, signal, commands }: Options = {},
): Promise<string | undefined> {
  if (!keyboard) {
    pipedLines ??= stdinText().pipeThrough<string>(new TextLineStream()).getReader();
    return (await pipedLines.read()).value;
  }
  const line = new AbortController();
  const interrupt = (): void => line.abort(new Interrupted());
  Deno.addSignalListener("SIGINT", interrupt);
  try {
    return await editLine(prompt, AbortSignal.any([line.signal, signal ?? line.signal]), commands);
  } finally {
    Deno.removeSignalListener("SIGINT", interrupt);
  }
}

async function readPlainLine(prompt: string, signal: AbortSignal): Promise<string | undefined> {
  write(escapeControlCodes(prompt, Deno.stderr.isTerminal()));
  return (await readKeys(signal))?.trimEnd();
}

/** Drops what was typed ahead, which cannot be the answer to a question that was not yet asked. */
async function discardTyped(): Promise<void> {
  keyboard?.setRaw(true); // An unfinished line can be read only in raw mode.
  while (await readKeys(AbortSignal.timeout(DISCARD_MS)).catch(() => undefined));
  keyboard?.setRaw(false);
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

export function stdinText(): ReadableStream<string> {
  return Deno.stdin.readable.pipeThrough(new TextDecoderStream());
}

export const NO_TERMINAL = "there is no terminal to ask in, and --yes was not given.";
const CHOICES = "[y]es, [n]o and why, [a]ll: ";

/** Makes the approver for one `turn`, which Ctrl-C at the prompt ends. */
export function approver(yes: boolean, turn: AbortController, terminal?: Terminal): Approver {
  const allowed = new Set<ApprovalRequest["kind"]>(yes ? ["edit", "command", "note", "plan"] : []);
  return async ({ kind, action, diff, reason, details }) => {
    // The bar keeps the model's words from passing for a diff or a prompt.
    if (reason?.trim()) note(reason.trim().replace(/^/gm, dim("│ ")));
    if (details) note(details);
    if (diff) note(renderDiff(diff));
    if (allowed.has(kind) || (kind === "plan" && !keyboard)) return { approved: true };
    if (!keyboard) return { approved: false, reason: NO_TERMINAL };
    await discardTyped();
    note(bold(`${action}?`));
    try {
      const choices = kind === "guess" || kind === "steps" ? "[y]es, [n]o: " : CHOICES;
      const { all, ...decision } = await askUser(choices, { ...terminal, signal: turn.signal });
      if (all) allowed.add(kind);
      return decision;
    } catch (error) {
      if (error instanceof Interrupted) turn.abort();
      throw error;
    }
  };
}

async function askUser(choices: string, options: Options): Promise<Decision & { all?: boolean }> {
  while (true) {
    const typed = (await readLine(choices, options))?.trim();
    if (typed === undefined) return { approved: false };
    if (/^(y|yes|a|all)$/i.test(typed)) return { approved: true, all: /^a/i.test(typed) };
    const [isNo, reason] = typed.match(/^no?\b[\s,.:]*(.*)/is) ?? [];
    if (!isNo) continue;
    if (reason || choices !== CHOICES) return { approved: false, reason };
    return { approved: false, reason: await readLine("Why? (optional) ", options) };
  }
}
