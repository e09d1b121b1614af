/** `ibid logs` sums up a log that is in the repository, or is piped in. */
import { analyzeLog, analyzeLogFile } from "../logs/analysis.ts";
import { formatReport } from "../logs/report.ts";
import { Failure } from "../system/errors.ts";
import { Outside } from "../workspace/boundary.ts";
import type { Invocation } from "./invocation.ts";
import { renderToolText } from "./render.ts";

export async function logs(invocation: Invocation): Promise<void> {
  const [file] = invocation.operands;
  const { workspace } = invocation;
  try {
    const { path, report } = file === "-"
      ? { path: "stdin", report: await analyzeLog("stdin", Deno.stdin.readable, workspace) }
      : await analyzeLogFile(workspace, file);
    invocation.output(report, () => renderToolText(formatReport(path, report)));
  } catch (error) {
    if (!(error instanceof Outside)) throw error;
    throw new Failure(`${file} is outside the repository. Pipe it in: ibid logs - < ${file}`);
  }
}
