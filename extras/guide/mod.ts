/** Shows the model the repository's guide for agents, AGENTS.md or CLAUDE.md. */
import type { Extra } from "../../extra.ts";

export const guide: Extra = {
  around: async (run) => (await import("../../src/conversation/guide.ts")).withGuide(run),
};
