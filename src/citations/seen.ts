/** Which lines the model has been shown. Citations and edits both rest on this. */
import { bucketOf } from "../../rag.ts";
import { isResult, type Message } from "../model/messages.ts";
import { linesShownIn, MAX_LINE_LENGTH } from "../system/excerpts.ts";
import { splitLines } from "../system/text.ts";
import type { Range } from "../workspace/pages.ts";

/** A hash of a line as it was shown. A line that was cut is kept as text, to be found in the whole. */
export type LineHash = number | string;

export class Seen {
  /** By path and number. A line may come in several forms: whole, cut, or misquoted in a worker's report. */
  readonly files = new Map<string, Map<number, Set<LineHash>>>();
  readonly #recorded = new WeakSet<object>();

  /** Each form as it first came, for saving. */
  readonly additions: { path: string; line: number; form: LineHash }[] = [];

  /** What was shown besides code, such as a test's output or the lines that a diff removes. */
  readonly reports: string[] = [];

  /** The results that go out with the next request. An edit may follow its read in one reply. */
  pending?: Seen;

  /** With a `base`, this adds to what that one has, and leaves it as it is. */
  constructor(readonly base?: Seen) {}

  /** Takes the lines from a request as it was sent, so that what was cut to fit does not count. */
  record(sent: Message[]): void {
    this.pending = undefined;
    for (const message of sent.filter(isResult)) {
      if (this.#recorded.has(message)) continue;
      this.#recorded.add(message);
      if (!message.isError) {
        // Rows of code, citations and notes in brackets are no part of a report.
        this.reports.push(message.content.replace(/^(?:\d+\|| *\S+:\d+|\[).*/gm, ""));
      }
      for (const { path, line, text } of linesShownIn(message.content)) {
        const isCut = text.length >= MAX_LINE_LENGTH / 2 && /^\s*…|…$/.test(text);
        // It may also be a whole line that has the mark itself.
        this.add(path, line, text);
        if (isCut) this.addHash(path, line, text.trim().replace(/^…|…$/g, ""));
      }
    }
  }

  /** The most recent come first. */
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
    const forms = this.files.get(path)?.get(line);
    if (!forms) return false;
    // A trace shows lines without their indent.
    if (forms.has(hashOf(text)) || forms.has(hashOf(text.trimStart()))) return true;
    return !mustBeWhole && text.length > MAX_LINE_LENGTH &&
      forms.values().some((form) => typeof form === "string" && text.includes(form));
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

  /** Whether any line that was shown of a file is another in its `text` now. */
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
    const forms = lines.getOrInsertComputed(line, () => new Set());
    if (!forms.has(form)) this.additions.push({ path, line, form });
    forms.add(form);
  }
}

/** Conversations save these hashes, so `bucketOf` must not change without a migration. */
function hashOf(text: string): number {
  return bucketOf(text.trimEnd());
}

function linesOf(text: string): string[] {
  return splitLines(text.replace(/^\ufeff/, ""));
}
