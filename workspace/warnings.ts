/**
 * The one way to say that something was skipped, cut or stopped early. Any code calls `warn`, and
 * the command, turn, tool call or HTTP request that it runs under hears of it.
 */
import { AsyncLocalStorage } from "node:async_hooks";

export type WarningListener = (message: string) => void;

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

/** "a, b, c and 4 more", so that a warning about many files is still one line. */
export function someOf(names: string[], most = 3): string {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
