/** Defines a reference: a citation together with its verdict, as every result reports it. */
import type { CodeIndex } from "../../rag.ts";
import type { Citation, NumberedLine } from "../system/excerpts.ts";
import type { Seen } from "./seen.ts";

/** A range in a text: the offset of its start, and the offset just past its end. */
export type Span = [number, number];

export interface Reference extends Citation {
  /**
   * `verified`: the model was shown these lines, and they have not changed since.
   * `unread`: they exist, but the model was not shown them. `missing`: there is no such file, or no such lines.
   * `exists`: they exist, and ibid's model did not write the text, as under `ibid verify`.
   * `external`: such a text cites another repository or a fixed commit, so nothing was checked.
   */
  status: "verified" | "unread" | "missing" | "exists" | "external";
  /**
   * `supported`: the lines have a term of the claim that is rare in their file, and nothing contradicts it.
   * `unsupported`: the check found a mismatch, which `reason` gives. `unchecked`: anything else.
   */
  support: "supported" | "unsupported" | "unchecked";
  /** Why the claim is unsupported. */
  reason?: string;
  /** The line that has the claim's terms, if the citation seems misplaced. */
  likely_line?: number;
  /** The file of `likely_line`, where that is not `path`. */
  likely_path?: string;
  /** The terms of the claim that were not found. */
  lacking: string[];
  /** The terms of the claim that were found. */
  found: string[];
  /** The one or two lines with the most terms of the claim, or the line that contradicts it. */
  quotes: NumberedLine[];
  /** `ibid` if the answer cites nothing, and ibid suggests these lines. */
  origin: "model" | "ibid";
  /** Each place in the answer that cites these lines. */
  spans: Span[];
}

/** Whether the cited lines exist, were shown where that is required, and support the claim. */
export function isSupported({ status, support }: Reference): boolean {
  return (status === "verified" || status === "exists") && support === "supported";
}

export function hasFailed({ status, support }: Reference): boolean {
  return status === "unread" || status === "missing" || support === "unsupported";
}

/** Says why a reference failed. The model and the user get the same words. */
export function failureOf({ status, reason }: Reference): string {
  if (status === "missing") return "there is no such file or line";
  if (status === "unread") return "the model was not shown all these lines";
  return reason ?? "these lines lack a part of the claim";
}

export interface Checked {
  references: Reference[];
  /** The line numbers in the text for which no file was found. */
  unplaced: string[];
}

export interface CheckContext {
  index: CodeIndex;
  /** The lines that the model was shown. It is absent if ibid's model did not write the text. */
  seen?: Seen;
  question?: string;
  /** The path of the text, if it is a file of the workspace. Its relative links start from its folder. */
  document?: string;
  signal?: AbortSignal;
  /** Set when the verdicts go to a model, so that they reveal nothing about files that are hidden from it. */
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

/** Whether ibid suggested these lines for an answer that cites nothing. Search hits with no model have no `found`. */
export function isSuggestion({ origin, found }: Reference): boolean {
  return origin === "ibid" && found.length > 0;
}
