/** Gets answers from models that are too small to use tools well. */
import type { Answer, Events } from "../../agent/events.ts";
import type { Extra } from "../../extra.ts";

export const smallModels: Extra = {
  aroundAgent: (run) =>
    async function* (question, options): Events<Answer> {
      if (!options.model.isSmall) return yield* run(question, options);
      return yield* (await import("./coach.ts")).runCoached(run, question, options);
    },
};
