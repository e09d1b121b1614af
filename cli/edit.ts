import { wordsOf } from "../tools/command.ts";
import { changedPaths } from "../tools/patch.ts";
import { UsageError } from "../workspace/errors.ts";
import { mayRun } from "../workspace/programs.ts";
import { NO_TERMINAL } from "./approval.ts";
import { exitCodeOf, requestOf } from "./ask.ts";
import type { Invocation } from "./invocation.ts";
import { Talk } from "./talk.ts";
import { warn } from "../workspace/warnings.ts";

export async function edit(invocation: Invocation): Promise<number> {
  const { workspace, settings } = invocation;
  invocation.expect("TASK...");
  const talk = new Talk(invocation);
  if (!talk.model) {
    throw new UsageError("Editing needs a model. Run ibid config, or add --base-url URL.");
  }
  if (!workspace.writable) throw new UsageError("Cannot edit. Run Deno with --allow-write=.");
  const [checker] = settings.check ? wordsOf(settings.check) : [];
  if (checker && !mayRun(checker)) {
    throw new UsageError(
      `Cannot run the check. Install ${checker}, and run Deno with --allow-run=${checker}.`,
    );
  }
  const [task, attached] = await requestOf(invocation);
  const result = await talk.turn(task, { ...attached, mayWrite: true, mustEdit: true });
  if (!result) return exitCodeOf(result, invocation);
  if (result.tool_calls.some(({ error }) => error?.endsWith(NO_TERMINAL))) {
    warn(`Nothing was written: ${NO_TERMINAL}`);
    return 1;
  }
  const changed = changedPaths(result.patches);
  if (changed.size === 0) warn("No file was changed.");
  const hasFailedWrite = result.patches.some(({ path, error }) => error && !changed.has(path));
  return exitCodeOf(result, invocation) || (hasFailedWrite || !result.is_complete ? 1 : 0);
}
