/** A line editor, rendered answers, a turn's progress and totals, and `/diff`. */
import type { Extra } from "../../extra.ts";
import { env } from "../../workspace/system.ts";

export const terminal: Extra = {
  commands: {
    diff: {
      usage: "",
      summary: "the diffs that the conversation applied",
      group: "Ask and edit",
      inChat: true,
      run: async (invocation) => (await import("./diff.ts")).showDiffs(invocation),
    },
  },
  async terminal(invocation) {
    const isSeen = Deno.stdout.isTerminal() || Deno.stderr.isTerminal();
    if (!isSeen || env("TERM") === "dumb") return {};
    return (await import("./terminal.ts")).terminalFor(invocation);
  },
};
