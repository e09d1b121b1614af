/** The tool `list_files`, and the lines that `grep` shows around its matches. */
import { clipLine, type Excerpt, formatExcerpt } from "../system/excerpts.ts";
import { itemsThatFit, truncated } from "../system/limits.ts";
import { count, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { filesUnder } from "../workspace/globs.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Tool } from "./tool.ts";

const MAX_CONTEXT_LINES = 20;

export const listFiles: Tool<{ path?: string; glob?: string }> = {
  name: "list_files",
  description: "List the files under a folder, or those matching a glob such as *.py.",
  parameters: {
    path: { type: "string", optional: true },
    glob: { type: "string", optional: true },
  },
  run: ({ path, glob }, { index }) => filesIn(index.workspace, path, glob),
};

/** One item for each match, with the lines around it that no earlier item has. */
export function withContext(matches: Excerpt[], wanted: number, workspace: Workspace): string[] {
  if (wanted > MAX_CONTEXT_LINES) warn(`The context is cut to ${MAX_CONTEXT_LINES} lines.`);
  const context = Math.min(wanted, MAX_CONTEXT_LINES);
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
