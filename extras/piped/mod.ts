/** `@-` in a question attaches standard input. Scripts loop over that, so it is never read unasked. */
import type { Extra } from "../../extra.ts";
import type { Answer, Events } from "../../src/agent/events.ts";
import { dim, note } from "../../src/cli/terminal.ts";
import { budgetOf } from "../../src/model/context_window.ts";

const ATTACHES_INPUT = /(?<![\w@])@-(?![\w-])/;

export const piped: Extra = {
  async prepare({ name, operands, chat }): Promise<void> {
    const question = operands.join(" ");
    if ((name !== "ask" && name !== "edit") || !question || question === "-") return;
    if (ATTACHES_INPUT.test(question)) chat.input = await (await import("./input.ts")).readEnds();
    else if (await isPiped()) {
      note(dim("Standard input is not read. To attach it, put @- in the question."));
    }
  },
  around: (run, { input }) =>
    input === undefined ? run : async function* (question, options): Events<Answer> {
      const content = (await import("./input.ts")).asMaterial(input, budgetOf(options.model));
      options.transcript?.push({ role: "material", content });
      return yield* run(question, options);
    },
};

async function isPiped(): Promise<boolean> {
  if (Deno.stdin.isTerminal()) return false;
  const stdin = (await import("node:fs")).fstatSync(0);
  return stdin.isFIFO() || stdin.isFile();
}
