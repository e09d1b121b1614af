/** The commands that ask a model: `ask` and `edit` take one turn, and `chat` takes many. */
import { isUnplacedWarning } from "../agent/citations.ts";
import { Conversation, type TurnOptions } from "../agent/conversation.ts";
import { changedPaths, isFaulty, type TurnResult } from "../agent/events.ts";
import type { Command, Invocation, Terminal } from "../extra.ts";
import { clientFor, type ModelClient } from "../model/client.ts";
import { Failure, Interrupted, messageOf, UsageError, warn } from "../workspace/errors.ts";
import { clip, nearest } from "../workspace/text.ts";
import {
  approver,
  isInputPiped,
  NO_TERMINAL,
  openKeyboard,
  readAll,
  readEnds,
  readLine,
} from "./input.ts";
import { follow, renderCost, renderPairs, renderResult, renderSources } from "./render.ts";
import { bold, dim, note, print, red, warningsShown, yellow } from "./terminal.ts";

const NO_MODEL = "No model is set, so answers are the best evidence. To connect one, run " +
  "ibid config or add --base-url URL, with Deno's --allow-env and --allow-net.";
const INTERRUPTED = 130;
const ATTACHES_INPUT = /(?<![\w@])@-(?![\w-])/;

type SlashCommand = Pick<Command, "usage" | "summary" | "run">;
type RunCommand = (command: Command, invocation: Invocation) => Promise<number>;

/** The commands that only a conversation has. */
const SLASH_COMMANDS: Record<string, SlashCommand> = {
  new: {
    usage: "",
    summary: "start a new conversation",
    run({ app, index, chat }): void {
      chat.conversation = new Conversation(app, index);
      note("This is a new conversation.");
    },
  },
  model: {
    usage: "[NAME]",
    summary: "list the provider's models, or switch to one",
    async run(invocation): Promise<void> {
      const { operands: [name], chat } = invocation;
      if (name) chat.model = modelOf(invocation, name);
      if (!chat.model) throw new UsageError("No provider is set. Leave, and run ibid config.");
      const { model = "the server's first", base_url } = chat.model.endpoint;
      print(`Using ${model} at ${base_url}.`);
      for (const offered of name ? [] : await chat.model.list()) print(`  ${offered}`);
    },
  },
  sources: {
    usage: "",
    summary: "the citations of the last answer",
    run({ chat }): void {
      const references = chat.conversation?.turns.findLast(({ result }) => result)?.result
        ?.references;
      print(renderSources(references ?? [], chat.terminal) || "The last answer cites no code.");
    },
  },
};

export async function ask(invocation: Invocation): Promise<number> {
  const { question, input } = await requestOf(invocation);
  return exitCodeOf(await takeTurn(invocation, question, { input }), invocation);
}

export async function edit(invocation: Invocation): Promise<number> {
  if (!startChat(invocation).model) {
    throw new UsageError("Editing needs a model. Run ibid config, or add --base-url URL.");
  }
  if (!invocation.workspace.writable) {
    throw new UsageError("Cannot edit. Run Deno with --allow-write=.");
  }
  const { question, input } = await requestOf(invocation);
  const result = await takeTurn(invocation, question, { input, mayWrite: true, mustEdit: true });
  if (!result) return exitCodeOf(result, invocation);
  if (result.tool_calls.some(({ error }) => error?.endsWith(NO_TERMINAL))) {
    warn(`Nothing was written: ${NO_TERMINAL}`);
    return 1;
  }
  const changed = changedPaths(result.patches);
  const ranCommand = result.tool_calls.some(({ name, error }) => name === "run_command" && !error);
  if (changed.size === 0) warn(ranCommand ? "No file was edited." : "No file was changed.");
  const hasFailedWrite = result.patches.some(({ path, error }) => error && !changed.has(path));
  return hasFailedWrite || !result.is_complete ? 1 : exitCodeOf(result, invocation);
}

export async function chat(invocation: Invocation, runCommand: RunCommand): Promise<number> {
  const { model, conversation: { id, turns } } = startChat(invocation);
  invocation.chat.isInteractive = true;
  note(`${bold("ibid")} in ${invocation.workspace.root}. Ask a question, or type /help or exit.`);
  if (!model) note(dim(NO_MODEL));
  const last = turns.at(-1)?.question;
  if (last) note(dim(`Going on with ${id}, after: ${clip(last, 60)}`));

  // A script that pipes questions in should learn that one of them failed.
  let exitCode = 0;
  for await (const line of linesUntilExit(invocation)) {
    warningsShown.clear();
    try {
      const code = await respond(line, invocation, runCommand);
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
  const { flags, output, chat } = invocation;
  const { conversation, model } = startChat(invocation);
  const terminal = await terminalOf(invocation);
  const turn = new AbortController();
  const interrupt = (): void => turn.abort();
  Deno.addSignalListener("SIGINT", interrupt);
  try {
    const approve = mayWrite ? approver(flags.yes, turn, terminal) : undefined;
    const { signal } = turn;
    const events = conversation.ask(question, { ...options, model, approve, flags, signal });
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

/** The conversation and the model that the flags ask for. They are made on first use. */
export function startChat(
  invocation: Invocation,
): { conversation: Conversation; model?: ModelClient } {
  const { app, index, flags: { resume }, chat } = invocation;
  chat.model ??= modelOf(invocation, invocation.settings.model);
  chat.conversation ??= resume === undefined
    ? new Conversation(app, index)
    : Conversation.resume(app, index, resume);
  return { conversation: chat.conversation, model: chat.model };
}

async function terminalOf(invocation: Invocation): Promise<Terminal> {
  const extra = invocation.app.extras.find(({ terminal }) => terminal);
  return invocation.chat.terminal ??= await extra?.terminal?.(invocation) ?? {};
}

function modelOf(
  { app, settings, flags }: Invocation,
  name: string | null,
): ModelClient | undefined {
  const model = clientFor({ ...settings, model: name }, app.dialects);
  if (model && flags.trace) {
    model.trace = (title, json) =>
      note(`${bold(title)}\n${dim(JSON.stringify(JSON.parse(json), null, 2))}`);
  }
  return model;
}

/** The question, and what `@-` in it attaches. */
async function requestOf(
  { operands, settings }: Invocation,
): Promise<{ question: string; input?: string }> {
  const question = operands.join(" ");
  if (question === "-") return { question: await readAll(settings.input_limit) };
  if (ATTACHES_INPUT.test(question)) {
    openKeyboard();
    return { question, input: await readEnds() };
  }
  // Scripts loop over standard input, so it is never read unless the question asks for it.
  if (await isInputPiped()) {
    note(dim("Standard input is not read. To attach it, put @- in the question."));
  }
  return { question };
}

async function respond(
  line: string,
  invocation: Invocation,
  runCommand: RunCommand,
): Promise<number> {
  // A question may begin with a path, such as /api/users.
  const [, typed, rest] = line.match(/^\/([\w-]+)(\s.*|)$/s) ?? [];
  if (!typed) return exitCodeOf(await takeTurn(invocation, line, { mayWrite: true }), invocation);

  const name = typed.toLowerCase();
  const commands = await slashCommandsOf(invocation);
  const command = commands.get(name);
  if (name === "help") {
    print("Ask anything. @path attaches a file. Ctrl-C ends a turn; exit or Ctrl-D leaves.\n");
    print(renderPairs([...commands].map(([name, one]) => [`/${name} ${one.usage}`, one.summary])));
    return 0;
  }
  if (!command) {
    throw new UsageError(
      `There is no command /${name}. Nearest: /${nearest(name, commands.keys()).join(", /")}`,
    );
  }
  const operands = rest.match(/"[^"]*"|\S+/g)?.map((word) => word.replace(/^"(.*)"$/s, "$1")) ?? [];
  return await runCommand({ group: "Manage", ...command }, { ...invocation, name, operands });
}

async function slashCommandsOf({ app }: Invocation): Promise<Map<string, SlashCommand>> {
  const shared = Object.entries(await app.commands()).filter(([, { inChat }]) => inChat);
  return new Map([...Object.entries(SLASH_COMMANDS), ...shared]);
}

async function* linesUntilExit(invocation: Invocation): AsyncGenerator<string> {
  const commands = ["help", "exit", ...(await slashCommandsOf(invocation)).keys()];
  const options = { ...await terminalOf(invocation), commands };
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
