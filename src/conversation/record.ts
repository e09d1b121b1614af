/** Saves a turn in `.ibid/sessions/ID.jsonl`: when it starts, whenever the user says more, and when it ends. */
import type { AgentEvent } from "../agent/events.ts";
import type { Seen } from "../citations/seen.ts";
import type { Message, Model } from "../model/messages.ts";
import { Interrupted, messageOf } from "../system/errors.ts";
import { citationOf } from "../system/excerpts.ts";
import { appendRecord } from "../system/journal.ts";
import { maskedResult } from "../system/masking.ts";
import { clip } from "../system/text.ts";
import type { ApprovalRequest, Decision } from "../tools/approval.ts";
import { historyOf } from "./history.ts";
import { type PastTurn, refusalOf, type Turn, type Unfinished } from "./turn.ts";

/** How many characters are saved of each tool's output, and of an answer that was not finished. */
const SAVED = { output: 4000, draft: 100_000 };

export function fileOf(id: string): string {
  return `sessions/${id}.jsonl`;
}

export class TurnRecord {
  /** Why it could not be saved. A full disk must not cost the user the answer. */
  error?: string;
  readonly #shownBefore: number;
  readonly #outputs: string[] = [];
  readonly #refusals: string[] = [];
  #revision = 0;
  #draft = "";
  #isWriting = false;

  /** The question is saved at once, so that a crash does not lose it. */
  constructor(readonly turn: Turn) {
    this.#shownBefore = turn.seen.additions.length;
    this.#save({ type: "question", ...this.#nextRevision() });
  }

  /** Saves a line that the user typed while the turn ran. */
  addLine(line: string): void {
    this.turn.added.push(line);
    this.#save({ type: "question", ...this.#nextRevision() });
  }

  /** Saves the user's answer at a prompt, if it is a refusal. */
  addDecision({ kind, action, details }: ApprovalRequest, decision: Decision): void {
    if (decision.approved || decision.byPart) return;
    const declined = kind === "plan" ? `${action}: ${details}` : action;
    this.#refusals.push(refusalOf(declined, decision.reason));
    this.#save({ type: "question", ...this.#nextRevision() });
  }

  add(event: AgentEvent): void {
    if (event.type === "tool_end") this.#outputs.push(this.#startOf(event.text, SAVED.output));
    if (event.type === "answer_delta") {
      this.#draft = (this.#isWriting ? this.#draft : "") + event.text;
    }
    this.#isWriting = event.type === "answer_delta";
  }

  /** Saves the turn, and returns what the conversation keeps. `failure` is what ended it early. */
  end(failure?: unknown): PastTurn {
    const { model, earlier, transcript, seen, result } = this.turn;
    const said = model ? result.answer : result.references.map(citationOf).join(", ");
    const old = new Set(earlier.flatMap(({ messages }) => messages));
    const past: PastTurn = {
      ...this.#nextRevision(transcript.filter((message) => !old.has(message)), said),
      result: result.answer ? result : undefined,
      model: model?.choice,
      outputs: this.#outputs,
      shown: byPath(seen.additions.slice(this.#shownBefore)),
      unfinished: failure === undefined ? undefined : this.#unfinished(failure),
    };
    this.#save({ type: "turn", ...past });
    return past;
  }

  /** Each record has all that the user has said in the turn, so the last one is enough. */
  #nextRevision(transcript: Message[] = [], answer = ""): PastTurn {
    const { id, question, added } = this.turn;
    const messages = historyOf([question, ...added].join("\n\n"), transcript, answer);
    return { id, revision: ++this.#revision, question, refusals: this.#refusals, messages };
  }

  #unfinished(failure: unknown): Unfinished {
    const { model, signal, result: { warnings, patches, tool_calls } } = this.turn;
    const is_stopped = signal?.aborted || failure instanceof Interrupted;
    const error = is_stopped ? "Stopped." : messageOf(failure);
    const partial_answer = this.#startOf(this.#draft, SAVED.draft);
    return withoutKey({ error, is_stopped, partial_answer, warnings, patches, tool_calls }, model);
  }

  #save(record: object): void {
    this.error = save(this.turn, this.turn.session, record) ?? this.error;
  }

  /** The key is hidden first, since a cut could leave half of it. */
  #startOf(whole: string, length: number): string {
    const text = withoutKey(whole, this.turn.model);
    return text.length > length ? `${clip(text, length)}\n[The rest was not saved.]` : text;
  }
}

/** Adds a record to a conversation's file. It returns why it could not, if so. */
export function save(
  { index, model }: Pick<Turn, "index" | "model">,
  id: string,
  record: object,
): string | undefined {
  const { store, settings } = index.workspace;
  if (!store.writable) return;
  try {
    appendRecord(
      store,
      fileOf(id),
      withoutKey(settings.mask_secrets ? withoutCredentials(record) : record, model),
    );
  } catch (error) {
    return `The conversation was not saved: ${messageOf(error)}`;
  }
}

function byPath(additions: Seen["additions"]): PastTurn["shown"] {
  const files = [...Map.groupBy(additions, ({ path }) => path)];
  return Object.fromEntries(
    files.map(([path, ofFile]) => [path, ofFile.map(({ line, form }) => [line, form])]),
  );
}

/** A copy with the key hidden in every text. A patch must still apply, so it stays as it is. */
export function withoutKey<Data>(data: Data, model?: Model): Data {
  if (!model?.hideKey) return data;
  return JSON.parse(JSON.stringify(data), (field, value) => {
    return typeof value === "string" && field !== "diff" ? model.hideKey?.(value) : value;
  });
}

/** Masks the credentials, except in what the user wrote. A diff with one is emptied, since applying it would write the mask. */
function withoutCredentials(record: object): object {
  return JSON.parse(JSON.stringify(record), function (field, value) {
    const isUsers = field === "question" || (field === "content" && this.role === "user");
    if (typeof value !== "string" || isUsers) return value;
    if (field === "diff") return this.has_credential ? "" : value;
    return maskedResult(value);
  });
}
