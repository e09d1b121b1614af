/** The commands of a conversation, such as `/undo` and `/model`. */
import { listModels } from "../model/discovery.ts";
import { UsageError } from "../system/errors.ts";
import { nearest } from "../system/text.ts";
import { checkOperands, type Command, type Commands } from "./arguments.ts";
import type { Chat } from "./chat.ts";
import { renderExcerpts } from "./excerpts.ts";
import { OWN_COMMAND } from "./recall.ts";
import { renderPairs } from "./render.ts";
import { note, print } from "./terminal.ts";
import { renderSources } from "./verdicts.ts";

type SlashCommands = Record<string, Pick<Command, "usage" | "summary" | "run">>;

/** Returns the slash commands: the conversation's own, and the `commands` that also run in a conversation. */
export function slashCommands(chat: Chat, commands: Commands): SlashCommands {
  const all: SlashCommands = {
    help: {
      usage: "",
      summary: "this list",
      run(): void {
        print("Ask anything. @path attaches a file. exit or Ctrl-D leaves.");
        print("!COMMAND runs a command, and its output goes with your next question.");
        print("During a turn, type a line to steer it, or press Escape to stop it.\n");
        const rows = Object.entries(all).map((
          [name, one],
        ) => [`/${name} ${one.usage}`, one.summary]);
        print(renderPairs(rows));
      },
    },
    new: {
      usage: "",
      summary: "start a new conversation",
      run(): void {
        chat.restart();
        note("This is a new conversation.");
      },
    },
    compact: {
      usage: "",
      summary: "replace the earlier turns with a summary",
      run: () => chat.compact(),
    },
    model: {
      usage: "[NAME]",
      summary: "list the provider's models, or switch to one",
      async run({ operands: [name] }): Promise<void> {
        if (name) chat.useModel(name);
        if (!chat.model) throw new UsageError("No provider is set. Leave, and run ibid config.");
        const { model = "the server's first", base_url } = chat.model.endpoint;
        print(`Using ${model} at ${base_url}.`);
        for (const offered of name ? [] : (await listModels(chat.model.endpoint)).models) {
          print(`  ${offered.name}`);
        }
      },
    },
    sources: {
      usage: "",
      summary: "the citations or the excerpts of the last answer",
      run({ workspace }): void {
        if (chat.excerpts?.length) {
          return print(
            renderExcerpts(chat.excerpts, chat.conversation.turns.at(-1)?.question ?? ""),
          );
        }
        const { references = [] } =
          chat.conversation.turns.findLast(({ result }) => result)?.result ?? {};
        print(renderSources(references, workspace.root) || "The last answer cites no code.");
      },
    },
    ...Object.fromEntries(Object.entries(commands).filter(([, { inChat }]) => inChat)),
  };
  return all;
}

/** Returns the command's exit code, or undefined if the line is no command. */
export async function runSlashCommand(
  line: string,
  commands: SlashCommands,
  chat: Chat,
): Promise<number | undefined> {
  if (OWN_COMMAND.test(line)) return await chat.runOwnCommand(line.slice(1).trim());
  // A question may begin with a path, such as /api/users.
  const [, typed, rest] = line.match(/^\/([\w-]+)(\s.*|)$/s) ?? [];
  if (!typed) return undefined;
  const name = typed.toLowerCase();
  if (!Object.hasOwn(commands, name)) {
    const guesses = nearest(name, Object.keys(commands)).join(", /");
    throw new UsageError(`There is no command /${name}. Nearest: /${guesses}`);
  }
  const operands = rest.match(/"[^"]*"|\S+/g)?.map((word) => word.replace(/^"(.*)"$/s, "$1")) ?? [];
  checkOperands(`/${name}`, commands[name].usage, operands);
  return await commands[name].run({ ...chat.invocation, name, operands }, chat) ?? 0;
}
