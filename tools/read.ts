import { type Excerpt, MAX_LINE_LENGTH } from "../rag/excerpt.ts";
import { Failure } from "../workspace/errors.ts";
import { clip, count } from "../workspace/text.ts";
import { fitting, formatExcerpt, MAX_RESULT_LINES } from "./format.ts";
import type { Tool } from "./tool.ts";

/** A long line can be prose, so reading shows more of it than a search does. */
const MAX_READ_LINE_LENGTH = 5 * MAX_LINE_LENGTH;

export const readFile: Tool<{ path: string; start_line?: number; end_line?: number }> = {
  name: "read_file",
  description: `Read a file's numbered lines, up to ${MAX_RESULT_LINES} at a time.`,
  parameters: {
    path: { type: "string" },
    start_line: { type: "integer", optional: true },
    end_line: { type: "integer", optional: true },
  },
  async run(args, { index: { workspace } }): Promise<string> {
    const { path } = workspace.file(args.path);
    const lines = await workspace.readLines(path);
    if (lines.length === 0) return `${path} is empty.`;
    const start_line = args.start_line || 1;
    const wantedEnd = args.end_line ?? lines.length;
    if (start_line > Math.min(wantedEnd, lines.length)) {
      const size = count(lines.length, "line");
      throw new Failure(`${path} has ${size}, so ${start_line}-${wantedEnd} is no range in it.`);
    }
    const window = lines.slice(start_line - 1, Math.min(wantedEnd, start_line + MAX_RESULT_LINES));
    const shown = fitting(window.map((line) => clip(line, MAX_READ_LINE_LENGTH)));
    const end_line = start_line + shown.length - 1;
    const parts = [formatExcerpt({ path, start_line, end_line, snippet: shown.join("\n") })];
    if (shown.some((line, at) => line !== window[at])) {
      parts.push("[Long lines are cut at the … mark. grep shows the text around a match.]");
    }
    if (end_line < lines.length) {
      parts.push(`[The file has ${lines.length} lines. For more, use start_line=${end_line + 1}.]`);
    }
    return parts.join("\n");
  },
};

/** Lines `first` to `last` of a file's `lines`, as far as it has them. */
export function excerptOf(path: string, lines: string[], first: number, last: number): Excerpt {
  const shown = lines.slice(first - 1, last).map((line) => clip(line, MAX_READ_LINE_LENGTH));
  return { path, start_line: first, end_line: first + shown.length - 1, snippet: shown.join("\n") };
}
