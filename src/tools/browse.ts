/** The tools `grep` and `list_files`, for when a model knows the exact text or wants to look around. */
import { findLines } from "../rag/find.ts";
import { sourceFirst } from "../rag/kinds.ts";
import { clipLine, type Excerpt, formatExcerpt, formatLine } from "../system/excerpts.ts";
import { itemsThatFit, truncated } from "../system/limits.ts";
import { clip, count, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { filesMatching, filesUnder } from "../workspace/globs.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Tool, ToolContext } from "./tool.ts";

const MAX_MATCHES = 100;
const MAX_CONTEXT_LINES = 20;

interface GrepRequest {
  pattern: string;
  glob?: string;
  context?: number;
  offset?: number;
}

export const grep: Tool<GrepRequest> = {
  name: "grep",
  description:
    "Find the lines that match a regular expression, in files that match glob, source first. " +
    "context adds lines around each. offset skips matches.",
  parameters: {
    pattern: { type: "string" },
    glob: { type: "string", optional: true },
    context: { type: "integer", optional: true },
    offset: { type: "integer", optional: true },
  },
  run: matchingLines,
};

export const listFiles: Tool<{ path?: string; glob?: string }> = {
  name: "list_files",
  description: "List the files under a folder, or those matching a glob such as *.py.",
  parameters: {
    path: { type: "string", optional: true },
    glob: { type: "string", optional: true },
  },
  run: ({ path, glob }, { index }) => filesIn(index.workspace, path, glob),
};

async function matchingLines(
  { pattern, glob, context = 0, offset = 0 }: GrepRequest,
  { index: { workspace }, signal }: ToolContext,
): Promise<string> {
  const files = sourceFirst(filesMatching(workspace, glob));
  const all = await findLines(workspace, pattern, files, offset + MAX_MATCHES + 1, signal);
  if (all.length === 0) return "No lines match. To ignore case, start with (?i).";
  if (all.length <= offset) return `There are only ${count(all.length, "matching line")}.`;
  const matches = all.slice(offset);
  if (context > MAX_CONTEXT_LINES) warn(`The context is cut to ${MAX_CONTEXT_LINES} lines.`);
  const rows = context > 0
    ? withContext(matches, Math.min(context, MAX_CONTEXT_LINES), workspace)
    : matches.map(({ path, start_line: line, snippet: text }) => formatLine({ path, line, text }));
  const describeRest = (_: number, kept: number): string => {
    const next = offset + Math.max(1, kept);
    return `More lines match ${clip(pattern, 60)}. For the next ones, use offset=${next}.`;
  };
  return truncated(rows, describeRest, { items: MAX_MATCHES }).filter(Boolean).join("\n");
}

/** One item for each match, with the lines around it that no earlier item has. */
function withContext(matches: Excerpt[], context: number, workspace: Workspace): string[] {
  let file = { path: "", lines: [] as string[], shownTo: 0 };
  return matches.map(({ path, start_line: line, snippet }) => {
    if (path !== file.path) {
      file = { path, lines: splitLines(workspace.readText(path)), shownTo: 0 };
    }
    const start_line = Math.max(file.shownTo + 1, line - context);
    const end_line = file.shownTo = Math.min(file.lines.length, line + context);
    const lines = file.lines.slice(start_line - 1, end_line).map((text, at) =>
      start_line + at === line ? snippet : clipLine(text)
    );
    return lines.length > 0
      ? formatExcerpt({ path, start_line, end_line, snippet: lines.join("\n") })
      : "";
  });
}

function filesIn(workspace: Workspace, path = ".", glob?: string): string {
  const { folder, paths } = filesUnder(workspace, path, glob);
  if (paths.length === 0) return "No files match.";
  if (itemsThatFit(paths).length === paths.length) return paths.join("\n");
  const groups = Map.groupBy(paths, (file) => {
    return file.slice(0, file.indexOf("/", folder.length) + 1 || undefined);
  });
  const rows = [...groups].map(([name, files]) => {
    return files.length > 1 ? `${name} (${count(files.length, "file")})` : files[0];
  });
  const hint = "Give a folder as path, or a narrower glob.";
  const shown = truncated(rows, (left) => `${left} more entries are not listed. ${hint}`);
  return [`[${paths.length} files, grouped by folder. ${hint}]`, ...shown].join("\n");
}
