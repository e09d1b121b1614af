/** The commands that take one turn: `ask` and the skills. */
import { isFaulty, isUnplacedWarning } from "../agent/citations.ts";
import type { TurnResult } from "../agent/result.ts";
import type { Invocation } from "./invocation.ts";
import { Talk } from "./talk.ts";
import { dim, note } from "./terminal.ts";

export const NO_MODEL = "No model is set, so answers are the best evidence. To connect one, run " +
  "ibid config or add --base-url URL, with Deno's --allow-env and --allow-net.";

const ATTACHES_INPUT = /(?<![\w@])@-(?![\w-])/;

export async function ask(invocation: Invocation): Promise<number> {
  const talk = new Talk(invocation);
  const result = await talk.turn(...await requestOf(invocation));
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

function isSound({ references, is_complete, warnings }: TurnResult): boolean {
  return references.length > 0 && !references.some(isFaulty) && is_complete &&
    !warnings.some(isUnplacedWarning);
}

/** The question, and what `@-` in it attaches. */
export async function requestOf(
  { operands, settings }: Invocation,
): Promise<[string, { input?: string }]> {
  const question = operands.join(" ");
  const input = (): Promise<typeof import("./input.ts")> => import("./input.ts");
  if (question === "-") return [await (await input()).readAll(settings.input_limit), {}];
  if (ATTACHES_INPUT.test(question)) return [question, { input: await (await input()).readEnds() }];
  // Scripts loop over standard input, so it is never read unless the question asks for it.
  const stdin = !Deno.stdin.isTerminal() && (await import("node:fs")).fstatSync(0);
  if (stdin && (stdin.isFIFO() || stdin.isFile())) {
    note(dim("Standard input is not read. To attach it, put @- in the question."));
  }
  return [question, {}];
}
