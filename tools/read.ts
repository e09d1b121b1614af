import { type Excerpt, MAX_LINE_LENGTH } from "../rag/excerpt.ts";
import { Failure, Unavailable } from "../workspace/errors.ts";
import { clip, count, formatBytes, isImage } from "../workspace/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { fitting, formatExcerpt, MAX_RESULT_BYTES, MAX_RESULT_LINES } from "./format.ts";
import { partsIn, rangesOf } from "./sections.ts";
import type { Tool, ToolOutput } from "./tool.ts";

/** A long line can be prose, so reading shows more of it than a search does. */
const MAX_READ_LINE_LENGTH = 5 * MAX_LINE_LENGTH;
/** In base64 this is just under the 5 MB that the strictest provider takes. */
const MAX_IMAGE_BYTES = 3_700_000;

export type ReadRequest = { path: string; start_line?: number; end_line?: number; part?: string };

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
    const { path, info } = workspace.file(args.path);
    const reading = readWindow(workspace, { ...args, path }, signal).then(({ excerpts, notes }) => {
      return [...excerpts.map(formatExcerpt), ...notes].join("\n");
    });
    if (!isImage(path)) return { text: await reading };
    // The words in it are for a model that cannot see, and for citing.
    const words = await reading.catch((error) => {
      if (error instanceof Unavailable) return error.message;
      throw error;
    });
    const type = (await import("../workspace/convert.ts")).imageType(workspace, path);
    const text = `${path} is an image of ${formatBytes(info.size)}. The text in it:\n${words}`;
    if (info.size > MAX_IMAGE_BYTES) return { text: `${text}\n[The image is too large to show.]` };
    return {
      text,
      image: { type, base64: workspace.readBytes({ path, size: info.size }).toBase64() },
    };
  },
};

/** As much of what was asked for as fits one result, and notes on how to get the rest. */
export async function readWindow(
  workspace: Workspace,
  { path, start_line, end_line = Infinity, part }: ReadRequest,
  signal?: AbortSignal,
): Promise<{ excerpts: Excerpt[]; notes: string[] }> {
  const isPlain = start_line === undefined && end_line === Infinity;
  const { lines, ranges, notes, again = "" } = await contentOf(
    workspace,
    path,
    part,
    isPlain,
    signal,
  );
  if (lines.length === 0) {
    return {
      excerpts: [],
      notes: [`${path} ${workspace.documents.needsConverter(path) ? "has no text" : "is empty"}.`],
    };
  }
  const first = start_line || 1;
  const wanted = (ranges ?? [[1, lines.length]])
    .map(([from, to]) => [Math.max(from, first), Math.min(to, end_line)]).filter(([from, to]) =>
      from <= to
    );
  if (wanted.length === 0) {
    const size = ranges
      ? `lines ${ranges.map((range) => range.join("-"))} in that part`
      : count(lines.length, "line");
    throw new Failure(
      `${path} has ${size}, so ${first}-${
        Math.min(end_line, Math.max(first, lines.length))
      } is no range in it.`,
    );
  }
  const excerpts: Excerpt[] = [];
  for (const [from, to] of wanted) {
    const rows = excerptOf(path, lines, from, Math.min(to, from + MAX_RESULT_LINES)).snippet.split(
      "\n",
    );
    const size =
      fitting(rows, MAX_RESULT_BYTES / wanted.length, MAX_RESULT_LINES / wanted.length).length || 1;
    const last = from + size - 1;
    excerpts.push(excerptOf(path, lines, from, last));
    if (lines.slice(from - 1, last).some((line) => line.length > MAX_READ_LINE_LENGTH)) {
      notes.push("[Long lines are cut at the … mark. grep shows the text around a match.]");
    }
    if (last < (ranges ? to : lines.length)) {
      notes.push(
        `[The file has ${lines.length} lines. For more, use start_line=${last + 1}${again}.]`,
      );
    }
  }
  if (notes.length > 0 && first === 1 && !part) {
    notes.push((await import("./summary.ts")).summaryOf(path, lines));
    if (workspace.documents.needsConverter(path)) notes.push(`[It has ${partsIn(lines)}.]`);
  }
  return { excerpts, notes: notes.filter(Boolean) };
}

/** Lines `first` to `last` of a file's `lines`, as far as it has them. */
export function excerptOf(path: string, lines: string[], first: number, last: number): Excerpt {
  const shown = lines.slice(first - 1, last).map((line) => clip(line, MAX_READ_LINE_LENGTH));
  return { path, start_line: first, end_line: first + shown.length - 1, snippet: shown.join("\n") };
}

/** `again` is what a call for the next lines must repeat. */
async function contentOf(
  workspace: Workspace,
  path: string,
  part: string | undefined,
  isPlain: boolean,
  signal?: AbortSignal,
): Promise<{ lines: string[]; notes: string[]; ranges?: [number, number][]; again?: string }> {
  const { documents } = workspace;
  const converter = documents.isPlainText(path) ? undefined : documents.converterOf(path);
  const again = part && ` and part=${part}`;
  if (converter?.some((word) => word.includes("{part}"))) {
    return { lines: await documents.linesOf(path, part, signal), notes: [], again };
  }
  if (converter && !documents.needsConverter(path)) {
    return await markup(workspace, path, part, isPlain, signal);
  }
  const lines = converter
    ? await documents.linesOf(path, "", signal)
    : await workspace.readLines(path);
  return { lines, notes: [], ranges: part ? rangesOf(path, lines, part) : undefined, again };
}

/** HTML is made readable, unless line numbers are given: those come from a search of its source. */
async function markup(
  workspace: Workspace,
  path: string,
  part: string | undefined,
  isPlain: boolean,
  signal?: AbortSignal,
): ReturnType<typeof contentOf> {
  const source = { lines: await workspace.readLines(path), notes: [] };
  if (part ? part === "source" : !isPlain) return source;
  try {
    const lines = await workspace.documents.linesOf(path, "", signal);
    const ranges = part && part !== "text" ? rangesOf(path, lines, part) : undefined;
    const notes = ["[This is the page's text. For its markup, use part=source.]"];
    return lines.length > 0
      ? { lines, notes, ranges, again: ` and part=${part ?? "text"}` }
      : source;
  } catch (error) {
    if (part || !(error instanceof Unavailable)) throw error;
    return {
      ...source,
      notes: [`[This is the markup. ${error.message.replace("read", "convert")}]`],
    };
  }
}
