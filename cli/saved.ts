/** The commands that show the user's data in `.ibid`: conversations and notes. */
import { listSessions } from "../agent/sessions.ts";
import { addNote, listNotes, removeNote } from "../tools/notes.ts";
import { UsageError } from "../workspace/errors.ts";
import { nearest } from "../workspace/nearest.ts";
import { clip, count } from "../workspace/text.ts";
import type { Invocation } from "./invocation.ts";
import { cyan, dim } from "./terminal.ts";

export function sessions(invocation: Invocation): void {
  invocation.expect();
  const sessions = listSessions(invocation.workspace.store);
  invocation.output({ sessions }, () => {
    const rows = sessions.map(({ id, title, turns }) => {
      const line = clip(title.replace(/\s+/g, " "), 60);
      return `${cyan(id)}  ${dim(count(turns, "turn").padEnd(8))}  ${line}`;
    });
    return rows.join("\n") || "No conversations are saved. They are, under --allow-write=.ibid.";
  });
}

export function notes(invocation: Invocation): void {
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
    const added = addNote(store, text);
    return invocation.output({ added }, () => `Saved note ${added.id}.`);
  }
  const ids = notes.map(({ id }) => id);
  if (!ids.includes(text)) {
    throw new UsageError(
      `There is no note ${text}. Nearest: ${nearest(text, ids).join(", ") || "none"}`,
    );
  }
  removeNote(store, text);
  invocation.output({ removed: text }, () => `Removed note ${text}.`);
}
