/** Logs and tracebacks: their levels, their repeated errors, and their frames in this repository. */
import type { Extra } from "../../extra.ts";
import type { Evidence } from "../../src/system/excerpts.ts";
import type { Tool } from "../../src/tools/tool.ts";

const analyzeLogFile: Tool<{ path: string }> = {
  name: "analyze_log",
  description: "Sum up a log: levels, repeated errors, and stack frames in this repository.",
  parameters: { path: { type: "string" } },
  async run(args, { index: { workspace }, signal }): Promise<string> {
    const { analyzeLogFile } = await import("../../src/logs/analysis.ts");
    const { formatReport } = await import("../../src/logs/report.ts");
    const { path, report } = await analyzeLogFile(workspace, args.path, signal);
    return formatReport(path, report);
  },
};

export const logs: Extra = {
  readTools: [analyzeLogFile],
  commands: {
    logs: {
      usage: "FILE|-",
      summary: "a log's levels, repeated errors and stack frames",
      group: "Look, with no model",
      run: async (invocation) => (await import("../../src/logs/report.ts")).logs(invocation),
    },
  },
  async material({ question, input = "", index }): Promise<Evidence | undefined> {
    const text = `${question}\n${input}`;
    if (/:\d|line \d|php\(\d/.test(text)) {
      return (await import("../../src/logs/frames.ts")).linesOfFrames(text, index.workspace);
    }
  },
};
