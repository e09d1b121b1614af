/** A line editor, rendered answers, and the progress of indexing and of a turn. */
import type { Extra } from "../../extra.ts";
import { env } from "../../src/system/permissions.ts";

export const terminal: Extra = {
  async prepare(invocation, { takesTurn }): Promise<void> {
    const isSeen = Deno.stdout.isTerminal() || Deno.stderr.isTerminal();
    if (!takesTurn || !isSeen || env("TERM") === "dumb") return;
    invocation.chat.terminal = (await import("../../src/cli/progress.ts")).terminalFor(invocation);
  },
};
