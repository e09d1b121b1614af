/** One question of a conversation: what it is asked with, and what is kept of it. */
import type { AgentOptions } from "../agent/run.ts";
import type { Form, Seen } from "../citations/seen.ts";
import type { Message, Model } from "../model/messages.ts";
import type { CodeIndex } from "../rag/code_index.ts";
import { UsageError } from "../system/errors.ts";
import type { Evidence } from "../system/excerpts.ts";
import type { Masking } from "../system/masking.ts";
import type { Access } from "../tools/access.ts";
import type { Approver } from "../tools/approval.ts";
import type { Guides } from "../tools/guides.ts";
import type { TurnResult } from "./result.ts";
import type { PartedChange } from "./review.ts";

export interface TurnOptions {
  /** With none, the answer is the best evidence. */
  model?: Model;
  signal?: AbortSignal;
  /** With it, the model is also offered the writing tools that Deno's permissions allow. */
  approve?: Approver;
  /** Whether the turn was asked to edit, so that a set check runs even if nothing changed. */
  mustEdit?: boolean;
  /** Whether the user is there to approve a command that the `commands` setting does not list. */
  mayProposeCommands?: boolean;
  steering?: AgentOptions["steering"];
  /** What `@-` in the question stands for. */
  input?: string;
  /** A skill's prompt, and its subject's code, which takes the place of the search hits. */
  skill?: { prompt: string; evidence: Evidence };
  /** These three run the loop several times: for each step, each part of a question or of a change. */
  plan?: boolean;
  workers?: number;
  review?: PartedChange;
}

/** A turn that is running. */
export interface Turn extends TurnOptions {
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

/** A turn that has ended, as it is saved. */
export interface PastTurn {
  question: string;
  /** What later questions are told of this one. */
  messages: Message[];
  /** Absent if it had no answer. */
  result?: TurnResult;
  /** The lines that the model was first shown in it: for each path, pairs of a number and a form. */
  shown?: Record<string, [number, Form][]>;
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

/** What the undo data calls the turn at index `at` of a conversation. */
export function turnIdOf(session: string, at: number): string {
  return `${session}/${at + 1}`;
}

export function checkQuestion(question: string, limit: number): void {
  if (!question.trim()) {
    throw new UsageError('The question is empty. Try: ibid ask "where is main?"');
  }
  if (limit === 0 || question.length <= limit) return;
  const advice = "Shorten it, or raise input_limit.";
  throw new UsageError(`The question is over the limit of ${limit} characters. ${advice}`);
}

/** It stands for the first `turns` turns, which stay saved as they were. */
export interface Summary {
  turns: number;
  text: string;
}
