/** When the text that an edit replaces is not found, or is found twice, shows the model the lines. */
import type { Extra } from "../../extra.ts";

export const hints: Extra = {
  async around(run): Promise<typeof run> {
    const { withHints } = await import("../../src/tools/mismatch.ts");
    return (question, given) => run(question, { ...given, tools: given.tools?.map(withHints) });
  },
};
