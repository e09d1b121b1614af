/** The ways in which work fails. Their kind decides what the user is shown, and the exit code. */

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

/** Runs `action`, and returns undefined if it throws. Use it only where failure is normal, as for an optional file. */
export function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
