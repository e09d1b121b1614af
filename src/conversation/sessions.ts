/** Finds and loads saved conversations. A repository can ship one, so every field is checked. */
import type { CodeIndex } from "../../rag.ts";
import type { Reference } from "../citations/references.ts";
import type { Message, ToolCall } from "../model/messages.ts";
import { attempt, messageOf, UsageError } from "../system/errors.ts";
import { readRecords } from "../system/journal.ts";
import type { Store } from "../system/store.ts";
import { nearest } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { Patch } from "../tools/diff.ts";
import { Conversation } from "./conversation.ts";
import { historyOf } from "./history.ts";
import { fileOf } from "./record.ts";
import type { TurnResult } from "./result.ts";
import { type PastTurn, refusalOf, type Summary, summaryOf, type Unfinished } from "./turn.ts";

/** Earlier releases quoted at least this much of a question that they put in a summary. */
const QUOTED_LENGTH = 50;

export interface SessionSummary {
  id: string;
  /** Its first question. */
  title: string;
  turns: number;
  updated: string;
}

/** Goes on with a saved conversation: the latest, if `wanted` is empty. */
export function resume(index: CodeIndex, wanted: string): Conversation {
  const { store } = index.workspace;
  const conversation = new Conversation(index, findSession(store, wanted));
  const records = readRecords(store, fileOf(conversation.id));
  for (const turn of turnsIn(records)) {
    conversation.turns.push(turn);
    // The lines come from a file, so they may be anything.
    for (const [path, pairs] of Object.entries(Object(turn.shown))) {
      for (const pair of Array.isArray(pairs) ? pairs : []) {
        const isWhole = Number.isInteger(pair?.[0]) && pair[1] !== "";
        if (isWhole) conversation.seen.addHash(path, pair[0], pair[1]);
      }
    }
  }
  conversation.summary = summaryIn(records);
  return conversation;
}

/** The turns in the order in which they began, each as its last record has it. */
function turnsIn(records: Record<string, unknown>[]): PastTurn[] {
  const turns = new Map<string, PastTurn>();
  // Earlier releases saved no IDs. There a turn's ID is its number, and it ends the last question of its text.
  const waiting = new Map<string, string[]>();
  for (const record of records) {
    const { type, question } = record;
    if (typeof question !== "string") continue;
    const ids = waiting.get(question) ?? [];
    const id = textsIn([record.id])[0] ?? (type === "turn" ? ids.pop() : undefined) ??
      `${turns.size + 1}`;
    if (type === "question" && id !== record.id) waiting.set(question, [...ids, id]);
    turns.set(id, turnFrom(record, id, question));
  }
  return [...turns.values()];
}

function turnFrom(record: Record<string, unknown>, id: string, question: string): PastTurn {
  const { type, revision, messages, shown, refusals, outputs, model } = record;
  const result = isTurnResult(record.result) ? withTodaysFields(record.result) : undefined;
  const unfinished = unfinishedFrom(record.unfinished);
  return {
    id,
    revision: Number(revision) >= 1 ? Number(revision) : type === "turn" ? 2 : 1,
    question,
    refusals: refusals ? textsIn(refusals) : refusalsAmong((result ?? unfinished)?.tool_calls),
    messages: isHistory(messages) ? messages.map(withTodaysNames) : historyOf(question, [], ""),
    shown: shown as PastTurn["shown"],
    result,
    unfinished,
    outputs: textsIn(outputs),
    model: isListOf([model], "name", "server") ? model as PastTurn["model"] : undefined,
  };
}

/** Earlier releases saved a refusal only as the error of its call. */
function refusalsAmong(calls: TurnResult["tool_calls"] = []): string[] {
  return calls.filter(({ skipped }) => skipped === "declined").map((call) => {
    const { path, command } = Object(call.arguments);
    const reason = `${call.error}`.match(/ Reason: (.*)/s)?.[1];
    return refusalOf(`${call.name} ${path ?? command ?? ""}`, reason);
  });
}

function summaryIn(records: Record<string, unknown>[]): Summary | undefined {
  const at = records.findLastIndex(({ type }) => type === "summary");
  const { covers, turns, text } = records[at] ?? {};
  if (typeof text !== "string") return undefined;
  if (covers) return { covers: Object(covers), text };
  // Earlier releases saved a count, which may include another process's turn. Keep only the turns that the summary quotes.
  const counted = turnsIn(records.slice(0, at)).slice(0, Number(turns));
  const isQuoted = ({ question }: PastTurn): boolean =>
    text.includes(`- ${question.trim().slice(0, QUOTED_LENGTH)}`);
  return summaryOf(counted.filter(isQuoted), text);
}

/** The most recently used first. */
export function listSessions(store: Store): SessionSummary[] {
  return idsIn(store).flatMap((id) => {
    let turns: PastTurn[] = [];
    try {
      turns = turnsIn(readRecords(store, fileOf(id)));
    } catch (error) {
      warn(`The conversation ${id} is not listed: ${messageOf(error)}`);
    }
    if (turns.length === 0) return [];
    const updated = store.stat(fileOf(id))!.mtime!.toISOString();
    return { id, title: turns[0].question, turns: turns.length, updated };
  }).sort((a, b) => b.updated.localeCompare(a.updated));
}

/** The session whose ID is or begins with `wanted`. With none wanted, the latest. */
function findSession(store: Store, wanted: string): string {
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
  const lists = {
    warnings: textsIn(warnings),
    patches: patches.map(withoutMaskedDiff),
    tool_calls,
  };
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
    patches: (result.patches ?? []).map(withoutMaskedDiff),
    unplaced: textsIn(result.unplaced),
    warnings: textsIn(result.warnings),
    is_complete: result.is_complete ?? true,
  };
}

/** Release 2.0 saved a diff with masks for its credentials, and applying that would write the masks. */
function withoutMaskedDiff({ is_masked, ...patch }: Patch & { is_masked?: boolean }): Patch {
  return is_masked ? { ...patch, diff: "", has_credential: true } : patch;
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
