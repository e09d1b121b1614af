/**
 * A warning is the one way to say that something was skipped, cut or stopped early. The command,
 * turn, tool call or request that is running hears it.
 */
import { AsyncLocalStorage } from "node:async_hooks";

type WarningListener = (message: string) => void;

/** Several requests share one index, so the listener belongs to the running work, not to an object. */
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
