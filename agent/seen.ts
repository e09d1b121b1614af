/** Which lines the model has been shown. Citations and edits both rest on this. */
import { bucketOf } from "../rag/terms.ts";
import { linesShownIn } from "../tools/format.ts";
import { MAX_LINE_LENGTH } from "../workspace/text.ts";

/** A hash of a line as it was shown. A line that was cut is kept as text, to be found in the whole. */
type Form = number | string;

/** How what was shown is saved with a turn: for each path, pairs of a line's number and form. */
export type SavedLines = Record<string, [number, Form][]>;

export class Seen {
  /** A line may come in several forms: whole, cut, or misquoted in a worker's report. */
  readonly #files = new Map<string, Map<number, Set<Form>>>();
  readonly #recorded = new WeakSet<object>();
  #unsaved = new Map<string, [number, Form][]>();

  /** What tools said besides code, such as a commit's date or a test's output. */
  readonly reports: string[] = [];

  /** The results that go out with the next request. An edit may follow its read in one reply. */
  pending?: Seen;

  /** The files that were shown, the most recent first. */
  get paths(): string[] {
    return [...this.#files.keys()].reverse();
  }

  /** Takes the lines from a request as it was sent, so that what was cut to fit does not count. */
  record(sent: { role: string; content: string }[]): void {
    this.pending = undefined;
    for (const message of sent.filter(({ role }) => role === "tool" || role === "material")) {
      if (this.#recorded.has(message)) continue;
      this.#recorded.add(message);
      if (message.role === "tool" && !message.content.startsWith("Error:")) {
        this.reports.push(message.content.replace(/^(?:\d+\|| *\S+:\d+|\[).*/gm, ""));
      }
      for (const { path, line, text } of linesShownIn(message.content)) {
        const isCut = text.length >= MAX_LINE_LENGTH / 2 && /^\s*…|…$/.test(text);
        this.#addUnsaved(path, line, isCut ? text.trim().replace(/^…|…$/g, "") : hashOf(text));
      }
    }
  }

  /** Adds a line that the model knows in another way, as when it wrote the line itself. */
  add(path: string, line: number, text: string): void {
    this.#addUnsaved(path, line, hashOf(text));
  }

  /** Whether the model was shown this line with the text that it has now. */
  has(path: string, line: number, text: string, { mustBeWhole = false } = {}): boolean {
    const forms = this.#files.get(path)?.get(line);
    if (!forms) return false;
    // A trace shows lines without their indent.
    if (forms.has(hashOf(text)) || forms.has(hashOf(text.trimStart()))) return true;
    return !mustBeWhole && text.length > MAX_LINE_LENGTH &&
      forms.values().some((form) => typeof form === "string" && text.includes(form));
  }

  /** The numbers of the lines of a file that were shown, in order. Some may have changed since. */
  linesOf(path: string): number[] {
    return [...this.#files.get(path)?.keys() ?? []].sort((a, b) => a - b);
  }

  /** What was shown since this was last called. */
  takeUnsaved(): SavedLines {
    const saved = Object.fromEntries(this.#unsaved);
    this.#unsaved = new Map();
    return saved;
  }

  /** Takes back what `takeUnsaved` gave. It comes from a file, so it may be anything. */
  restore(saved: unknown): void {
    for (const [path, pairs] of Object.entries(Object(saved))) {
      for (const pair of Array.isArray(pairs) ? pairs : []) {
        if (Number.isInteger(pair?.[0]) && pair[1] !== "") this.#add(path, pair[0], pair[1]);
      }
    }
  }

  #addUnsaved(path: string, line: number, form: Form): void {
    if (!this.#add(path, line, form)) return;
    if (!this.#unsaved.get(path)?.push([line, form])) this.#unsaved.set(path, [[line, form]]);
  }

  /** Returns whether the form is new. */
  #add(path: string, line: number, form: Form): boolean {
    const lines = this.#files.get(path) ?? new Map<number, Set<Form>>();
    const forms = lines.get(line) ?? new Set<Form>();
    const isNew = !forms.has(form);
    this.#files.set(path, lines.set(line, forms.add(form)));
    return isNew;
  }
}

function hashOf(text: string): number {
  return bucketOf(text.trimEnd());
}
