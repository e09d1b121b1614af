/** `propose_patch`, with which a model that may not write can still suggest a change. */
import type { Extra } from "../../extra.ts";

export const propose: Extra = {
  tools: async ({ result }) => [(await import("./tool.ts")).proposePatch(result.patches)],
};
