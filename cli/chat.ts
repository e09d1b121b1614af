/** The conversation: questions and slash commands, a line at a time. */
import { Conversation } from "../agent/conversation.ts";
import { wordsOf } from "../tools/command.ts";
import { Failure, Interrupted, messageOf, UsageError } from "../workspace/errors.ts";
import { nearest } from "../workspace/nearest.ts";
import { clip } from "../workspace/text.ts";
import { exitCodeOf, NO_MODEL } from "./ask.ts";
import help from "./chat_help.txt" with { type: "text" };
import { readLine } from "./input.ts";
import { forgetWarnings, Invocation } from "./invocation.ts";
import { renderSources } from "./render_result.ts";
import { notes } from "./saved.ts";
import { findSkills, prepareSkill } from "./skills.ts";
import { Talk } from "./talk.ts";
import { bold, dim, note, print, red } from "./terminal.ts";
import { undo } from "./undo.ts";

const SLASH_COMMANDS: Record<string, (invocation: Invocation, talk: Talk) => unknown> = {
  help: () => print(`${help}\nSkills: /${[...findSkills().keys()].join(", /")}`),
  new({ index }, talk): void {
    talk.conversation = new Conversation(index);
    note("This is a new conversation.");
  },
  async model({ operands: [name] }, talk): Promise<void> {
    if (!talk.model) throw new UsageError("No provider is set. Leave, and run ibid config.");
    if (name) talk.useModel(name);
    const { model = "the server's first", base_url } = talk.model.endpoint;
    const offered = name ? [] : await talk.model.list().catch(() => []);
    print([`Using ${model} at ${base_url}.`, ...offered].join("\n  "));
  },
  sources(_, { conversation }): void {
    const references = conversation.turns.findLast(({ result }) => result)?.result?.references;
    print(renderSources(references ?? []) || "The last answer cites no code.");
  },
  undo,
  notes,
};

export async function chat(invocation: Invocation): Promise<number> {
  invocation.expect();
  if (invocation.settings.check) wordsOf(invocation.settings.check); // refused before any edit
  const talk = new Talk(invocation);
  const { id, turns } = talk.conversation;
  note(`${bold("ibid")} in ${invocation.workspace.root}. Ask a question, or type /help or exit.`);
  if (!talk.model) note(dim(NO_MODEL));
  const last = turns.at(-1)?.question;
  if (last) note(dim(`Going on with ${id}, after: ${clip(last, 60)}`));

  // A script that pipes questions in should learn that one of them failed.
  let exitCode = 0;
  for await (const line of linesUntilExit()) {
    try {
      const code = await respond(line, talk);
      exitCode ||= code;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      note(red(messageOf(error)));
      exitCode = 1;
    }
    note("");
    forgetWarnings();
  }
  return Deno.stdin.isTerminal() ? 0 : exitCode;
}

async function respond(line: string, talk: Talk): Promise<number> {
  const { flags, index } = talk.invocation;
  // A question may begin with a path, such as /api/users.
  const [, typed, rest] = line.match(/^\/([\w-]+)(\s.*|)$/s) ?? [];
  let skill;
  if (typed) {
    const operands = rest.match(/"[^"]*"|\S+/g)?.map((word) => word.replace(/^"(.*)"$/s, "$1")) ??
      [];
    const name = typed.toLowerCase();
    const invocation = new Invocation(name, operands, flags, index);
    if (Object.hasOwn(SLASH_COMMANDS, name)) {
      await SLASH_COMMANDS[name](invocation, talk);
      return 0;
    }
    if (!findSkills().has(name)) {
      const choices = nearest(name, [...Object.keys(SLASH_COMMANDS), ...findSkills().keys()]);
      throw new UsageError(`There is no command /${name}. Nearest: /${choices.join(", /")}`);
    }
    skill = await prepareSkill(invocation, false);
  }
  const result = await talk.turn(line, { mayWrite: !skill, skill });
  return result ? exitCodeOf(result, talk.invocation) : 0;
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
