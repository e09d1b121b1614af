/** OpenAI's Responses API. */
import type { Extra } from "../../extra.ts";

export const responses: Extra = {
  dialects: {
    responses: async () => (await import("../../src/model/dialects/responses.ts")).dialect,
  },
};
