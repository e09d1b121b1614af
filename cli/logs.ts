import { analyzeLog } from "../tools/log_report.ts";
import { formatReport } from "../tools/logs.ts";
import { Failure } from "../workspace/errors.ts";
import { Outside } from "../workspace/workspace.ts";
import type { Invocation } from "./invocation.ts";
import { renderToolText } from "./render.ts";

export async function logs(invocation: Invocation): Promise<void> {
  const [file] = invocation.expect("FILE|-");
  const { workspace } = invocation;
  try {
    const { path, bytes } = file === "-"
      ? { path: "stdin", bytes: Deno.stdin.readable }
      : workspace.stream(file);
    const report = await analyzeLog(path, bytes, workspace);
    invocation.output(report, () => renderToolText(formatReport(path, report)));
  } catch (error) {
    if (!(error instanceof Outside)) throw error;
    throw new Failure(`${file} is outside the repository. Pipe it in: ibid logs - < ${file}`);
  }
}
