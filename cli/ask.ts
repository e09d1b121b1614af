/** The commands that take one turn: `ask` and the skills. */
import { isFaulty } from "../agent/citations.ts";
import type { TurnResult } from "../agent/result.ts";
import type { Invocation } from "./invocation.ts";
import { Talk } from "./talk.ts";
import { dim, note } from "./terminal.ts";

export const NO_MODEL = "No model is set, so answers are the best evidence. To connect one, run " +
  "ibid config or add --base-url URL, with Deno's --allow-env and --allow-net.";

export async function ask(invocation: Invocation): Promise<number> {
  const talk = new Talk(invocation);
  const result = await talk.turn(await questionOf(invocation));
  if (!talk.model) note(dim(`\n${NO_MODEL}`));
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
  if (flags.pedantic && result.mode === "model" && !isSound(result)) return 3;
  return flags.strict && result.references.some(({ status }) => status !== "verified") ? 3 : 0;
}

function isSound({ references, warnings }: TurnResult): boolean {
  return references.length > 0 && !references.some(isFaulty) && warnings.length === 0;
}

export async function questionOf({ operands, settings }: Invocation): Promise<string> {
  const typed = operands.join(" ");
  return typed === "-" ? await (await import("./input.ts")).readAll(settings.input_limit) : typed;
}
