import { wordsOf } from "../tools/command.ts";
import { UsageError } from "../workspace/errors.ts";
import { mayRun } from "../workspace/programs.ts";
import { NO_TERMINAL } from "./approval.ts";
import { exitCodeOf, questionOf } from "./ask.ts";
import type { Invocation } from "./invocation.ts";
import { Talk } from "./talk.ts";
import { warn } from "./terminal.ts";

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
  const result = await talk.turn(await questionOf(invocation), { mayWrite: true, mustEdit: true });
  if (result?.tool_calls.some(({ error }) => error?.endsWith(NO_TERMINAL))) {
    warn(`Nothing was written: ${NO_TERMINAL}`);
    return 1;
  }
  if (result?.patches.every(({ applied }) => !applied)) warn("No file was changed.");
  return exitCodeOf(result, invocation);
}
