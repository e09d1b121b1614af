import { Conversation } from "../agent/conversation.ts";
import { connect } from "../agent/model.ts";
import { Failure, Interrupted, messageOf } from "../workspace/errors.ts";
import { exitCodeOf, NO_MODEL } from "./ask.ts";
import { readLine } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { bold, dim, note, red } from "./terminal.ts";
import { showTurn } from "./turn.ts";

export async function chat(invocation: Invocation): Promise<number> {
  invocation.expect();
  const { settings, index, workspace, flags } = invocation;
  const model = connect(settings);
  const conversation = new Conversation(index);
  note(`${bold("ibid")} in ${workspace.root}. Ask a question, or type exit.`);
  if (!model) note(dim(NO_MODEL));

  // A script that pipes questions in should learn that one of them failed.
  let exitCode = 0;
  for await (const line of linesUntilExit()) {
    try {
      const result = await showTurn(invocation, line, (signal) => {
        return conversation.ask(line, { model, signal });
      });
      if (result) exitCode ||= exitCodeOf(result, flags.strict);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      note(red(messageOf(error)));
      exitCode = 1;
    }
    note("");
  }
  return Deno.stdin.isTerminal() ? 0 : exitCode;
}

async function* linesUntilExit(): AsyncGenerator<string> {
  const history: string[] = [];
  while (true) {
    try {
      const line = (await readLine("> ", history))?.trim();
      if (line === undefined || /^\/?(exit|quit)$/i.test(line)) return;
      if (line) yield line;
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      note(dim("To leave, type exit or press Ctrl-D."));
    }
  }
}
