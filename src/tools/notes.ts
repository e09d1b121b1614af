/** Notes that outlast a conversation, in `.ibid/memory.jsonl`. Removing one adds a record too. */
import type { Extra, Invocation } from "../../extra.ts";
import notesPrompt from "../../prompts/notes.md" with { type: "text" };
import { cyan } from "../cli/terminal.ts";
import type { Turn } from "../conversation/conversation.ts";
import { parseQuery } from "../rag/query.ts";
import { termsIn } from "../rag/terms.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import type { Evidence } from "../system/excerpts.ts";
import { appendRecord, readRecords } from "../system/journal.ts";
import type { Store } from "../system/store.ts";
import { fill, nearest } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { type Approver, requireApproval, type Tool } from "./tool.ts";

const NOTES_RECALLED = 5;
const FILE = "memory.jsonl";
const MAX_NOTE_LENGTH = 1000;

export interface Note {
  id: string;
  note: string;
}

export const notes: Extra = {
  commands: {
    notes: {
      usage: "[add|remove] [TEXT...]",
      summary: "the notes that are recalled for questions",
      group: "Manage",
      inChat: true,
      run: manageNotes,
    },
  },
  tools: ({ approve, index }) =>
    approve && index.workspace.store.writable ? [remember(approve)] : [],
  material: (turn) => Promise.resolve(turn.model && recall(turn)),
};

/** The notes that share the most words with the question. */
function recall({ question, index }: Turn): Evidence | undefined {
  let saved: Note[] = [];
  try {
    saved = listNotes(index.workspace.store);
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
  return rows ? { excerpts: [], notes: [fill(notesPrompt, { notes: rows })] } : undefined;
}

function manageNotes(invocation: Invocation): void {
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

function remember(approve: Approver): Tool<{ note: string }> {
  return {
    name: "remember",
    description: "Save one short fact about this project for later conversations.",
    parameters: { note: { type: "string" } },
    async run({ note }, { index }): Promise<string> {
      await requireApproval(approve, { kind: "note", action: `Remember "${tidied(note)}"` });
      addNote(index.workspace.store, note);
      return "Saved.";
    },
  };
}

function addNote(store: Store, text: string): Note {
  const note = { id: crypto.randomUUID().slice(0, 6), note: tidied(text) };
  appendRecord(store, FILE, note);
  return note;
}

function removeNote(store: Store, id: string): void {
  appendRecord(store, FILE, { id, removed: true });
}

function listNotes(store: Store): Note[] {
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
