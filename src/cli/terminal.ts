/**
 * All output goes through here, and every control code in it is made visible. Our own colours
 * are kept, because they carry a random marker that no file or model can guess.
 */
import { attempt, Failure, Interrupted, messageOf, UsageError } from "../system/errors.ts";
import { env } from "../system/permissions.ts";
import { writeAll } from "../system/store.ts";

const MARK = `\ue000${Math.random()}\ue001`;
/** Control codes but tabs, form feeds and line ends, and the marks that reorder text. */
const CONTROL = /(?![\t\n\f]|\r\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
/** A style, or the address of a link, which a space ends. */
const MARKED = new RegExp(`${MARK}(?:(\\d+m)|<([!-~]*) )`, "g");

/** The exit code after Ctrl-C. */
export const INTERRUPTED = 130;

type Style = (text: string) => string;
export const style = (on: number, off: number): Style => (text) =>
  `${MARK}${on}m${text}${MARK}${off}m`;
export const bold = style(1, 22);
export const dim = style(2, 22);
export const red = style(31, 39);
export const green = style(32, 39);
export const yellow = style(33, 39);
export const cyan = style(36, 39);

/** `url` must be percent-encoded. */
export function hyperlink(text: string, url: string): string {
  return `${MARK}<${url} ${text}${MARK}< `;
}

/** Whether a stream is a terminal that can redraw its lines. */
export function canRedraw(stream: { isTerminal(): boolean }): boolean {
  return stream.isTerminal() && env("TERM") !== "dumb";
}

/** A result, for standard output. */
export function print(text: string): void {
  showLive([]);
  console.log(escapeControlCodes(text, Deno.stdout.isTerminal()));
}

export function printJson(data: object): void {
  // Control codes are escaped in JSON's own notation, so the data is unchanged.
  print(JSON.stringify(data, null, Deno.stdout.isTerminal() ? 2 : 0));
}

/** Progress or advice, for standard error. */
export function note(text: string): void {
  showLive([]);
  console.error(escapeControlCodes(text, Deno.stderr.isTerminal()));
}

let liveRows = 0;
/** Whether the user is typing. */
export let isHeld = false;

/** Shows rows that the next output replaces. Only a terminal gets them, and only the last that fit. */
export function showLive(rows: string[]): void {
  if (isHeld || liveRows + rows.length === 0 || !Deno.stderr.isTerminal()) return;
  const shown = rows.join("\n").split("\n").slice(2 - screenSize().rows);
  const erase = liveRows > 0 ? `\r\x1b[${liveRows}A\x1b[J` : "";
  liveRows = rows.length && shown.length;
  // With wrapping off each row takes one line, so the count of lines to erase is right.
  if (liveRows > 0) {
    console.error(`${erase}\x1b[?7l${escapeControlCodes(shown.join("\n"), true)}\x1b[?7h`);
  } else write(erase);
}

/** Erases the live rows, and shows none until the result is disposed of, so that the user can type. */
export function holdLiveRows(): Disposable {
  showLive([]);
  isHeld = true;
  return { [Symbol.dispose]: () => void (isHeld = false) };
}

export function screenSize(): { columns: number; rows: number } {
  const size = attempt(() => Deno.consoleSize());
  return size && size.columns > 10 && size.rows > 4 ? size : { columns: 80, rows: 24 };
}

const PROGRESS_INTERVAL_MS = 100;

let progressShownAt = 0;

export function showIndexing(done: number, total: number): void {
  if (performance.now() - progressShownAt < PROGRESS_INTERVAL_MS) return;
  progressShownAt = performance.now();
  showLive([dim(`Indexing: ${done} of ${total}`)]);
}

/** Writes to standard error as it stands, so the caller must have escaped any untrusted text. */
export function write(codes: string): void {
  writeAll(Deno.stderr, new TextEncoder().encode(codes));
}

export function escapeControlCodes(text: string, isTerminal: boolean): string {
  const visible = text.replace(CONTROL, (code, at) => {
    if (code === "\r" && at === text.length - 1) return code; // our line break follows it
    return `\\u${code.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
  return visible.replace(MARKED, (_, code, url) => {
    if (!isTerminal || Deno.noColor) return "";
    return code ? `\x1b[${code}` : `\x1b]8;;${url}\x1b\\`;
  });
}

/** Says why a command failed, and returns its exit code. */
export function reportFailure(error: unknown): number {
  if (error instanceof Interrupted) return INTERRUPTED;
  // What the system refuses is no bug of ours either, and needs no stack trace.
  const isExpected = error instanceof Failure || /\(os error \d+\)|--allow-/.test(messageOf(error));
  note(`${red("ibid:")} ${isExpected ? messageOf(error) : (error as Error).stack}`);
  return error instanceof UsageError ? 2 : 1;
}
