/** Saved conversations, and `--resume`, which goes on with one. */
import type { Extra } from "../../extra.ts";
import type { Events } from "../../src/agent/events.ts";

export const sessions: Extra = {
  commands: {
    sessions: {
      usage: "",
      summary: "the saved conversations",
      group: "Manage",
      run: async (invocation) => (await import("../../src/cli/sessions.ts")).sessions(invocation),
    },
    diff: {
      usage: "",
      summary: "the diffs that the conversation applied",
      group: "Ask and edit",
      inChat: true,
      run: async (invocation) => (await import("../../src/cli/sessions.ts")).showDiffs(invocation),
    },
  },
  turnFlags: {
    resume: {
      value: "[ID]",
      summary: "go on with a saved conversation; the latest unless named",
      parse: idIn,
    },
  },
  async prepare({ app, index, flags, chat }, { takesTurn }): Promise<void> {
    if (!takesTurn || flags.resume === undefined) return;
    chat.conversation = (await import("../../src/conversation/sessions.ts")).resume(
      app,
      index,
      flags.resume,
    );
  },
  async *watch(events, turn): Events<void> {
    yield* (await import("../../src/conversation/record.ts")).record(events, turn);
  },
};

/** The ID is optional, so what follows the flag may be the command or the question. */
function idIn(value: string, words: string[], args: string[]): string {
  if (!value || !args.includes("--resume") || /^\d{8}-[\da-f]+$/.test(value)) return value;
  const followsCommand = args.slice(0, args.indexOf("--resume")).includes(words[0]);
  if (/^\D/.test(value) && !followsCommand) words.unshift(value);
  else if (words.length === 1 && words[0] !== "chat") words.push(value);
  else return value;
  return "";
}
