/** The tools that analyse a repository. Their work is done elsewhere, and is loaded on first use. */
import type { HistoryRequest } from "../git/history.ts";
import type { Tool } from "./tool.ts";

export const repoMap: Tool<{ path?: string }> = {
  name: "repo_map",
  description:
    "Show the most important files with their symbols and imports, or one file's outline.",
  parameters: { path: { type: "string", optional: true } },
  run: async ({ path }, { index, signal }) => {
    const { mapOf } = await import("../structure/map.ts");
    return (await mapOf(index.workspace, path, undefined, signal)).text;
  },
};

export const trace: Tool<{ symbol: string; depth?: number }> = {
  name: "trace",
  description: "Find a symbol's definition, callers and callees, by name.",
  parameters: { symbol: { type: "string" }, depth: { type: "integer", optional: true } },
  run: async ({ symbol, depth }, { index, signal }) => {
    const { formatTrace, traceSymbol } = await import("../structure/trace.ts");
    return formatTrace(await traceSymbol(index, symbol, depth, signal));
  },
};

export const analyzeLog: Tool<{ path: string }> = {
  name: "analyze_log",
  description: "Sum up a log: levels, repeated errors, and stack frames in this repository.",
  parameters: { path: { type: "string" } },
  async run(args, { index: { workspace }, signal }): Promise<string> {
    const { analyzeLogFile } = await import("../logs/analysis.ts");
    const { formatReport } = await import("../logs/report.ts");
    const { path, report } = await analyzeLogFile(workspace, args.path, signal);
    return formatReport(path, report);
  },
};

export const history: Tool<HistoryRequest> = {
  name: "history",
  description: "Read git history: recent commits, of a path if given. With path and lines, the " +
    "commits that changed those lines, and why. With revision, the diff of a commit or of a..b.",
  parameters: {
    path: { type: "string", optional: true },
    start_line: { type: "integer", optional: true },
    end_line: { type: "integer", optional: true },
    revision: { type: "string", optional: true },
    offset: { type: "integer", optional: true },
  },
  run: async (request, { index, signal }) =>
    (await import("../git/history.ts")).readHistory(request, index.workspace, signal),
};
