/** Arguments -> command -> exit code. This is where the core and the extras are put together. */
import { parseArgs } from "@std/cli/parse-args";
import type { Answer, Events } from "./agent/events.ts";
import {
  COMMANDS,
  COMMON_FLAGS,
  findCommand,
  helpText,
  runCommand,
  TURN_FLAGS,
} from "./cli/commands.ts";
import { note, print, printJson, red, showWarning, warningsShown } from "./cli/terminal.ts";
import { VERSION } from "./config.ts";
import type { App, Extra, Flags, Invocation } from "./extra.ts";
import { EXTRAS } from "./extras/mod.ts";
import { loadSettings, openIndex } from "./rag.ts";
import { READ_TOOLS } from "./tools.ts";
import {
  attempt,
  Failure,
  Interrupted,
  messageOf,
  onWarning,
  UsageError,
  warn,
} from "./workspace/errors.ts";

const extras: Extra[] = EXTRAS;
const commands = merged([COMMANDS, ...extras.map((extra) => extra.commands)]);
const turnFlags = merged([TURN_FLAGS, ...extras.map((extra) => extra.turnFlags)]);
const ownFlags = Object.values(commands).map((command) => command.flags);
const allFlags = merged([COMMON_FLAGS, turnFlags, ...ownFlags]);

async function main(args: string[]): Promise<number> {
  const { words: [name = "chat", ...operands], flags } = parseCommandLine(args);
  const app = appWith(flags);
  if (flags.help || name === "help") print(helpText(await app.commands(), turnFlags));
  else if (flags.version) print(`ibid ${VERSION}`);
  if (flags.help || name === "help" || flags.version) return 0;

  const command = Object.hasOwn(commands, name)
    ? commands[name]
    : findCommand(name, await app.commands());
  const taken = { ...COMMON_FLAGS, ...command.flags, ...command.takesTurn && turnFlags };
  for (const flag of Object.keys(allFlags).filter((flag) => !(flag in taken))) {
    const isGiven = flags[flag] !== undefined && flags[flag] !== false;
    if (isGiven) warn(`ibid ${name} does not take ${spelled(flag)}, so it is ignored.`);
  }
  const folder = flags.C ?? ".";
  const index = command.fixesSettings
    ? attempt(() => app.open(folder)) ?? openIndex(folder)
    : app.open(folder);
  const output: Invocation["output"] = (data, text) =>
    flags.json ? printJson({ ...data, warnings: [...warningsShown] }) : print(text());
  const opened = { index, workspace: index.workspace, settings: index.workspace.settings };
  const invocation = { name, operands, flags, app, ...opened, chat: { terminal: {} }, output };
  for (const extra of extras) await extra.prepare?.(invocation, command);
  return await runCommand(command, invocation);
}

function appWith(flags: Flags): App {
  const { provider, model, check, protocol, "base-url": base_url, "max-steps": max_steps } = flags;
  const chosen = { provider, model, base_url, protocol, max_steps, check };
  return {
    extras,
    async *runAgent(question, options): Events<Answer> {
      return yield* (await import("./agent.ts")).runAgent(question, options);
    },
    readTools: READ_TOOLS,
    async commands(): Promise<typeof commands> {
      const found = await Promise.all(extras.map((extra) => extra.findCommands?.()));
      // A skill cannot take the place of a command.
      return merged([commands, ...found, commands]);
    },
    open: (folder) => openIndex(folder, loadSettings(folder, chosen, flags.config)),
  };
}

function parseCommandLine(args: string[]): { words: string[]; flags: Flags } {
  const names = Object.keys(allFlags);
  const withValues = names.filter((flag) => allFlags[flag].value);
  const { _: words, ...flags }: Flags = parseArgs(args, {
    boolean: names.filter((flag) => !withValues.includes(flag)),
    string: [...withValues, "_"],
    alias: { h: "help", y: "yes" },
    unknown(argument: string, flag?: string): boolean {
      if (flag === undefined) return true;
      const advice = "See ibid --help. Put -- before an operand that starts with a dash.";
      throw new UsageError(`There is no flag ${argument.split("=")[0]}. ${advice}`);
    },
  });
  for (const flag of withValues.filter((flag) => flag in flags)) {
    flags[flag] = allFlags[flag].parse?.(flags[flag], words, args) ?? valueOf(flag, flags[flag]);
  }
  return { words, flags };
}

function valueOf(flag: string, typed: string): string | number {
  const { value } = allFlags[flag];
  if (value === "N" || value === "PORT") {
    if ((value === "N" ? /^[1-9]\d*$/ : /^\d+$/).test(typed)) return Number(typed);
    throw new UsageError(`${spelled(flag)} needs a whole number above 0, not "${typed}".`);
  }
  if (typed === "") throw new UsageError(`${spelled(flag)} needs a value.`);
  return typed;
}

function merged<Value>(tables: (Record<string, Value> | undefined)[]): Record<string, Value> {
  return Object.assign({}, ...tables);
}

function spelled(flag: string): string {
  return flag.length > 1 ? `--${flag}` : `-${flag}`;
}

/** What the system refuses is no bug of ours either, and needs no stack trace. */
function isExpected(error: unknown): boolean {
  return error instanceof Failure || /\(os error \d+\)|--allow-/.test(messageOf(error));
}

if (import.meta.main) {
  try {
    Deno.exit(await onWarning(showWarning, () => main(Deno.args)));
  } catch (error) {
    if (error instanceof Interrupted) Deno.exit(130);
    note(`${red("ibid:")} ${isExpected(error) ? messageOf(error) : (error as Error).stack}`);
    Deno.exit(error instanceof UsageError ? 2 : 1);
  }
}
