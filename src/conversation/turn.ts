/** One question of a conversation: what it is asked with, and what is kept of it. */
import type { CodeIndex } from "../../rag.ts";
import type { AgentOptions } from "../agent/run.ts";
import type { LineHash, Seen } from "../citations/seen.ts";
import type { Message, Model } from "../model/messages.ts";
import { UsageError } from "../system/errors.ts";
import type { Excerpts } from "../system/excerpts.ts";
import type { Masking } from "../system/masking.ts";
import { clip } from "../system/text.ts";
import type { Access } from "../tools/access.ts";
import type { Approver } from "../tools/approval.ts";
import type { Check } from "../tools/commands.ts";
import type { Guides } from "../tools/guides.ts";
import type { TurnResult } from "./result.ts";
import type { PartedChange } from "./review.ts";

const MAX_ACTION_LENGTH = 300;

export interface TurnOptions {
  /** With no model, the answer is the best search hits. */
  model?: Model;
  signal?: AbortSignal;
  /** Asks the user. If it is given, the model gets the writing tools that Deno's permissions allow. */
  approve?: Approver;
  /** Whether the turn was asked to edit, so that a set check runs even if nothing changed. */
  mustEdit?: boolean;
  /** Whether the user is there to approve a command that the `commands` setting does not list. */
  mayProposeCommands?: boolean;
  steering?: AgentOptions["steering"];
  /** Is given the output of a command or a check as it comes. */
  onOutput?: (text: string) => void;
  /** The commands that the user ran since the last question. */
  commands?: Check[];
  /** What `@-` in the question stands for. */
  input?: string;
  /** A skill's prompt, and its subject's code, which takes the place of the search hits. */
  skill?: { prompt: string; evidence: Excerpts; paths?: string[] };
  /** These three run the loop several times: for each step of a plan, part of a question, or part of a diff. */
  plan?: boolean;
  workers?: number;
  review?: PartedChange;
}

/** A turn that is running. */
export interface Turn extends TurnOptions {
  /** It is random, because another process may be adding turns to the same conversation. */
  id: string;
  question: string;
  /** The ID of its conversation. */
  session: string;
  index: CodeIndex;
  /** The turns before it. */
  earlier: PastTurn[];
  summary?: Summary;
  guides: Guides;
  /** What the user added while it ran. */
  added: string[];
  /** The lines that the model has been shown in the whole conversation. */
  seen: Seen;
  masking: Masking;
  access: Access;
  /** Its messages so far. */
  transcript: Message[];
  /** The sum of its events so far. */
  result: TurnResult;
}

/** A turn as it was last saved. */
export interface PastTurn {
  id: string;
  /** It goes up each time that the turn is saved. */
  revision: number;
  question: string;
  /** What the user declined in it, and why. */
  refusals: string[];
  /** What later questions are told of this one. */
  messages: Message[];
  /** Absent if it had no answer. */
  result?: TurnResult;
  /** The lines that the model first saw in this turn: for each path, pairs of a line number and a hash. */
  shown?: Record<string, [number, LineHash][]>;
  unfinished?: Unfinished;
  /** The model that the user chose for it, and its server. */
  model?: Model["choice"];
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

/** What the undo data calls a turn of a conversation. */
export function turnIdOf(session: string, id: string): string {
  return `${session}/${id}`;
}

/** Describes a refusal, with the reason first so that it is cut last. The action may be a model's text, so it is quoted. */
export function refusalOf(action: string, reason?: string): string {
  const why = reason?.trim() ? ` (reason: ${reason.trim()})` : "";
  return `Declined${why}: ${JSON.stringify(clip(action, MAX_ACTION_LENGTH))}`;
}

export function checkQuestion(question: string, limit: number): void {
  if (!question.trim()) {
    throw new UsageError('The question is empty. Try: ibid ask "where is main?"');
  }
  if (limit === 0 || question.length <= limit) return;
  const advice = "Shorten it, or raise input_limit.";
  throw new UsageError(`The question is over the limit of ${limit} characters. ${advice}`);
}

/** The text that replaces some turns in later requests. The turns themselves stay saved. */
export interface Summary {
  /** The revision of each of those turns, by its ID. */
  covers: Record<string, number>;
  text: string;
}

export function summaryOf(turns: PastTurn[], text: string): Summary {
  return { covers: Object.fromEntries(turns.map(({ id, revision }) => [id, revision])), text };
}

/** Returns the turns that a summary does not cover, including any that another process has since added to. */
export function turnsOutside(summary: Summary | undefined, turns: PastTurn[]): PastTurn[] {
  return turns.filter(({ id, revision }) => revision > (summary?.covers[id] ?? 0));
}
