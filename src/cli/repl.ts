/** `ibid chat`: reads line after line, and runs each as a slash command or as a question. */
import { Failure, Interrupted, messageOf } from "../system/errors.ts";
import { clip } from "../system/text.ts";
import type { Commands } from "./arguments.ts";
import { Chat, NO_MODEL } from "./chat.ts";
import { readLine } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { keyboard } from "./keyboard.ts";
import { completions, History } from "./recall.ts";
import { runSlashCommand, slashCommands } from "./slash.ts";
import { bold, canRedraw, dim, INTERRUPTED, note, red } from "./terminal.ts";

const SUGGESTIONS = 'Try "What does this project do?", "How do I run the tests?" or a symbol.';

export async function repl(invocation: Invocation, commands: Commands): Promise<number> {
  const { workspace, warnings } = invocation;
  const chat = new Chat(invocation, true);
  const slash = slashCommands(chat, commands);
  note(`${bold("ibid")} in ${workspace.root}. Ask a question, or type /help or exit.`);
  if (chat.conversation.turns.length === 0) note(dim(SUGGESTIONS));
  if (!chat.model) note(dim(NO_MODEL));
  const last = chat.conversation.turns.at(-1)?.question;
  if (last) note(dim(`Going on with ${chat.conversation.id}, after: ${clip(last, 60)}`));

  // A script that pipes questions in should learn that one of them failed.
  let exitCode = 0;
  for await (const line of linesUntilExit(chat, ["exit", ...Object.keys(slash)])) {
    warnings.clear();
    try {
      const code = await runSlashCommand(line, slash, chat) ??
        chat.exitCodeOf(await chat.takeTurn(line, { mayWrite: true }));
      if (code !== INTERRUPTED) exitCode ||= code;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      note(red(messageOf(error)));
      exitCode = 1;
    }
    note("");
  }
  return Deno.stdin.isTerminal() ? 0 : exitCode;
}

async function* linesUntilExit(chat: Chat, commands: string[]): AsyncGenerator<string> {
  const { workspace } = chat.invocation;
  const typed = keyboard && canRedraw(Deno.stderr) ? new History(workspace.store) : undefined;
  const complete = (before: string): string[] => completions(before, commands, workspace);
  while (true) {
    try {
      // What was entered too late for the last turn is the next question.
      const early = chat.typeAhead?.lines.shift();
      if (early) note(`> ${early}`);
      const line = early ??
        (await readLine("> ", {
          history: typed?.lines,
          complete,
          draft: chat.typeAhead?.takeDraft(),
        }))?.trim();
      if (line === undefined || /^\/?(exit|quit)$/i.test(line)) return;
      if (!line) continue;
      typed?.add(chat.model?.hideKey(line) ?? line);
      yield line;
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      note(dim("To leave, type exit or press Ctrl-D."));
    }
  }
}
