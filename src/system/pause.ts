/** Lets long work be interrupted, and lets other work run meanwhile. */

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
