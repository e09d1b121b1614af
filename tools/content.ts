/** Which lines a request to read means: a file's own, its conversion's, or those of one part. */
import { Unavailable } from "../workspace/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { rangesOf } from "./sections.ts";

export type ReadRequest = { path: string; start_line?: number; end_line?: number; part?: string };

export interface Content {
  lines: string[];
  /** Those that the part picks, where it leaves their numbers as they are. */
  ranges?: [number, number][];
  /** What a request for the next lines must give as its part. */
  part?: string;
  note?: string;
}

export async function contentOf(
  workspace: Workspace,
  request: ReadRequest,
  signal?: AbortSignal,
): Promise<Content> {
  const { path, part } = request;
  const { documents } = workspace;
  const converter = documents.isPlainText(path) ? undefined : documents.converterOf(path);
  if (converter?.some((word) => word.includes("{part}"))) {
    return { lines: await documents.linesOf(path, part, signal), part };
  }
  if (converter && !documents.needsConverter(path)) return await pageOf(workspace, request, signal);
  const lines = await workspace.readLines(path, signal);
  return { lines, ranges: part ? rangesOf(path, lines, part) : undefined, part };
}

/** HTML is made readable, unless line numbers are given: those come from a search of its source. */
async function pageOf(
  workspace: Workspace,
  { path, start_line, end_line, part }: ReadRequest,
  signal?: AbortSignal,
): Promise<Content> {
  const source = { lines: await workspace.readLines(path) };
  if (part ? part === "source" : start_line || end_line) return source;
  try {
    const lines = await workspace.documents.linesOf(path, "", signal);
    if (lines.length === 0) return source;
    const ranges = part && part !== "text" ? rangesOf(path, lines, part) : undefined;
    const note = 'This is the page\'s text. Its markup is the part "source".';
    return { lines, ranges, note, part: part ?? "text" };
  } catch (error) {
    if (part || !(error instanceof Unavailable)) throw error;
    return { ...source, note: `This is the markup. ${error.message}` };
  }
}
