/** The commands that only a conversation has. */
import { Conversation } from "../agent/conversation.ts";
import { modelOf } from "../cli/ask.ts";
import { renderSources } from "../cli/render.ts";
import { note, print } from "../cli/terminal.ts";
import type { Extra } from "../extra.ts";
import { UsageError } from "../workspace/errors.ts";

export const slash: Extra = {
  slashCommands: {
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
        for (const offered of name ? [] : await chat.model.list()) print(`  ${offered}`);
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
  },
};
