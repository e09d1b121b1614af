/** A conversation at the command line. It takes turns with one model, and prints their results. */
import { connect, type ModelClient } from "../../agent.ts";
import type { CodeIndex } from "../../rag.ts";
import { hasFailed, isSuggestion } from "../citations/references.ts";
import { Conversation } from "../conversation/conversation.ts";
import type { TurnResult } from "../conversation/result.ts";
import { resume } from "../conversation/sessions.ts";
import type { TurnOptions } from "../conversation/turn.ts";
import type { Usage } from "../model/messages.ts";
import { Failure, UsageError } from "../system/errors.ts";
import type { Excerpt } from "../system/excerpts.ts";
import { mayRun } from "../system/permissions.ts";
import { warn } from "../system/warnings.ts";
import { type Check, runCommand, wordsOf } from "../tools/commands.ts";
import { approver } from "./approval.ts";
import { onInterrupt } from "./input.ts";
import type { Invocation } from "./invocation.ts";
import { keyboard } from "./keyboard.ts";
import { Progress } from "./progress.ts";
import { renderCost, renderResult } from "./render.ts";
import { bold, canRedraw, dim, INTERRUPTED, note, screenSize, yellow } from "./terminal.ts";
import type { TypeAhead } from "./type_ahead.ts";

export const NO_MODEL =
  "No model is set, so answers are excerpts. To connect one, run ibid config,\n" +
  "or add --base-url URL. Deno then needs --allow-env and --allow-net.";

const OWN_COMMAND_SPARE_ROWS = 7;

export class Chat {
  conversation: Conversation;
  model?: ModelClient;
  /** Reads what the user types during a turn. It is created when a turn first needs it. */
  typeAhead?: TypeAhead;
  /** The user's own commands, whose output goes with the next question. */
  commands: Check[] = [];
  /** The excerpts of the last answer, if it had no model. */
  excerpts?: Excerpt[];
  readonly #trusted = new Set<string>();
  readonly #explained = new Set<string>();

  /** `isInteractive` says that more turns may follow. */
  constructor(readonly invocation: Invocation, readonly isInteractive = false) {
    const { index, settings, flags: { resume: id } } = invocation;
    this.conversation = id === undefined ? new Conversation(index) : resume(index, id);
    this.useModel(settings.model);
    const last = this.conversation.turns.at(-1)?.model;
    if (!last || invocation.flags.model || last.name === settings.model) return;
    if (this.model && new URL(this.model.endpoint.base_url).origin === last.server) {
      this.useModel(last.name);
      note(dim(`Going on with the model ${last.name}.`));
    } else {
      warn(`This conversation used ${last.name} at ${last.server}, which is not the server now.`);
    }
  }

  /** The repository as it is shown in a turn: masked if a model will see it. */
  get index(): CodeIndex {
    return this.model ? this.invocation.index.masked : this.invocation.index;
  }

  useModel(name: string | null): void {
    const { settings, flags } = this.invocation;
    this.model = connect({ ...settings, model: name }, flags.trace ? showTrace : undefined);
  }

  restart(): void {
    this.conversation = new Conversation(this.invocation.index);
    this.#trusted.clear();
    this.commands = [];
  }

  async compact(): Promise<void> {
    if (!this.model) throw new UsageError("A summary needs a model.");
    const work = new AbortController();
    using _listener = onInterrupt(() => work.abort());
    using _listening = this.typeAhead?.listen(work);
    using progress = new Progress(this.model, this.typeAhead);
    try {
      await progress.follow(this.conversation.compact(this.model, work.signal));
    } catch (error) {
      throw work.signal.aborted ? new Failure("Interrupted. Nothing was compacted.") : error;
    }
  }

  /** Runs a command that the user typed after `!`. It is their own, so it gets a shell if Deno allows one. */
  async runOwnCommand(command: string): Promise<number> {
    if (!keyboard) throw new UsageError("A !COMMAND is run only if it is typed in a terminal.");
    if (!command) throw new UsageError("Usage: !COMMAND, such as !git status");
    const words = mayRun("sh") && Deno.build.os !== "windows"
      ? ["sh", "-c", command]
      : wordsOf(command);
    const work = new AbortController();
    using _listener = onInterrupt(() => work.abort());
    using progress = new Progress();
    progress.add({ type: "tool_start", name: command, arguments: {} });
    const check = await runCommand(
      command,
      words,
      this.invocation.workspace,
      work.signal,
      progress.onOutput,
    ).catch((error) => {
      throw work.signal.aborted
        ? new Failure("Interrupted. Its output does not go to the model.")
        : error;
    });
    progress.endCommand(check, screenSize().rows - OWN_COMMAND_SPARE_ROWS);
    if (this.model) {
      this.commands.push(check);
      note(dim("Its output goes with your next question."));
    }
    return 0;
  }

  /** Runs a turn, and prints and returns its result. It returns undefined after Ctrl-C. */
  async takeTurn(
    question: string,
    { mayWrite, ...given }: TurnOptions & { mayWrite?: boolean },
  ): Promise<TurnResult | undefined> {
    const { conversation, model, invocation: { flags, workspace, output } } = this;
    const turn = new AbortController();
    using _listener = onInterrupt(() => turn.abort());
    try {
      const { yes, plan, workers } = flags;
      const isAttended = Boolean(mayWrite && keyboard);
      // Do not read the keyboard in a single command with --yes: a calling script may need that input.
      if (isAttended && model && canRedraw(Deno.stderr) && (this.isInteractive || !yes)) {
        this.typeAhead ??= new (await import("./type_ahead.ts")).TypeAhead();
      }
      const { typeAhead } = this;
      using _listening = typeAhead?.listen(turn);
      using progress = new Progress(model, typeAhead);
      const events = conversation.ask(question, {
        ...given,
        commands: this.commands,
        onOutput: progress.onOutput,
        model,
        plan,
        workers,
        approve: mayWrite ? approver({ yes, turn, trusted: this.#trusted, typeAhead }) : undefined,
        mayProposeCommands: isAttended && !yes,
        steering: () => typeAhead?.takeSteering() ?? [],
        signal: turn.signal,
      });
      const end = (await progress.follow(events))!;
      this.commands = [];
      this.excerpts = end.evidence?.excerpts;
      const how = this.isInteractive ? "/sources shows them all." : "--all shows them all.";
      output(end.result, () =>
        renderResult(end, {
          question: given.skill ? "" : question,
          root: workspace.root,
          howToSeeAll: flags.all ? undefined : how,
          explained: this.#explained,
        }));
      if (model && !flags.json) note(dim(renderCost(end.result) + this.#totals(end.lastUsage)));
      if (!model && !this.isInteractive) note(dim(`\n${NO_MODEL}`));
      return end.result;
    } catch (error) {
      if (!turn.signal.aborted) throw error;
      note(yellow("Interrupted."));
    } finally {
      const unsent = this.isInteractive ? [] : this.typeAhead?.lines ?? [];
      for (const line of unsent) warn(`This came too late for the model: ${line}`);
    }
  }

  exitCodeOf(result?: TurnResult): number {
    if (!result) return INTERRUPTED;
    const { strict, pedantic } = this.invocation.flags;
    const { mode, references, unplaced, is_complete, check, failed_edits } = result;
    if (check?.passed === false || failed_edits) return 1;
    const isWhole = !references.every(isSuggestion) && is_complete && unplaced.length === 0;
    if (pedantic && mode === "model" && !isWhole) return 3;
    return (strict || pedantic) && references.some(hasFailed) ? 3 : 0;
  }

  /** The tokens of the whole conversation, and how full the last request left the context window. */
  #totals(last?: Usage): string {
    if (!last?.prompt_tokens || !this.model || !canRedraw(Deno.stderr)) return "";
    const { turns } = this.conversation;
    const total = turns.reduce((sum, { result }) => sum + (result?.usage?.total_tokens ?? 0), 0);
    const share = Math.round(100 * last.total_tokens / this.model.endpoint.context_tokens);
    const cached = last.cached_tokens ? ` (${last.cached_tokens} cached)` : "";
    return ` · conversation ${total} · window ${share}% full${cached}`;
  }
}

function showTrace(title: string, json: string): void {
  note(`${bold(title)}\n${dim(JSON.stringify(JSON.parse(json), null, 2))}`);
}
