/** A repository that the server has opened, with its conversations. */
import { Conversation } from "../../agent/conversation.ts";
import { listSessions, type SessionSummary } from "../../agent/sessions.ts";
import type { App } from "../../extra.ts";
import type { CodeIndex } from "../../rag/index.ts";
import { attempt } from "../../workspace/errors.ts";
import { HttpError } from "./guard.ts";

const MAX_IN_MEMORY = 500;

export class Project {
  /** The least recently used first. Where nothing can be saved, this is all there is. */
  readonly #open = new Map<string, { conversation: Conversation; updated: string }>();
  readonly #answering = new Set<Conversation>();

  constructor(readonly app: App, readonly index: CodeIndex) {}

  find(id: string): Conversation {
    const open = this.#open.get(id)?.conversation;
    if (open && this.#answering.has(open)) return open;
    // A terminal may have gone on with it.
    const saved = attempt(() => Conversation.resume(this.app, this.index, id));
    const conversation = saved && saved.turns.length > (open?.turns.length ?? 0) ? saved : open;
    if (conversation?.id === id) return conversation;
    throw new HttpError(
      404,
      "There is no such conversation in this project. GET /api/sessions lists them.",
    );
  }

  /** Takes a conversation for one turn, until `release`. With no ID, a new one. */
  claim(id?: string): Conversation {
    const conversation = id ? this.find(id) : new Conversation(this.app, this.index);
    if (this.#answering.has(conversation)) {
      throw new HttpError(409, "This conversation is still answering.");
    }
    this.#answering.add(conversation);
    this.#open.delete(conversation.id);
    this.#open.set(conversation.id, { conversation, updated: new Date().toISOString() });
    if (this.#open.size > MAX_IN_MEMORY) this.#open.delete(this.#open.keys().next().value!);
    return conversation;
  }

  release(conversation: Conversation): void {
    this.#answering.delete(conversation);
  }

  sessions(): SessionSummary[] {
    const open = [...this.#open.values()].flatMap(({ conversation: { id, turns }, updated }) => {
      return turns.length > 0 ? { id, title: turns[0].question, turns: turns.length, updated } : [];
    });
    const byId = new Map(
      [...open, ...listSessions(this.index.workspace.store)].map((one) => [one.id, one]),
    );
    return [...byId.values()].sort((a, b) => b.updated.localeCompare(a.updated));
  }
}
