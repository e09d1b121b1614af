/** Reads a log as a stream. Every table here is bounded, so its size does not matter. */
import { stripAnsiCode } from "@std/fmt/colors";
import { MAX_LINE_LENGTH } from "../rag/excerpt.ts";
import { Failure } from "../workspace/errors.ts";
import { holdsPrivateKey } from "../workspace/secrets.ts";
import { clip } from "../workspace/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Frame, frameResolver, framesIn } from "./frames.ts";
import { groupOf, isError, levelOf } from "./log_lines.ts";

const MAX_LINE_READ = 8000;
const MAX_KEYS = 5000;
const MAX_REPORTED = 20;

export interface LogReport {
  lines: number;
  levels: Record<string, number>;
  /** The most frequent first. `line` is where the `message` first stands in the log. */
  errors: { count: number; line: number; message: string }[];
  /** `text` is null if the file here is shorter than the one that ran. */
  frames: (Frame & { count: number; text: string | null })[];
  /** How many errors and frames the two lists leave out. */
  other_errors: number;
  other_frames: number;
}

export async function analyzeLog(
  name: string,
  bytes: ReadableStream<Uint8Array<ArrayBuffer>>,
  workspace: Workspace,
  signal?: AbortSignal,
): Promise<LogReport> {
  const resolve = frameResolver(workspace.list().map(({ path }) => path));
  const levels: Record<string, number> = {};
  const errors = new Counts<{ line: number; message: string }>();
  const frames = new Counts<Frame>();
  let isInTraceback = false;
  const lines = await eachLine(name, bytes, signal, (text, line) => {
    const level = levelOf(text);
    if (level) levels[level] = (levels[level] ?? 0) + 1;
    // Python names the exception on the first line after a traceback that is not indented.
    const endsTraceback = isInTraceback && /^\S/.test(text);
    isInTraceback = text.startsWith("Traceback (") || (isInTraceback && !endsTraceback);
    if ((endsTraceback || isError(text, level)) && !holdsPrivateKey(text)) {
      const message = clip(text, MAX_LINE_LENGTH);
      errors.add(groupOf(message), { line, message });
    }
    for (const frame of framesIn(text)) {
      const path = resolve(frame.path);
      frames.add(path && `${path}:${frame.line}`, { ...frame, path: path! });
    }
  });
  const [topErrors, topFrames] = [errors.top(), frames.top()];
  const located = await Promise.all(topFrames.map(async (frame) => {
    const text = (await workspace.readLines(frame.path).catch(() => []))[frame.line - 1];
    return { ...frame, text: text === undefined ? null : clip(text, MAX_LINE_LENGTH) };
  }));
  const others = {
    other_errors: errors.without(topErrors),
    other_frames: frames.without(topFrames),
  };
  return { lines, levels, errors: topErrors, frames: located, ...others };
}

/** Returns how many lines there were. The end of a very long one is dropped as it comes. */
async function eachLine(
  name: string,
  bytes: ReadableStream<Uint8Array<ArrayBuffer>>,
  signal: AbortSignal | undefined,
  visit: (text: string, line: number) => void,
): Promise<number> {
  let [count, partial] = [0, ""];
  for await (const piece of bytes.pipeThrough(new TextDecoderStream(), { signal })) {
    if (count === 0 && piece.slice(0, 100).includes("\0")) {
      throw new Failure(
        `${name} is not UTF-8 text: it is binary or compressed, or was saved as UTF-16.`,
      );
    }
    const lines = (partial + piece).split("\n");
    partial = lines.pop()!.slice(0, MAX_LINE_READ);
    for (const line of lines) visit(plain(line), ++count);
  }
  if (partial) visit(plain(partial), ++count);
  return count;
}

function plain(line: string): string {
  const kept = line.slice(0, MAX_LINE_READ).trimEnd();
  return kept.includes("\x1b") ? stripAnsiCode(kept) : kept;
}

/** Counts by key, and keeps the first value of each. */
class Counts<Value extends object> {
  readonly #rows = new Map<string, Value & { count: number }>();
  #total = 0;

  add(key: string | undefined, value: Value): void {
    this.#total++;
    if (!key) return;
    const row = this.#rows.get(key);
    if (row) return void row.count++;
    // When full, the rarer half makes room, so a frequent error that begins late is still found.
    if (this.#rows.size === MAX_KEYS) {
      const byCount = [...this.#rows].sort(([, a], [, b]) => b.count - a.count);
      for (const [rare] of byCount.slice(MAX_KEYS / 2)) this.#rows.delete(rare);
    }
    // A slice of a string keeps the whole piece of the log alive, and a copy does not.
    this.#rows.set(structuredClone(key), { count: 1, ...structuredClone(value) });
  }

  top(): (Value & { count: number })[] {
    return [...this.#rows.values()].sort((a, b) => b.count - a.count).slice(0, MAX_REPORTED);
  }

  without(rows: { count: number }[]): number {
    return rows.reduce((rest, { count }) => rest - count, this.#total);
  }
}
