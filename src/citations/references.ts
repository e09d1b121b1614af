/** A citation with its verdict. This settles its status: do the lines exist, and were they shown? */
import type { CodeIndex } from "../rag/code_index.ts";
import { attempt, messageOf } from "../system/errors.ts";
import type { Citation, NumberedLine } from "../system/excerpts.ts";
import { someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { Seen } from "./seen.ts";

const MAX_TERMS_NAMED = 20;

/** The offsets of the start of something in a text, and of just past its end. */
export type Span = [number, number];

export interface Reference extends Citation {
  /**
   * `verified`: the model was shown these lines, and they have not changed since.
   * `unread`: they exist, but it was not. `missing`: there is no such file, or no such lines.
   * `exists`: they exist, and the text that cites them came from no model of ours.
   */
  status: "verified" | "unread" | "missing" | "exists";
  /**
   * `supported`: the names, numbers and quoted text of its claim are in the lines. `unsupported`:
   * one is not. `unchecked`: the claim has nothing to look for, or the lines are unread or missing.
   */
  support: "supported" | "unsupported" | "unchecked";
  /** The terms of the claim that were not found. */
  lacking: string[];
  /** The terms that were. */
  found: string[];
  /** The one or two lines that show the most of them. */
  quotes: NumberedLine[];
  /** `ibid` where ibid found the lines for a claim that cited none. */
  origin: "model" | "ibid";
  /** Each place in the answer that cites them. */
  spans: Span[];
}

/** Whether a reference gets a tick. */
export function isTicked({ status, support }: Reference): boolean {
  return (status === "verified" || status === "exists") && support === "supported";
}

export function isFaulty({ status, support }: Reference): boolean {
  return status === "unread" || status === "missing" || support === "unsupported";
}

/** What is wrong with a reference, for the model and the user alike. */
export function faultOf({ status, lacking }: Reference): string {
  if (status === "missing") return "there is no such file or line";
  if (status === "unread") return "the model was not shown all these lines";
  return `these lines do not have ${someOf(lacking, MAX_TERMS_NAMED)}`;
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

/** The references of one text, and the files that they lead to. */
export class References {
  readonly all = new Map<string, Reference>();
  /** The lines of each file. A data file has other lines for each part of it that was read. */
  readonly versions = new Map<string, string[][]>();

  constructor(readonly context: CheckContext) {}

  /** Reads a file once, and returns its real path. */
  async open(named: string): Promise<string> {
    const { workspace, workspace: { documents } } = this.context.index;
    const path = this.versions.has(named) ? named : attempt(() => workspace.locate(named)) ?? named;
    if (this.versions.has(path)) return path;
    if (workspace.has(path) && this.context.access?.allows(path) === false) {
      warn(`Citations of ${path} count as missing, since it is ignored.`);
      this.versions.set(path, []);
      return path;
    }
    const versions = documents.versionsOf(path);
    this.versions.set(path, versions);
    const isConverted = versions.length > 0 && documents.needsConverter(path);
    if (isConverted || !workspace.has(path)) return path;
    await workspace.readLines(path).then(
      (lines) => versions.unshift(lines),
      (error) => warn(`Citations of ${path} count as missing. ${messageOf(error)}`),
    );
    return path;
  }

  /** The one reference for these lines of a file that is open. */
  for(citation: Citation, origin: Reference["origin"] = "model"): Reference {
    const key = `${citation.path}:${citation.start_line}-${citation.end_line}`;
    const make = (): Reference => referenceTo(citation, this.#statusOf(citation), origin);
    return this.all.getOrInsertComputed(key, make);
  }

  /** The file's lines, if it has the cited ones. Of several versions, the one that was shown. */
  versionOf(citation: Citation): string[] | undefined {
    const { path, start_line, end_line } = citation;
    if (start_line < 1 || start_line > end_line) return undefined;
    const versions = this.versions.get(path)?.filter((lines) => end_line <= lines.length) ?? [];
    if (versions.length < 2) return versions[0];
    return versions.find((lines) => this.#wasShown(citation, lines)) ?? versions[0];
  }

  #statusOf(citation: Citation): Reference["status"] {
    const lines = this.versionOf(citation);
    if (!lines) return "missing";
    if (!this.context.seen) return "exists";
    return this.#wasShown(citation, lines) ? "verified" : "unread";
  }

  #wasShown({ path, start_line, end_line }: Citation, lines: string[]): boolean {
    for (let line = start_line; line <= end_line; line++) {
      if (!this.context.seen?.has(path, line, lines[line - 1])) return false;
    }
    return true;
  }
}
