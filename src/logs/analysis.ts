/** Counts a log's levels, errors and frames. Every table is bounded, so the log may be of any size. */
import { MAX_LINE_LENGTH } from "../system/excerpts.ts";
import { clip } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { holdsPrivateKey } from "../workspace/secrets.ts";
import { tryReadLines } from "../workspace/try_read.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Frame, frameResolver, framesIn } from "./frames.ts";
import { type Entry, entryOf, groupOf, isError, messageIn, soundsLikeFailure } from "./lines.ts";
import { eachLine } from "./stream.ts";

const MAX_KEYS = 250_000;
const MAX_REPORTED = 20;
const MAX_FRAMES_OF_ERROR = 5;
/** Go puts up to four lines between a panic and its first frame. */
const MAX_LINES_TO_FRAME = 5;
/** .NET's console logger writes the message on the line after this. */
const DOTNET_HEADING = /^(?:fail|crit): \S+\[\d+\]$/;

interface Message {
  /** Where the `message`, a whole line, first stands in the log. */
  line: number;
  message: string;
  /** What the line says, without its time and its other fields. */
  summary: string;
}

/** The repeats of a message may differ in their innermost frame in this repository. */
type Repeats<Place = Frame> = Message & { frames: Place[]; has_more_frames?: true };

/** `text` is null if the file here is shorter than the one that ran. */
export type SourceLine = Frame & { text: string | null };
export type Group = Repeats<SourceLine> & { count: number };

export interface LogReport {
  lines: number;
  levels: Record<string, number>;
  /** The most frequent first, as in each list. */
  errors: Group[];
  /** Lines with no level that sound like failures. */
  possible_errors: Group[];
  frames: (SourceLine & { count: number })[];
  /** How many errors and frames the lists leave out. */
  other_errors: number;
  other_possible_errors: number;
  other_frames: number;
}

/** A log may be too large to read whole, so private keys are looked for line by line. */
export async function analyzeLogFile(
  workspace: Workspace,
  named: string,
  signal?: AbortSignal,
): Promise<{ path: string; report: LogReport }> {
  const { path, absolute } = workspace.file(named);
  const bytes = Deno.openSync(absolute).readable;
  return { path, report: await analyzeLog(path, bytes, workspace, signal) };
}

export async function analyzeLog(
  name: string,
  bytes: ReadableStream<Uint8Array<ArrayBuffer>>,
  workspace: Workspace,
  signal?: AbortSignal,
): Promise<LogReport> {
  const resolve = frameResolver(workspace.list().map(({ path }) => path));
  const levels: Record<string, number> = {};
  const errors = new Errors(workspace);
  const frames = new Counts<Frame>();
  const lines = await eachLine(name, bytes, signal, (text, line) => {
    const entry = entryOf(text);
    if (entry.level) levels[entry.level] = (levels[entry.level] ?? 0) + 1;
    const ours: Frame[] = [];
    for (const frame of framesIn(entry.body)) {
      const path = resolve(frame.path);
      frames.add(path && `${path}:${frame.line}`, () => ({ ...frame, path: path! }));
      if (path) ours.push({ ...frame, path });
    }
    errors.read(entry, text, line, ours);
  });
  errors.settle();
  const withText = async <Row extends Frame>(frame: Row): Promise<Row & SourceLine> => {
    const source = await tryReadLines(workspace, frame.path);
    const text = source ? source[frame.line - 1] : "(the file cannot be read)";
    return { ...frame, text: text === undefined ? null : clip(text, MAX_LINE_LENGTH) };
  };
  const groupFrom = async (row: Repeats & { count: number }): Promise<Group> => {
    return { ...row, frames: await Promise.all(row.frames.map(withText)) };
  };
  return {
    lines,
    levels,
    errors: await Promise.all(errors.certain.top().map(groupFrom)),
    possible_errors: await Promise.all(errors.possible.top().map(groupFrom)),
    frames: await Promise.all(frames.top().map(withText)),
    other_errors: errors.certain.others(),
    other_possible_errors: errors.possible.others(),
    other_frames: frames.others(),
  };
}

/** Follows errors over their several lines, and counts them by message. */
class Errors {
  readonly certain = new Counts<Repeats>();
  readonly possible = new Counts<Repeats>();
  /** The errors that have no frame yet: a logged error, the exception under it, or both. */
  #open: (Message & { level?: string })[] = [];
  #linesLeft = 0;
  #traceback?: { frame?: Frame };

  constructor(readonly workspace: Workspace) {}

  read(entry: Entry, text: string, line: number, frames: Frame[]): void {
    const { body } = entry;
    const isOrdinary = entry.level && this.#open.length === 0 && !this.#traceback &&
      !isError(entry);
    if (!body || isOrdinary) return;
    const isIndented = body[0] === " " || body[0] === "\t";
    const last = this.#open.at(-1);
    const found = (): Message => ({ line, message: text, summary: messageIn(entry) });
    if (body.startsWith("Traceback (")) {
      if (!last?.level) this.settle();
      this.#traceback = {};
    } else if (this.#traceback && isIndented) {
      this.#traceback.frame = frames.at(-1) ?? this.#traceback.frame;
    } else if (this.#traceback) {
      // Python names the exception on the first line after a traceback that is not indented.
      this.#open.push(found());
      this.settle(this.#traceback.frame);
      this.#traceback = undefined;
    } else {
      // Logcat repeats the level on each frame of an error.
      const isFrame = body.includes("\tat ");
      const isNew = !isFrame && isError(entry);
      if (last && isIndented && DOTNET_HEADING.test(last.summary)) {
        last.summary += ` ${body.trim()}`;
      }
      if (!isFrame && (entry.level || (isNew && !last?.level))) this.settle();
      if (isNew) {
        this.#open.push({ ...found(), level: entry.level });
        this.#linesLeft = MAX_LINES_TO_FRAME;
      } else if (!entry.level && !isIndented && soundsLikeFailure(entry)) {
        this.#count(this.possible, found());
      }
      // Python's innermost frame comes last, also where one line holds a whole traceback.
      if (frames.length > 0) this.settle(frames.at(body.includes(", line ") ? -1 : 0));
      else if (!isIndented && this.#linesLeft-- === 0) this.settle();
    }
  }

  settle(frame?: Frame): void {
    while (this.#open.length > 0) this.#count(this.certain, this.#open.shift()!, frame);
  }

  #count(counts: Counts<Repeats>, { line, message, summary }: Message, frame?: Frame): void {
    const isSecret = holdsPrivateKey(message) || holdsPrivateKey(summary);
    const row = counts.add(isSecret ? undefined : groupOf(summary), () => ({
      line,
      message: clip(this.workspace.mask(message), MAX_LINE_LENGTH),
      summary: clip(this.workspace.mask(summary), MAX_LINE_LENGTH),
      frames: [],
    }));
    if (!row || !frame) return;
    if (row.frames.some(({ path, line }) => path === frame.path && line === frame.line)) return;
    if (row.frames.length < MAX_FRAMES_OF_ERROR) row.frames.push(frame);
    else row.has_more_frames = true;
  }
}

/** Counts by key, and keeps the first value of each. */
class Counts<Value extends object> {
  readonly #rows = new Map<string, Value & { count: number }>();
  #total = 0;

  add(key: string | undefined, value: () => Value): Value | undefined {
    this.#total++;
    if (!key) return;
    const row = this.#rows.get(key);
    if (row) {
      row.count++;
      return row;
    }
    // When the table is full, drop its rarer half, so that a frequent error that begins late is still counted.
    if (this.#rows.size === MAX_KEYS) {
      warn(
        `The log has over ${MAX_KEYS} different rows, so the counts of rare ones may be too low.`,
      );
      const byCount = [...this.#rows].sort(([, a], [, b]) => b.count - a.count);
      for (const [rare] of byCount.slice(MAX_KEYS / 2)) this.#rows.delete(rare);
    }
    // Copy the strings, since a slice would keep its whole piece of the log in memory.
    this.#rows.set(structuredClone(key), { count: 1, ...structuredClone(value()) });
    return this.#rows.get(key);
  }

  top(): (Value & { count: number })[] {
    return [...this.#rows.values()].sort((a, b) => b.count - a.count).slice(0, MAX_REPORTED);
  }

  others(): number {
    return this.top().reduce((rest, { count }) => rest - count, this.#total);
  }
}
