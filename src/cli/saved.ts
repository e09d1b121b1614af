/** The commands for what earlier turns have left: conversations, diffs, undo data and notes. */
import { listSessions, resume } from "../conversation/sessions.ts";
import { UsageError } from "../system/errors.ts";
import { clip, count, nearest } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { unsavedDiffs } from "../tools/diff.ts";
import { addNote, listNotes, removeNote } from "../tools/notes.ts";
import { skipLastTurn, undoLastTurn } from "../workspace/undo.ts";
import type { Chat } from "./chat.ts";
import type { Invocation } from "./invocation.ts";
import { renderDiff } from "./render.ts";
import { cyan, dim, yellow } from "./terminal.ts";

export function sessions(invocation: Invocation): void {
  const sessions = listSessions(invocation.workspace.store);
  invocation.output({ sessions }, () => {
    const rows = sessions.map(({ id, title, turns }) => {
      const line = clip(title.replace(/\s+/g, " "), 60);
      return `${cyan(id)}  ${dim(count(turns, "turn").padEnd(8))}  ${line}`;
    });
    return rows.join("\n") || "No conversations are saved. They are, under --allow-write=.ibid.";
  });
}

/** Shows the diffs of this conversation, or outside a conversation, those of the latest one. */
export function diff({ index, output }: Invocation, chat?: Chat): void {
  const { turns } = chat?.conversation ?? resume(index, "");
  const ends = turns.map(({ result, unfinished }) => result ?? unfinished);
  const lost = ends.filter((end) => !end).length;
  if (lost > 0) warn(`Not listed: any changes of ${count(lost, "turn")} whose end was not saved.`);
  const patches = ends.flatMap((end) => end?.patches ?? []).filter((one) => one.applied);
  unsavedDiffs(patches).forEach(warn);
  output({ patches }, () => {
    if (patches.length === 0) return "No diff was applied.";
    return patches.flatMap(({ diff }) => diff ? renderDiff(diff) : []).join("\n");
  });
}

/** Runs `undo` or `redo`. With `skip`, it passes over a turn and changes no file. */
export async function undo({ name, operands, workspace, output }: Invocation): Promise<number> {
  const stack = name === "redo" ? "redo" : "undo";
  const skips = operands.length > 0;
  if (skips && operands[0] !== "skip") throw new UsageError(`Usage: ibid ${stack} [skip]`);
  if (!workspace.writable) throw new UsageError(`Cannot ${stack}. Run Deno with --allow-write=.`);
  const undone = await (skips ? skipLastTurn : undoLastTurn)(workspace, stack);
  const { title = "", restored = [], deleted = [], kept = [] } = undone ?? {};
  output({ title, restored, deleted, kept }, () => {
    if (!undone) return `There is nothing to ${stack}.`;
    const turn = title ? `"${clip(title.replace(/\s+/g, " "), 70)}"` : "the last editing turn";
    if (skips) return `Skipped ${turn}, and changed no file. The next ${stack} passes over it.`;
    if (kept.length > 0) {
      return [
        `Cannot ${stack} ${turn}, so no file was changed:`,
        ...kept.map(({ path, reason }) => yellow(`${path} is in the way: ${reason}`)),
        `Fix that and ${stack} again, or run ibid ${stack} skip to leave this turn as it is.`,
      ].join("\n");
    }
    const rows = [
      ...restored.map((path) => `Restored ${path}`),
      ...deleted.map((path) => `Deleted ${path}`),
    ];
    if (rows.length === 0) return `The files of ${turn} were already as they should be.`;
    return [`${stack === "undo" ? "Undoing" : "Redoing"} ${turn}:`, ...rows].join("\n");
  });
  return kept.length > 0 ? 1 : 0;
}

export async function notes(invocation: Invocation): Promise<void> {
  const { store } = invocation.workspace;
  const [verb, ...words] = invocation.operands;
  const notes = listNotes(store);
  if (verb === undefined) {
    return invocation.output({ notes }, () => {
      return notes.map(({ id, note }) => `${cyan(id)}  ${note}`).join("\n") ||
        "There are no notes.";
    });
  }
  if (!["add", "remove"].includes(verb) || words.length === 0) {
    throw new UsageError("Usage: ibid notes, ibid notes add TEXT, or ibid notes remove ID");
  }
  if (!store.writable) {
    throw new UsageError("Cannot change notes. Run Deno with --allow-write=.ibid.");
  }
  const text = words.join(" ");
  if (verb === "add") {
    const added = await addNote(store, text);
    return invocation.output({ added }, () => `Saved note ${added.id}.`);
  }
  const ids = notes.map(({ id }) => id);
  if (!ids.includes(text)) {
    throw new UsageError(
      `There is no note ${text}. Nearest: ${nearest(text, ids).join(", ") || "none"}`,
    );
  }
  await removeNote(store, text);
  invocation.output({ removed: text }, () => `Removed note ${text}.`);
}
