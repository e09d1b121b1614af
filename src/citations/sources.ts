/** The lines that one check can look at: those that are cited, and those that the model was shown. */
import { Source } from "../rag/symbols.ts";
import type { Citation } from "../system/excerpts.ts";
import { onWarning, warn } from "../system/warnings.ts";
import { Cited } from "./cited.ts";
import { type CheckContext, References, type Span } from "./references.ts";
import type { Seen } from "./seen.ts";

/** The longest reference that ibid adds for a claim that cites nothing. */
const MAX_PASSAGE_LINES = 12;
/** A long conversation may have shown any number of files, and each has to be read again. */
const MAX_FILES_SHOWN = 200;

export class Sources {
  readonly references: References;
  readonly #sources = new Map<string[], Source>();
  readonly #cited = new Map<Source, Map<string, Cited>>();
  #shown?: Cited[];

  constructor(readonly context: CheckContext) {
    this.references = new References(context);
  }

  /** The lines that a citation of an open file means, if they exist. */
  linesOf(citation: Citation): Cited | undefined {
    const lines = this.references.versionOf(citation);
    return lines && this.rangeOf(citation.path, lines, [citation.start_line, citation.end_line]);
  }

  rangeOf(path: string, lines: string[], [first, last]: Span): Cited {
    const source = this.#sources.getOrInsertComputed(lines, () => new Source(path, lines));
    return this.#cited.getOrInsertComputed(source, () => new Map())
      .getOrInsertComputed(
        `${first}-${last}`,
        () => new Cited(source, first, last, this.context.index),
      );
  }

  /** The unchanged lines that the model was shown, in runs of a few lines. */
  async shown(): Promise<Cited[]> {
    const { seen } = this.context;
    if (this.#shown || !seen) return this.#shown ?? [];
    const paths = pathsShown(seen);
    if (paths.length > MAX_FILES_SHOWN) {
      warn(
        `Claims were looked for in only the last ${MAX_FILES_SHOWN} files that the model was shown.`,
      );
    }
    const passages: Cited[] = [];
    for (const named of paths.slice(0, MAX_FILES_SHOWN)) {
      // A file that is not cited, and can no longer be read, is no news.
      const path = await onWarning(() => {}, () => this.references.open(named));
      for (const lines of this.references.versions.get(path) ?? []) {
        const unchanged = [...seen.files.get(path)?.keys() ?? []].sort((a, b) => a - b)
          .filter((line) => line <= lines.length && seen.has(path, line, lines[line - 1]));
        for (const run of runsOf(unchanged)) passages.push(this.rangeOf(path, lines, run));
      }
    }
    return this.#shown = passages;
  }
}

/** The most recent come first. */
export function pathsShown(seen?: Seen): string[] {
  return [...seen?.files.keys() ?? []].reverse();
}

/** Consecutive numbers as ranges. A long run gives several that overlap by half. */
function* runsOf(numbers: number[]): Generator<Span> {
  for (let at = 0; at < numbers.length;) {
    let end = at;
    while (end - at + 1 < MAX_PASSAGE_LINES && numbers[end + 1] === numbers[end] + 1) end++;
    yield [numbers[at], numbers[end]];
    const goesOn = numbers[end + 1] === numbers[end] + 1;
    at = goesOn ? at + MAX_PASSAGE_LINES / 2 : end + 1;
  }
}
