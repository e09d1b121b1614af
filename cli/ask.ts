import { Conversation, type TurnResult } from "../agent/conversation.ts";
import { connect } from "../agent/model.ts";
import { readAll } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { dim, note } from "./terminal.ts";
import { showTurn } from "./turn.ts";

export const NO_MODEL = "No model is set, so ibid shows the best evidence. To connect one: " +
  "deno run --allow-read --allow-env --allow-net main.ts --base-url http://localhost:8080/v1";

export async function ask(invocation: Invocation): Promise<number> {
  const { operands, settings, index, flags } = invocation;
  const typed = operands.join(" ");
  const question = typed === "-" ? await readAll(settings.input_limit) : typed;
  const model = connect(settings);
  const conversation = new Conversation(index);
  const result = await showTurn(invocation, question, (signal) => {
    return conversation.ask(question, { model, signal });
  });
  if (!model) note(dim(`\n${NO_MODEL}`));
  return exitCodeOf(result, flags.strict);
}

export function exitCodeOf(result: TurnResult | undefined, strict: boolean): number {
  if (!result) return 130;
  return strict && result.references.some(({ status }) => status !== "verified") ? 3 : 0;
}
