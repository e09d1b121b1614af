/** Programs that the user allows: `run_command`, and the project's check after an edit. */
import type { Extra } from "../../extra.ts";
import type { Tool } from "../../src/tools/tool.ts";

export const commands: Extra = {
  async tools(turn): Promise<Tool[]> {
    return turn.approve
      ? (await import("../../src/tools/commands.ts")).commandTools(turn, turn.approve)
      : [];
  },
  async around(run, turn): Promise<typeof run> {
    const { approve } = turn;
    if (!approve) return run;
    const { runAndCheck } = await import("../../src/conversation/check.ts");
    return (question, options) => runAndCheck(run, question, options, turn, approve);
  },
};
