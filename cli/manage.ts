/** The commands that look after the index. */
import type { Statistics } from "../rag/index.ts";
import { INDEX_FILE, VECTORS_FILE } from "../rag/store.ts";
import { DOCUMENTS_FILE } from "../workspace/document_texts.ts";
import { UsageError } from "../workspace/errors.ts";
import { count, formatBytes } from "../workspace/text.ts";
import type { Invocation } from "./invocation.ts";
import { warn } from "../workspace/warnings.ts";

const NEEDS_WRITE = "Run Deno with --allow-write=.ibid.";

export async function index(invocation: Invocation): Promise<void> {
  invocation.expect();
  const statistics = await invocation.index.build({ documents: invocation.flags.documents });
  if (!invocation.workspace.store.writable) warn(`The index was not saved. ${NEEDS_WRITE}`);
  invocation.output(statistics, () => `Indexed ${describeIndex(statistics)}.`);
}

export function clean(invocation: Invocation): void {
  invocation.expect();
  const { store } = invocation.workspace;
  const deleted = [INDEX_FILE, VECTORS_FILE, DOCUMENTS_FILE].filter((name) =>
    store.size(name) !== undefined
  );
  if (deleted.length > 0 && !store.writable) {
    throw new UsageError(`Cannot delete the index. ${NEEDS_WRITE}`);
  }
  for (const name of deleted) store.remove(name);
  if (store.writable) store.removeDrafts();
  invocation.output(
    { deleted },
    () => deleted.length > 0 ? "Deleted the index." : "No index is saved.",
  );
}

export function describeIndex({ files, chunks, saved_bytes }: Statistics): string {
  const place = saved_bytes === null
    ? "in memory"
    : `${formatBytes(saved_bytes)} in .ibid/${INDEX_FILE}`;
  return `${count(files, "file")} as ${count(chunks, "chunk")}, ${place}`;
}
