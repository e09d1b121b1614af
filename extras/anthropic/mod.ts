/** Anthropic's Messages API. */
import type { Extra } from "../../extra.ts";

export const anthropic: Extra = {
  dialects: {
    anthropic: async () => (await import("../../src/model/dialects/anthropic.ts")).dialect,
  },
};
