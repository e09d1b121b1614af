/** The commands that ask a model: `ask` and `edit` take one turn, and `chat` takes many. */
import type { Chat, Invocation } from "../../extra.ts";
import { isFaulty } from "../citations/references.ts";
import { isUnplacedWarning } from "../citations/repair.ts";
import { Conversation, type TurnOptions } from "../conversation/conversation.ts";
import { changedPaths, type TurnResult } from "../conversation/result.ts";
import { connect } from "../model/client.ts";
import { Failure, Interrupted, messageOf, UsageError } from "../system/errors.ts";
import { clip } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { approver, NO_TERMINAL, readAll, readLine } from "./input.ts";
import { follow, renderCost, renderResult } from "./render.ts";
import { bold, dim, note, red, warningsShown, yellow } from "./terminal.ts";

const NO_MODEL = "No model is set, so answers are the best evidence. To connect one, run " +
  "ibid config or add --base-url URL, with Deno's --allow-env and --allow-net.";
const INTERRUPTED = 130;

export async function ask(invocation: Invocation): Promise<number> {
  return exitCodeOf(await takeTurn(invocation, await questionOf(invocation)), invocation);
}

export async function edit(invocation: Invocation): Promise<number> {
  if (!startChat(invocation).model) {
    throw new UsageError("Editing needs a model. Run ibid config, or add --base-url URL.");
  }
  if (!invocation.workspace.writable) {
    throw new UsageError("Cannot edit. Run Deno with --allow-write=.");
  }
  const question = await questionOf(invocation);
  const result = await takeTurn(invocation, question, { mayWrite: true, mustEdit: true });
  if (!result) return INTERRUPTED;
  if (result.tool_calls.some(({ error }) => error?.endsWith(NO_TERMINAL))) {
    warn(`Nothing was written: ${NO_TERMINAL}`);
    return 1;
  }
  const changed = changedPaths(result.patches);
  const ranCommand = result.tool_calls.some(({ name, error }) => name === "run_command" && !error);
  if (changed.size === 0) warn(ranCommand ? "No file was edited." : "No file was changed.");
  if (invocation.settings.check && !result.check) warn("The check was not run.");
  const hasFailedWrite = result.patches.some(({ path, error }) => error && !changed.has(path));
  return hasFailedWrite || !result.is_complete ? 1 : exitCodeOf(result, invocation);
}

export async function chat(invocation: Invocation): Promise<number> {
  const { model, slash, conversation: { id, turns } } = startChat(invocation);
  invocation.chat.isInteractive = true;
  const words = slash ? "/help or exit" : "exit";
  note(`${bold("ibid")} in ${invocation.workspace.root}. Ask a question, or type ${words}.`);
  if (!model) note(dim(NO_MODEL));
  const last = turns.at(-1)?.question;
  if (last) note(dim(`Going on with ${id}, after: ${clip(last, 60)}`));

  // A script that pipes questions in should learn that one of them failed.
  let exitCode = 0;
  for await (const line of linesUntilExit(invocation.chat)) {
    warningsShown.clear();
    try {
      const code = await slash?.run(line) ??
        exitCodeOf(await takeTurn(invocation, line, { mayWrite: true }), invocation);
      if (code !== INTERRUPTED) exitCode ||= code;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      note(red(messageOf(error)));
      exitCode = 1;
    }
    note("");
  }
  return Deno.stdin.isTerminal() ? 0 : exitCode;
}

/** Runs a turn and prints its result. If the user presses Ctrl-C, there is none. */
export async function takeTurn(
  invocation: Invocation,
  question: string,
  { mayWrite, ...options }: TurnOptions & { mayWrite?: boolean } = {},
): Promise<TurnResult | undefined> {
  const { flags, output, chat, chat: { terminal, input } } = invocation;
  const { conversation, model } = startChat(invocation);
  const turn = new AbortController();
  const interrupt = (): void => turn.abort();
  Deno.addSignalListener("SIGINT", interrupt);
  try {
    const approve = mayWrite ? approver(flags.yes, turn, terminal) : undefined;
    const { signal } = turn;
    const events = conversation.ask(question, { ...options, model, approve, input, flags, signal });
    const result = await follow(terminal.watch?.(events) ?? events);
    output(result, () => renderResult(result, options.skill ? "" : question, terminal));
    if (model && !flags.json) note(dim(renderCost(result) + (terminal.renderTotals?.() ?? "")));
    if (!model && !chat.isInteractive) note(dim(`\n${NO_MODEL}`));
    return result;
  } catch (error) {
    if (!turn.signal.aborted) throw error;
    note(yellow("Interrupted."));
  } finally {
    Deno.removeSignalListener("SIGINT", interrupt);
  }
}

export function exitCodeOf(result: TurnResult | undefined, { flags }: Invocation): number {
  if (!result) return INTERRUPTED;
  const { mode, references, warnings, is_complete, check } = result;
  if (check?.passed === false) return 1;
  const isSound = references.length > 0 && !references.some(isFaulty) && is_complete &&
    !warnings.some(isUnplacedWarning);
  if (flags.pedantic && mode === "model" && !isSound) return 3;
  return flags.strict && references.some(({ status }) => status !== "verified") ? 3 : 0;
}

/** The conversation and its model. They are made on first use. */
export function startChat(invocation: Invocation): Chat & { conversation: Conversation } {
  const { app, index, settings, chat } = invocation;
  chat.model ??= modelOf(invocation, settings.model);
  chat.conversation ??= new Conversation(app, index);
  return { ...chat, conversation: chat.conversation };
}

export function modelOf({ settings, flags }: Invocation, name: string | null): Chat["model"] {
  return connect({ ...settings, model: name }, flags.trace ? showTrace : undefined);
}

function showTrace(title: string, json: string): void {
  note(`${bold(title)}\n${dim(JSON.stringify(JSON.parse(json), null, 2))}`);
}

async function questionOf({ operands, settings }: Invocation): Promise<string> {
  const question = operands.join(" ");
  return question === "-" ? await readAll(settings.input_limit) : question;
}

async function* linesUntilExit({ terminal, slash }: Chat): AsyncGenerator<string> {
  const options = { ...terminal, commands: slash?.names ?? [] };
  while (true) {
    try {
      const line = (await readLine("> ", options))?.trim();
      if (line === undefined || /^\/?(exit|quit)$/i.test(line)) return;
      if (line) yield line;
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      note(dim("To leave, type exit or press Ctrl-D."));
    }
  }
}
