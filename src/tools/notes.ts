/** Notes that outlast a conversation, in `.ibid/memory.jsonl`. */
import notesPrompt from "../../prompts/notes.md" with { type: "text" };
import { parseQuery } from "../rag/query.ts";
import { termsIn } from "../rag/terms.ts";
import { attempt, messageOf, UsageError } from "../system/errors.ts";
import { appendRecord, readRecords } from "../system/journal.ts";
import type { Store } from "../system/store.ts";
import { fill, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { type Approver, requireApproval } from "./approval.ts";
import type { Tool } from "./tool.ts";

const NOTES_RECALLED = 5;
const FILE = "memory.jsonl";
const MAX_NOTE_LENGTH = 1000;

export interface Note {
  id: string;
  note: string;
}

/** The notes that share the most words with the question. */
export function recallNotes(store: Store, question: string): string[] {
  let saved: Note[] = [];
  try {
    saved = listNotes(store);
  } catch (error) {
    warn(`Going on without notes. ${messageOf(error)}`);
  }
  const { terms } = parseQuery(question);
  const scored = saved.map(({ note }) => {
    const score = [...new Set(termsIn(note))].reduce(
      (sum, term) => sum + (terms.get(term) ?? 0),
      0,
    );
    return { note, score };
  }).filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  const rows = scored.slice(0, NOTES_RECALLED).map(({ note }) => `- ${note}`).join("\n");
  return rows ? [fill(notesPrompt, { notes: rows })] : [];
}

export function remember(approve: Approver): Tool<{ note: string }> {
  return {
    name: "remember",
    description: "Save one short fact about this project for later conversations.",
    parameters: { note: { type: "string" } },
    async run({ note }, { index }): Promise<string> {
      await requireApproval(approve, { kind: "note", action: `Remember "${tidied(note)}"` });
      await addNote(index.workspace.store, note);
      return "Saved.";
    },
  };
}

export async function addNote(store: Store, text: string): Promise<Note> {
  const note = { id: crypto.randomUUID().slice(0, 6), note: tidied(text) };
  using _lock = await store.lock();
  appendRecord(store, FILE, note);
  return note;
}

/** The file is written anew, so that the note's text leaves the disk. */
export async function removeNote(store: Store, id: string): Promise<void> {
  using _lock = await store.lock();
  const kept = new Set(listNotes(store).map((note) => note.id).filter((one) => one !== id));
  // A damaged line stays, since it may hold a note.
  const lines = splitLines(store.readText(FILE) ?? "").filter((line) => {
    const record = attempt(() => JSON.parse(line));
    return !record || kept.has(`${record.id}`);
  });
  store.write(FILE, lines.map((line) => `${line}\n`).join(""));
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
