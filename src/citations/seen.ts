/** Records which lines the model has been shown. It may cite and edit only those lines. */
import { bucketOf } from "../../rag.ts";
import { isResult, type Message } from "../model/messages.ts";
import { linesShownIn, MAX_LINE_LENGTH } from "../system/excerpts.ts";
import { splitLines } from "../system/text.ts";
import type { Range } from "../workspace/pages.ts";

/** A hash of a line as it was shown. A cut line is kept as text, so that it can be matched against the whole line. */
export type LineHash = number | string;

export class Seen {
  /** The hashes by path and line number. A line may have several: whole, cut, or misquoted in a worker's report. */
  readonly files = new Map<string, Map<number, Set<LineHash>>>();
  readonly #recorded = new WeakSet<object>();

  /** Every hash in the order in which it was added, for saving the conversation. */
  readonly additions: { path: string; line: number; form: LineHash }[] = [];

  /** What was shown besides code, such as a test's output or the lines that a diff removes. */
  readonly reports: string[] = [];

  /** The tool results that have not been sent yet. They count for an edit that follows its read in one reply. */
  pending?: Seen;

  /** The lines of `base` count as shown too. `base` itself is never changed. */
  constructor(readonly base?: Seen) {}

  /** Records the lines of a request as it was sent, so that lines which were cut to fit do not count. */
  record(sent: Message[]): void {
    this.pending = undefined;
    for (const message of sent.filter(isResult)) {
      if (this.#recorded.has(message)) continue;
      this.#recorded.add(message);
      if (!message.isError) {
        // Keep the text without its code lines, citations and bracketed notes.
        this.reports.push(message.content.replace(/^(?:\d+\|| *\S+:\d+|\[).*/gm, ""));
      }
      for (const { path, line, text } of linesShownIn(message.content)) {
        const isCut = text.length >= MAX_LINE_LENGTH / 2 && /^\s*…|…$/.test(text);
        // A line that ends in "…" may have been cut, or may really end that way. Record both.
        this.add(path, line, text);
        if (isCut) this.addHash(path, line, text.trim().replace(/^…|…$/g, ""));
      }
    }
  }

  /** Returns the files that were shown, the newest first. */
  paths(): string[] {
    return [...this.files.keys()].reverse();
  }

  recordPending(results: Message[]): void {
    (this.pending ??= new Seen()).record(results);
  }

  /** Adds a whole line, such as one that the model wrote itself. */
  add(path: string, line: number, text: string): void {
    this.addHash(path, line, hashOf(text));
  }

  /** Whether the model was shown this line with the text that it has now. */
  has(path: string, line: number, text: string, { mustBeWhole = false } = {}): boolean {
    if (this.base?.has(path, line, text, { mustBeWhole })) return true;
    const hashes = this.files.get(path)?.get(line);
    if (!hashes) return false;
    // A trace shows lines without their indent.
    if (hashes.has(hashOf(text)) || hashes.has(hashOf(text.trimStart()))) return true;
    return !mustBeWhole && text.length > MAX_LINE_LENGTH &&
      hashes.values().some((form) => typeof form === "string" && text.includes(form));
  }

  /** Returns the numbers of the lines of `text` that were not shown. With `mustBeWhole`, cut lines and this reply's reads do not count. */
  unseenLines(path: string, text = "", { mustBeWhole = false } = {}): Set<number> {
    const records = mustBeWhole ? [this] : [this, this.pending];
    return new Set(
      linesOf(text).flatMap((line, at) => {
        return records.some((seen) => seen?.has(path, at + 1, line, { mustBeWhole })) ? [] : at + 1;
      }),
    );
  }

  /** Returns the first of the `places` in `text` that has a line which was not shown. */
  firstUnseen(path: string, text: string | undefined, places: Range[]): Range | undefined {
    const unseen = [...this.unseenLines(path, text)];
    return places.find(([first, last]) => unseen.some((line) => first <= line && line <= last));
  }

  /** Whether any line that was shown of a file differs from that line of its current `text`. */
  hasChanged(path: string, text = ""): boolean {
    const lines = linesOf(text);
    const shown = [...this.files.get(path)?.keys() ?? []];
    return shown.some((line) => line <= lines.length && !this.has(path, line, lines[line - 1])) ||
      Boolean(this.base?.hasChanged(path, text));
  }

  /** Records a file after an edit at `places`. The model knows what it wrote and what it saw, wherever those lines are now. */
  recordEdit(path: string, before = "", after: string, places: Range[]): void {
    const lines = linesOf(after);
    const growth = Math.round((lines.length - linesOf(before).length) / (places.length || 1));
    let passed = 0;
    const unseen = new Set(
      this.unseenLines(path, before).values().map((line) => {
        while (passed < places.length && places[passed][1] < line) passed++;
        return line + passed * growth;
      }),
    );
    const wasWhole = this.unseenLines(path, before, { mustBeWhole: true }).size === 0;
    lines.forEach((text, at) => {
      const mayBeCut = text.length > MAX_LINE_LENGTH && !wasWhole;
      if (!unseen.has(at + 1) && !mayBeCut) this.add(path, at + 1, text);
    });
  }

  addHash(path: string, line: number, form: LineHash): void {
    const lines = this.files.getOrInsertComputed(path, () => new Map());
    const hashes = lines.getOrInsertComputed(line, () => new Set());
    if (!hashes.has(form)) this.additions.push({ path, line, form });
    hashes.add(form);
  }
}

/** Conversations save these hashes, so `bucketOf` must not change without a migration. */
function hashOf(text: string): number {
  return bucketOf(text.trimEnd());
}

function linesOf(text: string): string[] {
  return splitLines(text.replace(/^\ufeff/, ""));
}
