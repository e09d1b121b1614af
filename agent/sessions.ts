/** Conversations in `.ibid/sessions/ID.jsonl`: a record when a question is asked, and one when it ends. */
import { attempt, messageOf, UsageError, warn } from "../workspace/errors.ts";
import { appendRecord, readRecords, type Store } from "../workspace/store.ts";
import { nearest } from "../workspace/text.ts";
import { historyOf } from "./context.ts";
import type { Message, Reference, ToolCall, TurnResult } from "./events.ts";
import type { SavedLines } from "./seen.ts";

export interface SavedTurn {
  question: string;
  /** What later questions are told of this one. */
  messages: Message[];
  /** The lines that the model was first shown in it. */
  shown?: SavedLines;
  /** Absent if the turn failed or was interrupted. */
  result?: TurnResult;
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

export interface SessionSummary {
  id: string;
  /** Its first question. */
  title: string;
  turns: number;
  updated: string;
}

export function newSessionId(): string {
  const day = new Date().toISOString().slice(0, 10).replaceAll("-", "");
  return `${day}-${crypto.randomUUID().slice(0, 8)}`;
}

/** A turn is saved twice, so that a crash does not lose its question. */
export function saveTurn(
  store: Store,
  id: string,
  turn: Pick<SavedTurn, "question"> | SavedTurn,
): void {
  appendRecord(store, fileOf(id), { type: "messages" in turn ? "turn" : "question", ...turn });
}

export function loadTurns(store: Store, id: string): SavedTurn[] {
  const records = readRecords(store, fileOf(id));
  // Two processes may add to one conversation at once, so a turn need not follow its question.
  const finished = records.filter(({ type }) => type === "turn").map(({ question }) => question);
  const unmatched = Map.groupBy(finished, (question) => question);
  return records.flatMap(({ type, question, messages, shown, result, unfinished, outputs }) => {
    if (typeof question !== "string") return [];
    if (type === "question" && unmatched.get(question)?.pop() !== undefined) return [];
    return {
      question,
      messages: isHistory(messages) ? messages.map(withTodaysNames) : historyOf(question, [], ""),
      shown: shown as SavedLines | undefined,
      result: isTurnResult(result) ? withTodaysFields(result) : undefined,
      unfinished: unfinishedFrom(unfinished),
      outputs: textsIn(outputs),
    };
  });
}

/** The most recently used first. */
export function listSessions(store: Store): SessionSummary[] {
  return idsIn(store).flatMap((id) => {
    let turns: SavedTurn[] = [];
    try {
      turns = loadTurns(store, id);
    } catch (error) {
      warn(`The conversation ${id} is not listed: ${messageOf(error)}`);
    }
    if (turns.length === 0) return [];
    const updated = store.stat(fileOf(id))!.mtime!.toISOString();
    return { id, title: turns[0].question, turns: turns.length, updated };
  }).sort((a, b) => b.updated.localeCompare(a.updated));
}

/** The session whose ID is or begins with `wanted`. With none wanted, the latest. */
export function findSession(store: Store, wanted: string): string {
  const changed = (id: string): number => Number(store.stat(fileOf(id))?.mtime ?? 0);
  const ids = wanted
    ? idsIn(store)
    : idsIn(store).sort((a, b) => changed(b) - changed(a)).slice(0, 1);
  const matches = ids.filter((id) => id.startsWith(wanted.toLowerCase()));
  if (matches.length === 1) return matches[0];
  const choices = nearest(wanted, matches.length > 0 ? matches : ids).join(", ");
  const advice = choices ? `Nearest: ${choices}` : "They are saved under --allow-write=.ibid.";
  const cause = matches.length > 0 ? "Several sessions begin with" : "There is no saved session";
  throw new UsageError(`${`${cause} ${wanted}`.trim()}. ${advice}`);
}

function fileOf(id: string): string {
  return `sessions/${id}.jsonl`;
}

function idsIn(store: Store): string[] {
  return store.list("sessions").flatMap((name) => name.match(/^([\w-]+)\.jsonl$/)?.[1] ?? []);
}

/** A repository can ship a session, which must not speak as the system or crash a request. */
function isHistory(messages: unknown): messages is Message[] {
  const isCall = (call: object): boolean =>
    ["id", "name", "arguments"].every((field) => typeof Object(call)[field] === "string");
  const isMessage = ({ role, content, pinned, images, calls = [] }: Message): boolean =>
    ["user", "assistant", "tool"].includes(role) && typeof content === "string" && !pinned &&
    !images &&
    calls.every(isCall);
  return attempt(() =>
    (messages as Message[]).length > 1 && (messages as Message[]).every(isMessage)
  ) ?? false;
}

function isListOf(list: unknown, ...fields: string[]): boolean {
  return Array.isArray(list) &&
    list.every((one) => fields.every((field) => typeof one?.[field] === "string"));
}

function textsIn(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((one) => typeof one === "string") : [];
}

function unfinishedFrom(saved: unknown): Unfinished | undefined {
  const { error, is_stopped, partial_answer, warnings, patches, tool_calls } = Object(saved);
  const isWhole = typeof error === "string" && typeof partial_answer === "string" &&
    isListOf(patches, "path", "diff") && isListOf(tool_calls, "name");
  if (!isWhole) return undefined;
  const lists = { warnings: textsIn(warnings), patches, tool_calls };
  return { error, is_stopped: is_stopped === true, partial_answer, ...lists };
}

function isTurnResult(result: unknown): result is TurnResult {
  const { answer, references, patches = [], tool_calls = [] } = Object(result);
  return typeof answer === "string" && isListOf(references, "path", "status") &&
    isListOf(patches, "path", "diff") && isListOf(tool_calls, "name") &&
    references.every(({ status }: Reference) => ["verified", "unread", "missing"].includes(status));
}

/** Release 1.0 checked no claims, and saved no warnings. */
function withTodaysFields(result: TurnResult): TurnResult {
  const unchecked = { support: "unchecked", lacking: [], found: [], quotes: [], origin: "model" };
  const references = result.references.map((one) => Object.assign({ ...unchecked }, one));
  return {
    ...result,
    references,
    warnings: textsIn(result.warnings),
    is_complete: result.is_complete ?? true,
  };
}

/** Release 1.0 saved `providerData` as `carried`. */
function withTodaysNames<Item extends Message | ToolCall>(saved: Item): Item {
  const { carried, ...item } = saved as Item & { carried?: object; calls?: ToolCall[] };
  return {
    providerData: carried,
    ...item,
    calls: item.calls?.map(withTodaysNames),
  } as unknown as Item;
}
