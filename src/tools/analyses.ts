/** The tools that analyse a repository. Their work is done elsewhere, and is loaded on first use. */
import { checkCitations } from "../../agent.ts";
import { faultOf, isFaulty, type Reference } from "../citations/references.ts";
import { unplacedWarning } from "../citations/repair.ts";
import type { HistoryRequest } from "../git/history.ts";
import { citationOf } from "../system/excerpts.ts";
import { Access } from "./access.ts";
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

export const verifyCitations: Tool<{ text: string }> = {
  name: "verify_citations",
  description: "Check each path:line citation in a text: do the lines exist, and do they have " +
    "the names, numbers and quotes of the sentence that cites them?",
  parameters: { text: { type: "string" } },
  async run({ text }, { index, signal }): Promise<string> {
    const { references, unplaced } = await checkCitations(text, {
      index,
      signal,
      access: new Access(index.workspace),
    });
    const { faulty = [], sound = [] } = Object.groupBy(
      references,
      (one) => isFaulty(one) ? "faulty" : "sound",
    );
    const verdictOf = (one: Reference): string =>
      `${citationOf(one)} is ${one.status === "missing" ? one.status : one.support}`;
    return [
      ...unplaced.map(unplacedWarning),
      ...faulty.map((one) => `${verdictOf(one)}: ${faultOf(one)}`),
      ...sound.map(verdictOf),
    ].join("\n") || "The text cites no lines.";
  },
};
