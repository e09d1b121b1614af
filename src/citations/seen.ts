/** Which lines the model has been shown. Citations and edits both rest on this. */
import { bucketOf } from "../../rag.ts";
import { isResult, type Message } from "../model/messages.ts";
import { linesShownIn, MAX_LINE_LENGTH } from "../system/excerpts.ts";

/** A hash of a line as it was shown. A line that was cut is kept as text, to be found in the whole. */
export type Form = number | string;

export class Seen {
  /** By path and number. A line may come in several forms: whole, cut, or misquoted in a worker's report. */
  readonly files = new Map<string, Map<number, Set<Form>>>();
  readonly #recorded = new WeakSet<object>();

  /** Each form as it first came, for saving. */
  readonly additions: { path: string; line: number; form: Form }[] = [];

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
        if (isCut) this.addForm(path, line, text.trim().replace(/^…|…$/g, ""));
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
    this.addForm(path, line, hashOf(text));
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

  addForm(path: string, line: number, form: Form): void {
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
