/** Holds an answer's citations against what the model was really shown. */
import { MAX_LINE_LENGTH } from "../rag/excerpt.ts";
import { linesShownIn } from "../tools/format.ts";
import { attempt } from "../workspace/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Citation, findCitations } from "./find_citations.ts";
import { isResult, type Message } from "./messages.ts";

export interface Reference extends Omit<Citation, "span"> {
  /**
   * `verified`: the model was shown these lines, and they have not changed since.
   * `unread`: they exist, but it was not. `missing`: there is no such file, or no such lines.
   */
  status: "verified" | "unread" | "missing";
  /** Each place in the answer that cites them. */
  spans: Citation["span"][];
}

const BEST_FIRST = ["verified", "unread", "missing"] as const;

/** Why a citation failed, for the model and the user alike. */
export const CAUSES: Record<string, string> = {
  unread: "the model was not shown all these lines",
  missing: "there is no such file or line",
};

export function isVerified({ status }: Reference): boolean {
  return status === "verified";
}

/** The lines that reached the model, taken from the requests themselves: what was cut is not here. */
export class Seen {
  readonly #files = new Map<string, Map<number, Set<string>>>();

  record(sent: Message[]): void {
    for (const { content } of sent.filter(isResult)) {
      for (const { path, line, text } of linesShownIn(content)) {
        // A line may come in several forms: whole, clipped, or misquoted in a worker's report.
        const lines = this.#files.get(path) ?? new Map<number, Set<string>>();
        this.#files.set(
          path,
          lines.set(line, (lines.get(line) ?? new Set<string>()).add(text.trim())),
        );
      }
    }
  }

  async check(answer: string, workspace: Workspace): Promise<Reference[]> {
    const known = [...this.#files.keys(), ...workspace.lastListed().map(({ path }) => path)];
    const references = new Map<string, Reference>();
    const files = new Map<string, string[][]>();
    for (const { span, ...cited } of findCitations(answer, known)) {
      const path = attempt(() => workspace.locate(cited.path)) ?? cited.path;
      const key = `${path}:${cited.start_line}-${cited.end_line}`;
      if (!files.has(path)) files.set(path, await versionsOf(path, workspace));
      if (!references.has(key)) {
        const statuses = files.get(path)!.map((lines) => this.#statusOf({ ...cited, path }, lines));
        const status = BEST_FIRST.find((one) => statuses.includes(one))!;
        references.set(key, { ...cited, path, status, spans: [] });
      }
      references.get(key)!.spans.push(span);
    }
    return [...references.values()];
  }

  #statusOf(
    { path, start_line, end_line }: Omit<Citation, "span">,
    lines: string[],
  ): Reference["status"] {
    if (start_line < 1 || start_line > end_line || end_line > lines.length) return "missing";
    const shown = this.#files.get(path);
    const wasShown = (text: string, at: number): boolean =>
      [...shown?.get(start_line + at) ?? []].some((form) => isSame(form, text));
    return lines.slice(start_line - 1, end_line).every(wasShown) ? "verified" : "unread";
  }
}

/** A data file has other lines for each part that was read. */
async function versionsOf(path: string, workspace: Workspace): Promise<string[][]> {
  const converted = workspace.documents.versionsOf(path);
  const isEnough = converted.length > 0 && workspace.documents.needsConverter(path);
  return isEnough ? converted : [await workspace.readLines(path).catch(() => []), ...converted];
}

function isSame(shown: string, actual: string): boolean {
  const unclipped = shown.replace(/^…|…$/g, "");
  const isClipped = unclipped !== shown && actual.length > MAX_LINE_LENGTH;
  return shown === actual.trim() || (isClipped && actual.includes(unclipped));
}
