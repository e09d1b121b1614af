/** A skill is one Markdown prompt that becomes a command. Users can add their own. */
import type { Extra } from "../../extra.ts";

export const skills: Extra = {
  findCommands: async () => (await import("../../src/conversation/skills.ts")).skillCommands(),
};
