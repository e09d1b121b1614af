/** `--plan` and `--workers`: two ways to run the loop several times for one question. */
import type { Extra } from "../../extra.ts";
import type { Answer, Events } from "../../src/agent/events.ts";
import { UsageError } from "../../src/system/errors.ts";

export const plans: Extra = {
  turnFlags: {
    plan: { summary: "write a plan, then run and judge each step" },
    workers: { value: "N", summary: "split the question, and run up to N loops at once" },
  },
  around: (run, turn) => {
    const { plan, workers } = turn.flags ?? {};
    if (plan && workers) throw new UsageError("Choose one of --plan and --workers.");
    if (!plan && !workers) return run;
    return async function* (question, given): Events<Answer> {
      const options = { ...given, run };
      if (plan) {
        return yield* (await import("../../src/conversation/plan.ts")).runPlan(
          question,
          options,
          turn.editor?.approve,
        );
      }
      const { runWorkers } = await import("../../src/conversation/workers.ts");
      return yield* runWorkers(
        question,
        options,
        Number(workers),
        turn.conversation.agent.readTools,
      );
    };
  },
};
