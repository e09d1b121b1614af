/** Reads files that are too large to read whole. Private keys are the caller's care. */
import type { Workspace } from "../../src/workspace/workspace.ts";

/** Enough to tell what kind of file it is. */
export function readStart(workspace: Workspace, path: string): Uint8Array {
  using file = Deno.openSync(workspace.file(path).absolute);
  const start = new Uint8Array(256);
  return start.subarray(0, file.readSync(start) ?? 0);
}

export function streamOf(
  workspace: Workspace,
  named: string,
): { path: string; bytes: ReadableStream<Uint8Array<ArrayBuffer>> } {
  const { path, absolute } = workspace.file(named);
  return { path, bytes: Deno.openSync(absolute).readable };
}
