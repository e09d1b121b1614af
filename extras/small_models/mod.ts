/** Gets answers from models that are too small to use tools well. */
import type { Extra } from "../../extra.ts";
import type { Answer, Events } from "../../src/agent/events.ts";

export const smallModels: Extra = {
  aroundAgent: (run) =>
    async function* (question, options): Events<Answer> {
      if (!options.model.isSmall) return yield* run(question, options);
      return yield* (await import("../../src/agent/small_models.ts")).runCoached(
        run,
        question,
        options,
      );
    },
};
