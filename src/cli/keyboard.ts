/** The keys that the user presses. */
import { abortable } from "@std/async/abortable";
import { attempt } from "../system/errors.ts";

const DISCARD_MS = 50;

/** Where the user types. Nobody can be asked without it. */
export let keyboard: Pick<Deno.FsFile, "read" | "setRaw"> | undefined;
if (Deno.stdin.isTerminal()) keyboard = Deno.stdin;
const keyBytes = new Uint8Array(65_536);
const decoder = new TextDecoder();
let typing: Promise<number | null> | undefined;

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

/** Drops what was typed ahead, which cannot be the answer to a question that was not yet asked. */
export async function discardTyped(): Promise<void> {
  keyboard?.setRaw(true); // An unfinished line can be read only in raw mode.
  while (await readKeys(AbortSignal.timeout(DISCARD_MS)).catch(() => undefined));
  keyboard?.setRaw(false);
}
