/** The commands that only a conversation has, and how a typed line is run as one. */
import type { Chat, Command, Invocation } from "../../extra.ts";
import { renderPairs } from "../../extras/shared/screen.ts";
import { Conversation } from "../conversation/conversation.ts";
import { UsageError } from "../system/errors.ts";
import { nearest } from "../system/text.ts";
import { runCommand } from "./arguments.ts";
import { modelOf } from "./ask.ts";
import { renderSources } from "./render.ts";
import { note, print } from "./terminal.ts";

type SlashCommand = Pick<Command, "usage" | "summary" | "run">;

const OWN: Record<string, SlashCommand> = {
  new: {
    usage: "",
    summary: "start a new conversation",
    run({ app, index, chat }): void {
      chat.conversation = new Conversation(app, index);
      note("This is a new conversation.");
    },
  },
  model: {
    usage: "[NAME]",
    summary: "list the provider's models, or switch to one",
    async run(invocation): Promise<void> {
      const { operands: [name], chat } = invocation;
      if (name) chat.model = modelOf(invocation, name);
      if (!chat.model) throw new UsageError("No provider is set. Leave, and run ibid config.");
      const { model = "the server's first", base_url } = chat.model.endpoint;
      print(`Using ${model} at ${base_url}.`);
      for (const offered of name ? [] : await chat.model.models()) print(`  ${offered.name}`);
    },
  },
  sources: {
    usage: "",
    summary: "the citations of the last answer",
    run({ chat }): void {
      const last = chat.conversation?.turns.findLast(({ result }) => result);
      print(
        renderSources(last?.result?.references ?? [], chat.terminal) ||
          "The last answer cites no code.",
      );
    },
  },
};

export async function slashCommandsFor(invocation: Invocation): Promise<Chat["slash"]> {
  const names = ["help", "exit", ...(await commandsOf(invocation)).keys()];
  return { names, run: (line) => runLine(line, invocation) };
}

async function commandsOf({ app }: Invocation): Promise<Map<string, SlashCommand>> {
  const shared = Object.entries(await app.commands()).filter(([, { inChat }]) => inChat);
  return new Map([...Object.entries(OWN), ...shared]);
}

async function runLine(line: string, invocation: Invocation): Promise<number | undefined> {
  // A question may begin with a path, such as /api/users.
  const [, typed, rest] = line.match(/^\/([\w-]+)(\s.*|)$/s) ?? [];
  if (!typed) return undefined;

  const name = typed.toLowerCase();
  const commands = await commandsOf(invocation);
  const command = commands.get(name);
  if (name === "help") {
    print("Ask anything. @path attaches a file. Ctrl-C ends a turn; exit or Ctrl-D leaves.\n");
    print(renderPairs([...commands].map(([name, one]) => [`/${name} ${one.usage}`, one.summary])));
    return 0;
  }
  if (!command) {
    throw new UsageError(
      `There is no command /${name}. Nearest: /${nearest(name, commands.keys()).join(", /")}`,
    );
  }
  const operands = rest.match(/"[^"]*"|\S+/g)?.map((word) => word.replace(/^"(.*)"$/s, "$1")) ?? [];
  return await runCommand(command, { ...invocation, name, operands });
}
