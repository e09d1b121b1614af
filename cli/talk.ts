/** A conversation and its model as the flags set them up, and one turn of it in the terminal. */
import { Conversation, type Strategy, type TurnOptions } from "../agent/conversation.ts";
import { connect, type Model } from "../agent/model.ts";
import type { TurnResult } from "../agent/result.ts";
import { UsageError } from "../workspace/errors.ts";
import type { Flags } from "./arguments.ts";
import type { Invocation } from "./invocation.ts";
import { follow } from "./live.ts";
import { renderCost, renderResult } from "./render_result.ts";
import { bold, dim, note, warn } from "./terminal.ts";

export class Talk {
  conversation: Conversation;
  model?: Model;

  constructor(readonly invocation: Invocation) {
    const { index, flags: { resume, plan, workers } } = invocation;
    if (plan && workers) throw new UsageError("Choose one of --plan and --workers.");
    this.useModel(invocation.settings.model);
    this.conversation = resume === undefined
      ? new Conversation(index)
      : Conversation.resume(index, resume);
  }

  useModel(model: string | null): void {
    this.model = connect({ ...this.invocation.settings, model });
    if (this.model && this.invocation.flags.trace) this.model.trace = showExchange;
  }

  /** Runs a turn until it ends or the user presses Ctrl-C, and then there is no result. */
  async turn(
    question: string,
    { mayWrite, ...options }: TurnOptions & { mayWrite?: boolean } = {},
  ): Promise<TurnResult | undefined> {
    const { invocation, model } = this;
    const { flags } = invocation;
    const turn = new AbortController();
    const interrupt = (): void => turn.abort();
    // Indexing never yields to a listener, so Ctrl-C ends the process until a server is waited for.
    const listen = (): void => Deno.addSignalListener("SIGINT", interrupt);
    if (invocation.index.dense) listen();
    try {
      const approve = mayWrite
        ? (await import("./approval.ts")).approver(flags.yes, turn)
        : undefined;
      const set = { model, approve, signal: turn.signal, strategy: await strategyOf(flags) };
      const result = await follow(this.conversation.ask(question, { ...options, ...set }), listen);
      invocation.output(result, () => renderResult(result, options.skill ? "" : question));
      if (model && !flags.json) note(dim(renderCost(result)));
      return result;
    } catch (error) {
      if (!turn.signal.aborted) throw error;
      warn("Interrupted.");
    } finally {
      Deno.removeSignalListener("SIGINT", interrupt);
    }
  }
}

async function strategyOf({ plan, workers }: Flags): Promise<Strategy | undefined> {
  if (plan) return (await import("../agent/plan.ts")).runPlan;
  if (!workers) return undefined;
  const { runWorkers } = await import("../agent/workers.ts");
  return (question, options) => runWorkers(question, options, workers);
}

function showExchange(title: string, json: string): void {
  note(`${bold(title)}\n${dim(JSON.stringify(JSON.parse(json), null, 2))}`);
}
