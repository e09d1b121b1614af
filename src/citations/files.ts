/** Reads the files that a text cites, and finds out whether the lines exist and whether the model was shown them. */
import { attempt, messageOf } from "../system/errors.ts";
import type { Citation } from "../system/excerpts.ts";
import { warn } from "../system/warnings.ts";
import { Cited } from "./cited.ts";
import type { CheckContext, Span } from "./references.ts";
import { countWithin, TermIndex } from "./term_index.ts";

/** A citation that is tied to one file. */
export interface ResolvedCitation {
  lines: Citation;
  /** The text of those lines. It is absent if there is no such file, or no such lines. */
  cited?: Cited;
  /** False if the text is a model's, and that model was not shown all the lines. */
  wasShown?: boolean;
  /** Whether the writer may have meant another file. */
  isGuess?: boolean;
  isExternal?: boolean;
}

export class CitedFiles {
  /** The lines of each file. A data file has other lines for each part of it that was read. */
  readonly #versions = new Map<string, string[][]>();
  readonly #termIndexes = new Map<string[], TermIndex>();
  readonly #shown = new Map<string[], Partial<Record<"shown" | "unread" | "blank", number[]>>>();
  readonly #realPaths = new Map<string, string>();

  constructor(readonly context: CheckContext) {}

  /** Reads the lines that a citation names. */
  async open(citation: Citation): Promise<ResolvedCitation> {
    const { index, seen } = this.context;
    const path = this.#realPaths.getOrInsertComputed(
      citation.path,
      (named) => attempt(() => index.workspace.locate(named)) ?? named,
    );
    const { start_line: first, end_line: last } = citation;
    // An editor shows an empty line after the last, so a range may end there.
    const versions = (await this.versionsOf(path))
      .filter(({ length }) => 1 <= first && first <= Math.min(last, length) && last <= length + 1);
    const shown = seen && versions.find((lines) => this.#wasShown(path, lines, [first, last]));
    const lines = shown ?? versions[0];
    if (!lines) return { lines: { ...citation, path } };
    const end_line = Math.min(last, lines.length);
    return {
      lines: { path, start_line: first, end_line },
      wasShown: !seen || shown !== undefined,
      cited: new Cited(
        this.#termIndexes.getOrInsertComputed(lines, () => new TermIndex(path, lines)),
        [first, end_line],
        index,
      ),
    };
  }

  /** Whether the model was shown every line of a range. Blank lines are not required, since they say nothing. */
  #wasShown(path: string, lines: string[], range: Span): boolean {
    const { shown = [], unread = [] } = this.#shown.getOrInsertComputed(lines, () => {
      return Object.groupBy(lines.map((_, at) => at + 1), (line) => {
        const text = lines[line - 1];
        return this.context.seen?.has(path, line, text)
          ? "shown"
          : text.trim()
          ? "unread"
          : "blank";
      });
    });
    return countWithin(shown, range) > 0 && countWithin(unread, range) === 0;
  }

  /** Returns the versions of a file's lines. Each file is read only once. */
  async versionsOf(path: string): Promise<string[][]> {
    const { index: { workspace, workspace: { documents } }, access } = this.context;
    if (this.#versions.has(path)) return this.#versions.get(path)!;
    const isHidden = workspace.has(path) && access?.allows(path) === false;
    const versions = isHidden ? [] : documents.versionsOf(path);
    this.#versions.set(path, versions);
    if (isHidden) warn(`Citations of ${path} count as missing, since it is ignored.`);
    const isConverted = versions.length > 0 && documents.needsConverter(path);
    if (isHidden || isConverted || !workspace.has(path)) return versions;
    await workspace.readLines(path).then(
      (lines) => versions.unshift(lines),
      (error) => warn(`Citations of ${path} count as missing. ${messageOf(error)}`),
    );
    return versions;
  }
}
