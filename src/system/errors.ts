/**
 * How work fails, warns and lets itself be interrupted. A warning is the one way to say that something
 * was skipped, cut or stopped early: the command, turn, tool call or request around it hears it.
 */
import { AsyncLocalStorage } from "node:async_hooks";

/** An expected failure. Its message names the cause and the advice, and is shown with no stack. */
export class Failure extends Error {}

/** A failure that the user fixes by changing the command or the settings. */
export class UsageError extends Failure {}

/** A program is not there, or not ours to run. */
export class Unavailable extends Failure {}

/** The user pressed Ctrl-C at a prompt. */
export class Interrupted extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `action` where failing is an ordinary answer, such as looking for an optional file. */
export function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export type Progress = (done: number, total: number) => void;

const SLICE_MS = 50;
let sliceEnd = 0;
let queue: Promise<unknown> = Promise.resolve();

/** Called in long loops, so that Ctrl-C and other requests get their turn. */
export async function pause(signal?: AbortSignal): Promise<void> {
  if (performance.now() < sliceEnd) return;
  // Loops go on one at a time, so that the wait does not grow with their number.
  if (sliceEnd > 0) await (queue = queue.then(() => new Promise((resolve) => setTimeout(resolve))));
  sliceEnd = performance.now() + SLICE_MS;
  signal?.throwIfAborted();
}

type WarningListener = (message: string) => void;

/** Several requests share one index, so a warning goes by who is running and not by who owns it. */
const listeners = new AsyncLocalStorage<WarningListener>();

export function warn(message: string): void {
  listeners.getStore()?.(message);
}

/** Runs `work`, and gives `listener` each warning that it raises, now or later. */
export function onWarning<Result>(listener: WarningListener, work: () => Result): Result {
  return listeners.run(listener, work);
}

/** Runs `work`, and returns its warnings beside its result, each of them once. */
export async function withWarnings<Result>(
  work: () => Result | Promise<Result>,
): Promise<{ result: Result; warnings: string[] }> {
  const warnings = new Set<string>();
  const result = await onWarning((message) => warnings.add(message), work);
  return { result, warnings: [...warnings] };
}
