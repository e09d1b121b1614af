/** Programs that the user allows: `run_command`, and the project's check after an edit. */
import type { Answer, Events } from "../../agent/events.ts";
import type { Extra } from "../../extra.ts";
import type { Tool } from "../../tools/tool.ts";

export const commands: Extra = {
  async tools(turn): Promise<Tool[]> {
    return turn.approve ? (await import("./run.ts")).commandTools(turn, turn.approve) : [];
  },
  around: (run, turn) => {
    const { approve } = turn;
    if (!approve) return run;
    return async function* (question, options): Events<Answer> {
      return yield* (await import("./check.ts")).runAndCheck(run, question, options, turn, approve);
    };
  },
};
