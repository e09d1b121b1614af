/** A repository that the server has opened, with its conversations. */
import { CodeIndex } from "../../rag.ts";
import { Conversation } from "../conversation/conversation.ts";
import { listSessions, resume, type SessionSummary } from "../conversation/sessions.ts";
import type { Settings } from "../settings/shape.ts";
import { UsageError } from "../system/errors.ts";
import { onWarning } from "../system/warnings.ts";
import { Workspace } from "../workspace/workspace.ts";
import { HttpError } from "./guard.ts";

const MAX_IN_MEMORY = 500;

interface Running {
  stop: AbortController;
  ended: PromiseWithResolvers<void>;
}

export class Project {
  /** The conversations in memory, least recently used first. Without write permission, they exist only here. */
  readonly #open = new Map<string, { conversation: Conversation; updated: string }>();
  readonly #answering = new Map<Conversation, Running>();

  /** `warnings` are the warnings about the project's settings. */
  constructor(
    readonly index: CodeIndex,
    readonly warnings: string[],
    readonly settingsFor: (folder: string) => Settings,
  ) {}

  /** Opens a subfolder as a project of its own. */
  inner(folder: string): Project {
    const outer = this.index.workspace;
    const warnings = new Set(this.warnings);
    const root = `${outer.root}/${folder}`;
    const settings = onWarning(
      (message) => warnings.add(message),
      () => this.settingsFor(root),
    );
    const index = new CodeIndex(new Workspace(root, settings, outer));
    return new Project(index, [...warnings], this.settingsFor);
  }

  find(id: string): Conversation {
    const open = this.#open.get(id)?.conversation;
    if (open && this.#answering.has(open)) return open;
    // Read the saved conversation again, because a terminal may have added turns to it.
    let saved: Conversation | undefined;
    try {
      saved = resume(this.index, id);
    } catch (error) {
      // A `UsageError` only says that no saved conversation has this ID.
      if (!(error instanceof UsageError)) throw error;
    }
    const conversation = saved && saved.turns.length > (open?.turns.length ?? 0) ? saved : open;
    if (conversation?.id === id) return conversation;
    throw new HttpError(404, "There is no such conversation in this project.");
  }

  /** Reserves a conversation for one turn, until `release`. With no ID, it starts a new conversation. */
  claim(id: string | undefined, stop: AbortController): Conversation {
    const conversation = id ? this.find(id) : new Conversation(this.index);
    if (this.#answering.has(conversation)) {
      throw new HttpError(409, "This conversation is still answering.");
    }
    this.#answering.set(conversation, { stop, ended: Promise.withResolvers() });
    this.#open.delete(conversation.id);
    this.#open.set(conversation.id, { conversation, updated: new Date().toISOString() });
    if (this.#open.size > MAX_IN_MEMORY) this.#open.delete(this.#open.keys().next().value!);
    return conversation;
  }

  release(conversation: Conversation): void {
    this.#answering.get(conversation)?.ended.resolve();
    this.#answering.delete(conversation);
  }

  /** Ends the turn that is running, if one is, and waits until it is saved. */
  async stop(id: string): Promise<void> {
    const running = this.#answering.get(this.find(id));
    running?.stop.abort();
    await running?.ended.promise;
  }

  sessions(): SessionSummary[] {
    // Two conversations can have the same timestamp. The sort then keeps this order.
    const latestFirst = [...this.#open.values()].reverse();
    const open = latestFirst.flatMap(({ conversation: { id, turns }, updated }) => {
      return turns.length > 0 ? { id, title: turns[0].question, turns: turns.length, updated } : [];
    });
    const byId = new Map(
      [...open, ...listSessions(this.index.workspace.store)].map((one) => [one.id, one]),
    );
    return [...byId.values()].sort((a, b) => b.updated.localeCompare(a.updated));
  }
}
