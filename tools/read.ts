/** `read_file`: as much of a file as fits one result, and notes on the rest. */
import { Failure, warn } from "../workspace/errors.ts";
import { clip, count, type Excerpt, isImage, MAX_LINE_LENGTH } from "../workspace/text.ts";
import type { Content, ReadRequest, Workspace } from "../workspace/workspace.ts";
import { formatExcerpt, itemsThatFit, MAX_RESULT_BYTES, MAX_RESULT_LINES } from "./format.ts";
import type { Tool, ToolOutput } from "./tool.ts";

export const readFile: Tool<ReadRequest> = {
  name: "read_file",
  description: `Read ${MAX_RESULT_LINES} numbered lines of code, a document, an image or data. ` +
    "part picks pages, a sheet or a variable[slice].",
  parameters: {
    path: { type: "string" },
    start_line: { type: "integer", optional: true },
    end_line: { type: "integer", optional: true },
    part: { type: "string", optional: true },
  },
  async run(args, { index: { workspace }, signal }): Promise<ToolOutput> {
    const { path } = workspace.file(args.path);
    const reading = readWindow(workspace, { ...args, path }, { signal })
      .then(({ excerpts, notes }) => [...excerpts.map(formatExcerpt), ...notes].join("\n"));
    const { documents } = workspace;
    return documents && isImage(path)
      ? await documents.imageOf(path, reading)
      : { text: await reading };
  },
};

/** A long line can be prose, so reading shows more of it than a search does. */
const MAX_READ_LINE_LENGTH = 5 * MAX_LINE_LENGTH;

export interface WindowOptions {
  signal?: AbortSignal;
  /** Words how to go on from `line`; as `read_file` takes it, unless given. */
  howToGoOn?: (line: number, part?: string) => string;
}

export async function readWindow(
  workspace: Workspace,
  request: ReadRequest,
  { signal, howToGoOn = asArguments }: WindowOptions = {},
): Promise<{ excerpts: Excerpt[]; notes: string[] }> {
  const { path } = request;
  const content = await workspace.documents?.contentOf(request, signal) ??
    { lines: await workspace.readLines(path) };
  const { lines, ranges, part } = content;
  const isDocument = workspace.documents?.needsConverter(path);
  if (lines.length === 0) {
    return { excerpts: [], notes: [`${path} ${isDocument ? "has no text" : "is empty"}.`] };
  }
  const notes = content.note ? [`[${content.note}]`] : [];
  const wanted = wantedRanges(request, content);
  const excerpts = wanted.map(([from, to]) => {
    const { snippet } = excerptOf(path, lines, from, Math.min(to, from + MAX_RESULT_LINES));
    const share = 1 / wanted.length;
    const rows = itemsThatFit(
      snippet.split("\n"),
      share * MAX_RESULT_BYTES,
      share * MAX_RESULT_LINES,
    );
    const last = from + Math.max(0, rows.length - 1);
    if (lines.slice(from - 1, last).some((line) => line.length > MAX_READ_LINE_LENGTH)) {
      const note =
        `Long lines of ${path} are cut at the … mark. A search for a pattern shows more.`;
      warn(note);
      notes.push(`[${note}]`);
    }
    if (last < (ranges ? to : lines.length)) {
      notes.push(`[The file has ${lines.length} lines. For more, ${howToGoOn(last + 1, part)}.]`);
    }
    return excerptOf(path, lines, from, last);
  });
  const isStartOnly = notes.length > 0 && excerpts[0].start_line === 1 && !request.part;
  if (isStartOnly) notes.push(content.overview?.() ?? "");
  return { excerpts, notes: notes.filter(Boolean) };
}

/** Lines `first` to `last` of a file's `lines`, as far as it has them. */
export function excerptOf(path: string, lines: string[], first: number, last: number): Excerpt {
  const shown = lines.slice(first - 1, last).map((line) => clip(line, MAX_READ_LINE_LENGTH));
  if (shown.some((line) => line.includes("\ufffd"))) {
    warn(
      `${path} is not UTF-8 text, or was damaged: each \ufffd stands for bytes that are not shown.`,
    );
  }
  return { path, start_line: first, end_line: first + shown.length - 1, snippet: shown.join("\n") };
}

function wantedRanges(request: ReadRequest, { lines, ranges }: Content): number[][] {
  const first = request.start_line || 1;
  const last = request.end_line ?? Math.max(first, lines.length);
  const wanted = (ranges ?? [[1, lines.length]])
    .map(([from, to]) => [Math.max(from, first), Math.min(to, last)])
    .filter(([from, to]) => from <= to);
  if (wanted.length > 0) return wanted;
  const listed = ranges?.map((range) => range.join("-"));
  const size = listed ? `lines ${listed} in that part` : count(lines.length, "line");
  throw new Failure(`${request.path} has ${size}, so ${first}-${last} is not a range in it.`);
}

function asArguments(line: number, part?: string): string {
  return `use start_line=${line}${part ? ` and part=${part}` : ""}`;
}
