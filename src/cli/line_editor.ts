/** A line editor. It draws once for each read, not for each key, so a long paste arrives at once. */
import { attempt, Interrupted } from "../system/errors.ts";
import { beforeEnding, canEndGroups } from "../system/programs.ts";
import { someOf } from "../system/text.ts";
import { keyboard, readKeys } from "./keyboard.ts";
import { visible, widthOf } from "./rows.ts";
import { dim, escapeControlCodes, holdLiveRows, note, screenSize, write } from "./terminal.ts";

const PASTE_START = "\x1b[200~";
const PASTE_END = "\x1b[201~";
// deno-lint-ignore no-control-regex
const KEY = /\x1b(?:\[[\d;:]*[@-~]|O[A-Z]|[^\x1b])?|\r\n|\P{Cc}+|./gsu;
// deno-lint-ignore no-control-regex
const UNFINISHED_KEY = /\x1b(?:\[[\d;:]*|O)?$/;
/** Enter with Alt or Shift, as terminals report it: after Escape, or in xterm's, kitty's or Konsole's way. */
// deno-lint-ignore no-control-regex
const NEW_LINE_KEY = /^\x1b(?:[\r\n]|OM|\[(?:27;\d+;13~|13;\d+(?::[12])?[u~]))$/;
const MAX_CHOICES_SHOWN = 40;
const graphemes = new Intl.Segmenter();

export type Completer = (before: string) => string[];

export interface LineOptions {
  /** The earlier lines that Up brings back. */
  history?: string[];
  complete?: Completer;
  /** What has been typed of the line already. */
  draft?: string;
  /** Whether Escape interrupts, as Ctrl-C does. */
  isEscapable?: boolean;
}

/** The terminal is raw for this one line, so that between lines Ctrl-C is an ordinary signal. */
export async function editLine(
  prompt: string,
  signal: AbortSignal,
  { history = [], complete = () => [], draft = "", isEscapable }: LineOptions,
): Promise<string | undefined> {
  const editor = new LineEditor(prompt, [...history, ""], complete);
  editor.insert(draft);
  using _restore = beforeEnding(() => setEditing(false));
  using _still = holdLiveRows();
  setEditing(true);
  try {
    while (true) {
      editor.draw();
      const keys = await readKeys(signal);
      if (isEscapable && keys === "\x1b") throw new Interrupted();
      const outcome = keys === undefined ? "end" : editor.receive(keys);
      if (outcome) return outcome === "send" ? editor.text : undefined;
    }
  } finally {
    setEditing(false);
    editor.finish();
  }
}

/** Turns raw mode and bracketed paste on or off. */
function setEditing(isOn: boolean): void {
  keyboard?.setRaw(isOn);
  write(isOn ? "\x1b[?2004h" : "\x1b[?2004l");
}

export class LineEditor {
  text = "";
  #cursor = 0;
  /** The widths of the drawn rows, as far as the terminal's cursor. */
  #widths: number[] = [];
  #recalled: number;
  #unread = "";
  #paste?: string;

  constructor(readonly prompt: string, readonly history: string[], readonly complete: Completer) {
    this.#recalled = history.length - 1;
  }

  receive(input: string): "send" | "end" | undefined {
    if (input === "\x03") throw new Interrupted(); // Even a paste that never ends can be left.
    const all = this.#unread + input;
    this.#unread = all.match(UNFINISHED_KEY)?.[0] ?? "";
    const keys = all.slice(0, all.length - this.#unread.length).match(KEY) ?? [];
    for (const [at, key] of keys.entries()) {
      if (key === PASTE_END) {
        this.insert(this.#paste?.replace(/\r\n?/g, "\n") ?? "");
        this.#paste = undefined;
      } else if (this.#paste !== undefined) this.#paste += key;
      else if (key === PASTE_START) this.#paste = "";
      else if (key === "\x03") throw new Interrupted();
      else if (key === "\x04" && !this.text) return "end";
      // Enter is a carriage return, so a line feed by itself is Ctrl-J, or Shift-Enter set up to send it.
      else if (NEW_LINE_KEY.test(key) || (input === "\n" && this.text)) this.insert("\n");
      else if (!/^[\r\n]/.test(key)) this.#press(key);
      // In a terminal without bracketed paste, a line end that more input follows is part of a paste.
      else if (at < keys.length - 1) this.insert("\n");
      else return "send";
    }
  }

  #press(key: string): void {
    const { text } = this;
    const cursor = this.#cursor;
    const before = text.slice(0, cursor);
    const characters = graphemes.segment(text);
    const left = characters.containing(cursor - 1)?.index ?? 0;
    const right = cursor + (characters.containing(cursor)?.segment.length ?? 0);
    const lineStart = before.lastIndexOf("\n") + 1;
    const lineEnd = `${text}\n`.indexOf("\n", cursor);
    const wordStart = (): number => startOfWord(before.trimEnd());
    const wordEnd = (): number => cursor + text.slice(cursor).search(/(?<=\S)\s|$/);
    const moveTo = (place: number): void => void (this.#cursor = place);

    const actions: [string[], () => void][] = [
      [["\x1b[D", "\x1bOD", "\x02"], () => moveTo(left)],
      [["\x1b[C", "\x1bOC", "\x06"], () => moveTo(right)],
      [["\x1b[1;5D", "\x1b[1;3D", "\x1bb"], () => moveTo(wordStart())],
      [["\x1b[1;5C", "\x1b[1;3C", "\x1bf"], () => moveTo(wordEnd())],
      [["\x1b[H", "\x1bOH", "\x1b[1~", "\x01"], () => moveTo(lineStart)],
      [["\x1b[F", "\x1bOF", "\x1b[4~", "\x05"], () => moveTo(lineEnd)],
      [["\x1b[A", "\x1bOA", "\x10"], () => lineStart ? moveTo(lineStart - 1) : this.#recall(-1)],
      [
        ["\x1b[B", "\x1bOB", "\x0e"],
        () => lineEnd < text.length ? moveTo(lineEnd + 1) : this.#recall(1),
      ],
      [["\x7f", "\b"], () => this.#replace(left, cursor)],
      [["\x1b[3~", "\x04"], () => this.#replace(cursor, right)],
      [["\x17", "\x1b\x7f"], () => this.#replace(wordStart(), cursor)],
      [["\x1bd"], () => this.#replace(cursor, wordEnd())],
      [["\x15"], () => this.#replace(0, cursor)],
      [["\x0b"], () => this.#replace(cursor, lineEnd)],
      [["\t"], () => this.#complete(before)],
      [["\f"], () => write("\x1b[H\x1b[2J")],
      [["\x1a"], () => this.#suspend()],
    ];
    if (/^\P{Cc}/u.test(key)) this.insert(key);
    else actions.find(([keys]) => keys.includes(key))?.[1]();
  }

  insert(text: string): void {
    this.#replace(this.#cursor, this.#cursor, text);
  }

  #replace(start: number, end: number, text = ""): void {
    this.text = this.text.slice(0, start) + text + this.text.slice(end);
    this.#cursor = start + text.length;
  }

  #recall(step: number): void {
    if (this.history[this.#recalled + step] === undefined) return;
    this.history[this.#recalled] = this.text;
    this.#recalled += step;
    this.#replace(0, this.text.length, this.history[this.#recalled]);
  }

  /** Completes the common prefix of the choices, or lists the choices if that adds nothing. */
  #complete(before: string): void {
    const choices = this.complete(before);
    if (choices.length === 0) return;
    let [shared] = choices;
    while (!choices.every((choice) => choice.startsWith(shared))) shared = shared.slice(0, -1);
    const start = startOfWord(before);
    const isUsable = shared.isWellFormed() && !/\s/.test(shared);
    if (choices.length === 1 || (isUsable && start + shared.length > before.length)) {
      return this.#replace(start, before.length, shared);
    }
    this.finish();
    note(dim(someOf(choices.map((choice) => choice.trim()), MAX_CHOICES_SHOWN)));
  }

  #suspend(): void {
    this.finish();
    setEditing(false);
    // Process 0 is the whole job. The shell takes over only once a launcher such as npx stops too.
    attempt(() => Deno.kill(canEndGroups() ? 0 : Deno.pid, "SIGTSTP"));
    setEditing(true);
  }

  /** Draws the rows around the cursor that fit. It breaks them itself, so it knows how many there are. */
  draw(): void {
    if (this.#paste !== undefined) return;
    const { columns, rows: height } = screenSize();
    const rows = [""];
    let column = 0;
    const add = (text: string): void => {
      for (const character of visible(text)) {
        const width = widthOf(character);
        if (character === "\n" || column + width >= columns) {
          rows.push("");
          column = 0;
        }
        if (character === "\n") continue;
        rows[rows.length - 1] += character;
        column += width;
      }
    };
    add(this.prompt + this.text.slice(0, this.#cursor));
    const cursor = { row: rows.length - 1, column };
    add(this.text.slice(this.#cursor));

    const first = Math.max(0, cursor.row - height + 3);
    const shown = rows.slice(first, first + height - 1);
    if (first > 0) shown[0] = escapeControlCodes(dim(`[${first + 1} more rows]`), true);
    const up = shown.length - 1 - (cursor.row - first);
    write(`${this.#erase()}${shown.join("\r\n")}${moveUp(up)}\x1b[${cursor.column + 1}G`);
    this.#widths = [...shown.slice(0, cursor.row - first).map(widthOf), cursor.column + 1];
  }

  /** Leaves the whole text on the screen, as ordinary output. */
  finish(): void {
    write(this.#erase());
    this.#widths = [];
    note(this.prompt + visible(this.text));
  }

  #erase(): string {
    // A terminal that was narrowed since has wrapped the rows.
    const { columns } = screenSize();
    const rows = this.#widths.reduce((sum, width) => sum + Math.ceil((width || 1) / columns), 0);
    return `\r${moveUp(rows - 1)}\x1b[J`;
  }
}

function moveUp(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : "";
}

function startOfWord(text: string): number {
  return text.length - (text.split(/\s/).at(-1) ?? "").length;
}
