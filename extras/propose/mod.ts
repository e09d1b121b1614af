/** `propose_patch`, with which a model that may not write can still suggest a change. */
import type { Extra } from "../../extra.ts";

export const propose: Extra = {
  tools: async (
    { result },
  ) => [(await import("../../src/tools/propose.ts")).proposePatch(result.patches)],
};
