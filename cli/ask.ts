/** The commands that take one turn: `ask`, `edit`, and the skills. */
import type { TurnResult } from "../agent/result.ts";
import { wordsOf } from "../tools/command.ts";
import { UsageError } from "../workspace/errors.ts";
import { mayRun } from "../workspace/programs.ts";
import { NO_TERMINAL } from "./approval.ts";
import { readAll } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { Talk } from "./talk.ts";
import { dim, note, warn } from "./terminal.ts";

export const NO_MODEL = "No model is set, so ibid shows the best evidence. To connect one: " +
  "deno run --allow-read --allow-env --allow-net main.ts --base-url http://localhost:8080/v1";

export async function ask(invocation: Invocation): Promise<number> {
  const talk = new Talk(invocation);
  const result = await talk.turn(await questionOf(invocation));
  if (!talk.model) note(dim(`\n${NO_MODEL}`));
  return exitCodeOf(result, invocation);
}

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

export async function skill(invocation: Invocation): Promise<number> {
  const { prepareSkill } = await import("./skills.ts");
  const talk = new Talk(invocation);
  const skill = await prepareSkill(invocation, true);
  const result = await talk.turn([invocation.name, ...invocation.operands].join(" "), { skill });
  if (!talk.model) note(dim(`\n${NO_MODEL}`));
  return exitCodeOf(result, invocation);
}

export function exitCodeOf(result: TurnResult | undefined, { flags }: Invocation): number {
  if (!result) return 130;
  if (result.check?.passed === false) return 1;
  return flags.strict && result.references.some(({ status }) => status !== "verified") ? 3 : 0;
}

async function questionOf({ operands, settings }: Invocation): Promise<string> {
  const typed = operands.join(" ");
  return typed === "-" ? await readAll(settings.input_limit) : typed;
}
