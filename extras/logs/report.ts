/** Reads a log as a stream. Every table here is bounded, so its size does not matter. */
import { stripAnsiCode } from "@std/fmt/colors";
import { renderToolText } from "../../cli/render.ts";
import type { Invocation } from "../../extra.ts";
import { formatLine } from "../../tools/format.ts";
import { Failure } from "../../workspace/errors.ts";
import { holdsPrivateKey } from "../../workspace/secrets.ts";
import { clip, count, MAX_LINE_LENGTH } from "../../workspace/text.ts";
import { Outside, type Workspace } from "../../workspace/workspace.ts";
import { type Frame, frameResolver, framesIn, MAX_LINE_READ } from "./frames.ts";
import { groupOf, isError, levelOf } from "./lines.ts";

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

/** Each error and frame is shown as a line that can be cited, under its count. */
export function formatReport(path: string, report: LogReport): string {
  const levels = Object.entries(report.levels).sort(([, a], [, b]) => b - a)
    .map(([level, total]) => `${total} ${level}`);
  const errors = report.errors.flatMap(({ count: times, line, message }) => [
    `  ${count(times, "time")}, first at`,
    `    ${formatLine({ path, line, text: message })}`,
  ]);
  const frames = report.frames.flatMap(({ count: times, text, ...frame }) => [
    `  ${count(times, "time")}`,
    `    ${formatLine({ ...frame, text: text ?? "(past the end of the file as it is here)" })}`,
  ]);
  const section = (title: string, rows: string[], others: number, noun: string): string[] => [
    rows.length > 0 ? `\n${title}` : `\n${title}: none`,
    ...rows,
    ...others > 0 ? [`  [${count(others, noun)} not shown.]`] : [],
  ];
  return [
    `${count(report.lines, "line")}; ${levels.join(", ") || "no levels found"}`,
    ...section("Errors", errors, report.other_errors, "rarer error"),
    ...section(
      "Stack frames in this repository",
      frames,
      report.other_frames,
      "rarer or outside frame",
    ),
  ].join("\n");
}

export async function logs(invocation: Invocation): Promise<void> {
  const [file] = invocation.operands;
  const { workspace } = invocation;
  try {
    const { path, bytes } = file === "-"
      ? { path: "stdin", bytes: Deno.stdin.readable }
      : workspace.stream(file);
    const report = await analyzeLog(path, bytes, workspace);
    invocation.output(report, () => renderToolText(formatReport(path, report)));
  } catch (error) {
    if (!(error instanceof Outside)) throw error;
    throw new Failure(`${file} is outside the repository. Pipe it in: ibid logs - < ${file}`);
  }
}
