/** Notes that outlast a conversation, in `.ibid/memory.jsonl`. Removing one adds a record too. */
import { UsageError } from "../workspace/errors.ts";
import { appendRecord, readRecords } from "../workspace/journal.ts";
import type { Store } from "../workspace/store.ts";
import { type Approver, obtain } from "./approval.ts";
import type { Tool } from "./tool.ts";

const FILE = "memory.jsonl";
const MAX_NOTE_LENGTH = 1000;

export interface Note {
  id: string;
  note: string;
}

export function remember(approve: Approver): Tool<{ note: string }> {
  return {
    name: "remember",
    description: "Save one short fact about this project for later conversations.",
    parameters: { note: { type: "string" } },
    async run({ note }, { index }): Promise<string> {
      await obtain(approve, { kind: "note", action: `Remember "${tidied(note)}"` });
      addNote(index.workspace.store, note);
      return "Saved.";
    },
  };
}

export function addNote(store: Store, text: string): Note {
  const note = { id: crypto.randomUUID().slice(0, 6), note: tidied(text) };
  appendRecord(store, FILE, note);
  return note;
}

export function removeNote(store: Store, id: string): void {
  appendRecord(store, FILE, { id, removed: true });
}

export function listNotes(store: Store): Note[] {
  const notes = new Map<string, string>();
  for (const { id, note, removed } of readRecords(store, FILE)) {
    if (removed) notes.delete(`${id}`);
    else if (typeof note === "string") notes.set(`${id}`, note.slice(0, MAX_NOTE_LENGTH));
  }
  return [...notes].map(([id, note]) => ({ id, note }));
}

function tidied(text: string): string {
  const note = text.replace(/\s+/g, " ").trim();
  if (note && note.length <= MAX_NOTE_LENGTH) return note;
  throw new UsageError(`A note has from 1 to ${MAX_NOTE_LENGTH} characters.`);
}
