/** Chat completions with images and reasoning, in place of the core's plain dialect. */
import type { Extra } from "../../extra.ts";

export const compatible: Extra = {
  dialects: { openai: async () => (await import("./dialect.ts")).dialect },
};
