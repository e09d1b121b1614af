import { UsageError } from "../workspace/errors.ts";
import { undoLastTurn } from "../workspace/undo.ts";
import type { Invocation } from "./invocation.ts";
import { yellow } from "./terminal.ts";

export async function undo(invocation: Invocation): Promise<number> {
  invocation.expect();
  const { workspace } = invocation;
  if (!workspace.writable) throw new UsageError("Cannot undo. Run Deno with --allow-write=.");
  const undone = await undoLastTurn(workspace);
  const { restored = [], deleted = [], kept = [] } = undone ?? {};
  invocation.output({ restored, deleted, kept }, () => {
    const rows = [
      ...restored.map((path) => `Restored ${path}`),
      ...deleted.map((path) => `Deleted ${path}`),
      ...kept.map(({ path, reason }) => yellow(`Left ${path} alone: ${reason}`)),
    ];
    if (!undone) return "There is nothing to undo.";
    return rows.join("\n") || "The files of the last editing turn were already as before it.";
  });
  return kept.length > 0 ? 1 : 0;
}
