/** Slash commands in a conversation, such as `/undo` and `/model`. */
import type { Extra } from "../../extra.ts";

export const slash: Extra = {
  async prepare(invocation): Promise<void> {
    if (invocation.name !== "chat") return;
    invocation.chat.slash = await (await import("../../src/cli/slash.ts")).slashCommandsFor(
      invocation,
    );
  },
};
