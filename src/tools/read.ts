/** The tools that show code, `search_code` and `read_file`. Each says what it leaves out. */
import { Failure, warn } from "../system/errors.ts";
import {
  formatExcerpt,
  itemsThatFit,
  MAX_RESULT_BYTES,
  MAX_RESULT_LINES,
  truncated,
} from "../system/excerpts.ts";
import { clip, count, type Evidence, type Excerpt, MAX_LINE_LENGTH } from "../system/text.ts";
import type { ReadOptions, ReadRequest, Workspace } from "../workspace/workspace.ts";
import type { Tool, ToolOutput } from "./tool.ts";

const SEARCH_LINES = 100;
const MAX_HITS = 20;
/** A long line can be prose, so reading shows more of it than a search does. */
const MAX_READ_LINE_LENGTH = 5 * MAX_LINE_LENGTH;

export const searchCode: Tool<{ query: string; limit?: number }> = {
  name: "search_code",
  description: "Find the code that best fits some keywords or a symbol's name.",
  parameters: { query: { type: "string" }, limit: { type: "integer", optional: true } },
  async run({ query, limit }, { index, signal }): Promise<string> {
    const limits = limit ? { limit: Math.min(limit, MAX_HITS) } : { budget: SEARCH_LINES };
    const hits = await index.search(query, { ...limits, signal });
    if (hits.length === 0) return "Nothing matches. Try other words, or another tool.";
    const rest = (left: number): string =>
      `${left} more hits do not fit. Use a more specific query.`;
    return truncated(hits.map(formatExcerpt), rest).join("\n");
  },
};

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
    const reading = readPage(workspace, { ...args, path }, { signal })
      .then(({ excerpts, notes }) => [...excerpts.map(formatExcerpt), ...notes].join("\n"));
    return await workspace.documents?.imageOf(path, reading) ?? { text: await reading };
  },
};

export async function readPage(
  workspace: Workspace,
  request: ReadRequest,
  options: ReadOptions,
): Promise<Evidence> {
  if (workspace.documents) return await workspace.documents.read(request, options);
  if (request.part) throw new Failure(`${request.path} is read as plain text, which has no parts.`);
  return pageOfLines(await workspace.readLines(request.path), request, options);
}

/** What fits of the lines that are asked for, in a `share` of one result. More is offered up to `end`. */
export function pageOfLines(
  lines: string[],
  { path, start_line, end_line, part }: ReadRequest,
  { howToGoOn = asArguments }: ReadOptions,
  { share = 1, end = lines.length } = {},
): Evidence {
  if (lines.length === 0) return { excerpts: [], notes: [`${path} is empty.`] };
  const first = start_line || 1;
  const wanted = end_line ?? Math.max(first, lines.length);
  if (first > Math.min(wanted, lines.length)) {
    const size = count(lines.length, "line");
    throw new Failure(`${path} has ${size}, so ${first}-${wanted} is not a range in it.`);
  }
  const rows = excerptOf(path, lines, first, Math.min(wanted, first + MAX_RESULT_LINES)).snippet
    .split("\n");
  const fitting = itemsThatFit(rows, share * MAX_RESULT_BYTES, share * MAX_RESULT_LINES);
  const last = first + Math.max(0, fitting.length - 1);
  const notes: string[] = [];
  if (lines.slice(first - 1, last).some((line) => line.length > MAX_READ_LINE_LENGTH)) {
    const note = `Long lines of ${path} are cut at the … mark. A search for a pattern shows more.`;
    warn(note);
    notes.push(`[${note}]`);
  }
  if (last < end) {
    notes.push(`[The file has ${lines.length} lines. For more, ${howToGoOn(last + 1, part)}.]`);
  }
  return { excerpts: [excerptOf(path, lines, first, last)], notes };
}

/** Lines `first` to `last` of a file's `lines`, as far as it has them. */
export function excerptOf(path: string, lines: string[], first: number, last: number): Excerpt {
  const shown = lines.slice(first - 1, last).map((line) => clip(line, MAX_READ_LINE_LENGTH));
  const snippet = shown.join("\n");
  const damage =
    "is not UTF-8 text, or was damaged: each \ufffd stands for bytes that are not shown.";
  if (snippet.includes("\ufffd")) warn(`${path} ${damage}`);
  return { path, start_line: first, end_line: first + shown.length - 1, snippet };
}

function asArguments(line: number, part?: string): string {
  return `use start_line=${line}${part ? ` and part=${part}` : ""}`;
}
