/** Takes what the user types while a turn runs. A line goes to the model, and Escape stops the turn. */
import { delay } from "@std/async/delay";
import { messageOf } from "../system/errors.ts";
import { beforeEnding } from "../system/programs.ts";
import { warn } from "../system/warnings.ts";
import { keyboard, readKeys } from "./keyboard.ts";
import { LineEditor } from "./line_editor.ts";
import { dim, note } from "./terminal.ts";

/** A prompt waits until no key has been pressed for this long, so that the user's typing does not answer it. */
const STILL_MS = 700;

export class TypeAhead {
  /** The lines that were entered, and that no step has taken yet. */
  readonly lines: string[] = [];
  #editor = newEditor();
  #typedAt = -Infinity;
  #listening?: Disposable;
  #turn?: AbortController;

  get rows(): string[] {
    const draft = this.#editor.text ? [`> ${this.#editor.text}`] : [];
    const waiting = this.lines.map((line, at) => {
      const until = at < this.steering.length ? "the next step" : "the end of the turn";
      return dim(`> ${line} (waiting for ${until})`);
    });
    return [...waiting, ...draft];
  }

  /** The lines for the model. A command, or a request to quit, waits for the turn's end. */
  get steering(): string[] {
    const end = this.lines.findIndex((line) =>
      /^(?:\/[\w-]+(?:\s|$)|!(?!\[)|exit$|quit$)/i.test(line)
    );
    return this.lines.slice(0, end < 0 ? undefined : end);
  }

  takeSteering(): string[] {
    const taken = this.lines.splice(0, this.steering.length);
    for (const line of taken) note(`> ${line}`);
    return taken;
  }

  /** The line that was begun and not entered, for the next prompt to go on with. */
  takeDraft(): string {
    const { text } = this.#editor;
    this.#editor = newEditor();
    return text;
  }

  listen(turn: AbortController): Disposable {
    this.#turn = turn;
    const listening = this.#listening = new DisposableStack();
    const stop = listening.adopt(new AbortController(), (one) => one.abort());
    listening.use(beforeEnding(() => keyboard?.setRaw(false)));
    listening.defer(() => keyboard?.setRaw(false));
    try {
      // Ctrl-C stays a signal, so that it also reaches the programs that a command started.
      keyboard?.setRaw(true, { cbreak: true });
    } catch (error) {
      if (!(error instanceof Deno.errors.NotSupported)) throw error;
      keyboard?.setRaw(true); // Windows has no cbreak, so there Ctrl-C arrives as a key.
    }
    this.#read(stop.signal).catch((error) => {
      if (!stop.signal.aborted) {
        warn(`What you type during this turn is not read: ${messageOf(error)}`);
      }
    });
    return { [Symbol.dispose]: () => this.#listening?.[Symbol.dispose]() };
  }

  /** Gives the keyboard to a prompt, until the result is disposed of. */
  async pause(signal: AbortSignal): Promise<Disposable> {
    // The end of a line that was begun must not be taken for the prompt's answer.
    if (this.#editor.text) note(dim("An approval is waiting. Enter or clear your line first."));
    while (this.#editor.text || performance.now() - this.#typedAt < STILL_MS) {
      await delay(STILL_MS / 10, { signal });
    }
    this.#listening?.[Symbol.dispose]();
    for (const row of this.rows) note(row);
    return { [Symbol.dispose]: () => void this.listen(this.#turn!) };
  }

  async #read(signal: AbortSignal): Promise<void> {
    for (let keys; (keys = await readKeys(signal));) {
      this.#typedAt = performance.now();
      if (keys === "\x1b" || keys.includes("\x03")) this.#turn?.abort();
      // Tab would list its choices among the turn's own rows.
      else if (this.#editor.receive(keys.replaceAll("\t", " ")) === "send") {
        const line = this.takeDraft().trim();
        if (line) this.lines.push(line);
      }
    }
  }
}

function newEditor(): LineEditor {
  return new LineEditor("", [""], () => []);
}
