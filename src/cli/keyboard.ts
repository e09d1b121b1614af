/** The keys that the user presses. */
import { abortable } from "@std/async/abortable";
import { attempt } from "../system/errors.ts";

const DISCARD_MS = 50;

/** The terminal that the user types in. Without one, ibid cannot ask for approval. */
export let keyboard: Pick<Deno.FsFile, "read" | "setRaw"> | undefined;
if (Deno.stdin.isTerminal()) keyboard = Deno.stdin;
const keyBytes = new Uint8Array(65_536);
const decoder = new TextDecoder();
let typing: Promise<number | null> | undefined;

/** Opens the terminal itself, so that the user can answer prompts when standard input was a pipe. */
export function openKeyboard(): void {
  if (Deno.stderr.isTerminal()) keyboard ??= attempt(() => Deno.openSync("/dev/tty"));
}

/** What is typed next, or undefined at the end of input. */
export async function readKeys(signal: AbortSignal): Promise<string | undefined> {
  // A read cannot be cancelled, so the next call reuses a read that is still pending.
  typing ??= keyboard?.read(keyBytes);
  const length: number | null = await abortable(Promise.resolve(typing ?? null), signal);
  typing = undefined;
  return length ? decoder.decode(keyBytes.subarray(0, length), { stream: true }) : undefined;
}

/** Discards the keys that were typed before a prompt appeared, so that they do not answer it. */
export async function discardTyped(): Promise<void> {
  keyboard?.setRaw(true); // An unfinished line can be read only in raw mode.
  while (await readKeys(AbortSignal.timeout(DISCARD_MS)).catch(() => undefined));
  keyboard?.setRaw(false);
}
