/** An expected failure. Its message names the cause and the cure, and is shown with no stack. */
export class Failure extends Error {}

/** A failure that the user mends by changing the command or the settings. */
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

const SLICE_MS = 50;
let sliceEnd = 0;

/** Called in long loops, so that Ctrl-C and other requests get their turn. */
export async function pause(signal?: AbortSignal): Promise<void> {
  if (performance.now() < sliceEnd) return;
  if (sliceEnd > 0) await new Promise((resolve) => setTimeout(resolve));
  sliceEnd = performance.now() + SLICE_MS;
  signal?.throwIfAborted();
}
