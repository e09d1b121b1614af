/** Checks the citations in any text, with no model. */
import type { Extra } from "../../extra.ts";
import type { Tool } from "../../src/tools/tool.ts";

const verifyCitations: Tool<{ text: string }> = {
  name: "verify_citations",
  description: "Check each path:line citation in a text: do the lines exist, and do they have " +
    "the names, numbers and quotes of the sentence that cites them?",
  parameters: { text: { type: "string" } },
  run: async ({ text }, { index }) =>
    (await import("../../src/cli/verify.ts")).describeVerdicts(text, index),
};

export const verify: Extra = {
  mcpTools: [verifyCitations],
  commands: {
    verify: {
      usage: "[FILE|-]",
      summary: "check the citations in any text",
      group: "Look, with no model",
      run: async (invocation) => (await import("../../src/cli/verify.ts")).verifyText(invocation),
    },
  },
};
