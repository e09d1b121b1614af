/** Gives a follow-up what it points back to, since "make it shorter" has nothing to search for. */
import type { Extra } from "../../extra.ts";

export const followUps: Extra = {
  async around(run, { skill, question, conversation }): Promise<typeof run> {
    // In "fix this @-", the subject is the input.
    const mayPointBack = !skill && (conversation.turns.length > 0 || question.includes("@-"));
    return mayPointBack
      ? (await import("../../src/conversation/follow_ups.ts")).withEarlier(run, conversation)
      : run;
  },
};
