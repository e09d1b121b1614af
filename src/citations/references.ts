/** A citation with its verdict, as every result reports it. */
import type { CodeIndex } from "../../rag.ts";
import type { Citation, NumberedLine } from "../system/excerpts.ts";
import type { Seen } from "./seen.ts";

/** The offsets of the start of something in a text, and of just past its end. */
export type Span = [number, number];

export interface Reference extends Citation {
  /**
   * `verified`: the model was shown these lines, and they have not changed since.
   * `unread`: they exist, but it was not. `missing`: there is no such file, or no such lines.
   * `exists`: they exist, and the text that cites them came from no model of ours.
   * `external`: such a text cites another repository, or a fixed commit, so nothing was checked.
   */
  status: "verified" | "unread" | "missing" | "exists" | "external";
  /**
   * `supported`: the lines have a telling term of the claim, and nothing speaks against it.
   * `unsupported`: there is evidence against it. `unchecked`: anything else.
   */
  support: "supported" | "unsupported" | "unchecked";
  /** The evidence against an unsupported claim, in words. */
  reason?: string;
  /** Where the claim's terms do stand, if the citation seems misplaced. */
  likely_line?: number;
  /** The file of `likely_line`, where that is not `path`. */
  likely_path?: string;
  /** The terms of the claim that were not found. */
  lacking: string[];
  /** The terms that were. */
  found: string[];
  /** The one or two lines that show the most of them, or the line that speaks against the claim. */
  quotes: NumberedLine[];
  /** `ibid` where the answer cites nothing, and ibid offers the lines as a lead. */
  origin: "model" | "ibid";
  /** Each place in the answer that cites them. */
  spans: Span[];
}

/** Whether a reference gets a tick. */
export function isSupported({ status, support }: Reference): boolean {
  return (status === "verified" || status === "exists") && support === "supported";
}

export function hasFailed({ status, support }: Reference): boolean {
  return status === "unread" || status === "missing" || support === "unsupported";
}

/** What is wrong with a reference, for the model and the user alike. */
export function failureOf({ status, reason }: Reference): string {
  if (status === "missing") return "there is no such file or line";
  if (status === "unread") return "the model was not shown all these lines";
  return reason ?? "these lines lack a part of the claim";
}

export interface Checked {
  references: Reference[];
  /** What looks like a line reference, and cannot be tied to a file. */
  unplaced: string[];
}

export interface CheckContext {
  index: CodeIndex;
  /** Without it, the text came from no model of ours. */
  seen?: Seen;
  question?: string;
  /** The path of the text, if it is a file of the workspace. Its relative links start from its folder. */
  document?: string;
  signal?: AbortSignal;
  /** Given where the verdicts go to a model, which must learn nothing of a file that is hidden from it. */
  access?: { allows(path: string): boolean };
}

/** A reference whose claim, if it has one, is not yet judged. */
export function referenceTo(
  { path, start_line, end_line }: Citation,
  status: Reference["status"],
  origin: Reference["origin"],
): Reference {
  const claim = { support: "unchecked" as const, lacking: [], found: [], quotes: [] };
  return { path, start_line, end_line, status, ...claim, origin, spans: [] };
}

export const UNCITED = "This answer cites no code.";

/** A reference that ibid offers under an answer that cites nothing. With no model, all are ibid's. */
export function isSuggestion({ origin, found }: Reference): boolean {
  return origin === "ibid" && found.length > 0;
}
