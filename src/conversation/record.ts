/** Saves each turn in `.ibid/sessions/ID.jsonl`: a record when it starts, and one when it ends. */
import type { Events } from "../agent/events.ts";
import type { Form, Seen } from "../citations/seen.ts";
import { Interrupted, messageOf } from "../system/errors.ts";
import { appendRecord } from "../system/journal.ts";
import { clip } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { type PastTurn, type Turn, withoutKey } from "./conversation.ts";
import type { TurnResult } from "./result.ts";

/** How many characters are saved of each tool's output, and of an answer that was not finished. */
const SAVED = { output: 4000, draft: 100_000 };
const STOPPED = "Stopped.";

export interface SavedTurn extends PastTurn {
  /** The lines that the model was first shown in it: for each path, pairs of a number and a form. */
  shown?: Record<string, [number, Form][]>;
  unfinished?: Unfinished;
  /** The start of what each of its tool calls gave. */
  outputs?: string[];
}

/** What is left of a turn that failed or was stopped. */
export interface Unfinished extends Pick<TurnResult, "warnings" | "patches" | "tool_calls"> {
  error: string;
  is_stopped: boolean;
  /** What the model had written. Its citations are not checked. */
  partial_answer: string;
}

export function fileOf(id: string): string {
  return `sessions/${id}.jsonl`;
}

/** Passes a turn's events on. Its question is saved first, so that a crash does not lose it. */
export async function* record(events: Events<void>, turn: Turn): Events<void> {
  const { question, model, signal, result, conversation: { id, seen } } = turn;
  if (save({ type: "question", question }, turn)) result.session = id;
  const shownBefore = seen.additions.length;
  const outputs: string[] = [];
  let draft = "";
  let isWriting = false;
  // A caller that stops reading ends the turn with no error.
  let cause: string | undefined = STOPPED;
  try {
    for await (const event of events) {
      if (event.type === "tool_end") {
        outputs.push(startOf(withoutKey(event.text, model), SAVED.output));
      }
      if (event.type === "answer_delta") draft = (isWriting ? draft : "") + event.text;
      isWriting = event.type === "answer_delta";
      yield event;
    }
    cause = undefined;
  } catch (error) {
    if (!signal?.aborted && !(error instanceof Interrupted)) cause = messageOf(error);
    throw error;
  } finally {
    const ended: SavedTurn = turn.past;
    ended.outputs = outputs;
    ended.shown = byPath(seen.additions.slice(shownBefore));
    if (cause !== undefined) ended.unfinished = unfinished(turn, cause, draft);
    save({ type: "turn", ...ended }, turn);
  }
}

function unfinished({ model, result }: Turn, error: string, draft: string): Unfinished {
  const { warnings, patches, tool_calls } = result;
  const partial_answer = startOf(withoutKey(draft, model), SAVED.draft);
  const is_stopped = error === STOPPED;
  return withoutKey({ error, is_stopped, partial_answer, warnings, patches, tool_calls }, model);
}

function byPath(additions: Seen["additions"]): SavedTurn["shown"] {
  const files = [...Map.groupBy(additions, ({ path }) => path)];
  return Object.fromEntries(
    files.map(([path, ofFile]) => [path, ofFile.map(({ line, form }) => [line, form])]),
  );
}

/** Whether it was saved. A full disk must not cost the user the answer. */
function save(
  record: object,
  { index: { workspace: { store } }, conversation, model }: Turn,
): boolean {
  if (!store.writable) return false;
  try {
    appendRecord(store, fileOf(conversation.id), withoutKey(record, model));
    return true;
  } catch (error) {
    warn(`The conversation was not saved: ${messageOf(error)}`);
    return false;
  }
}

function startOf(text: string, length: number): string {
  return text.length > length ? `${clip(text, length)}\n[The rest was not saved.]` : text;
}
