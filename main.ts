/** Arguments -> command -> exit code. This is where the core and the extras are put together. */
import type { App, Extra, Flags, Invocation } from "./extra.ts";
import { EXTRAS } from "./extras/mod.ts";
import { showProgress } from "./extras/shared/screen.ts";
import { loadSettings, openIndex } from "./rag.ts";
import type { Answer, Events } from "./src/agent/events.ts";
import {
  findCommand,
  helpText,
  parseCommandLine,
  runCommand,
  TURN_FLAGS,
  warnOfStrayFlags,
} from "./src/cli/arguments.ts";
import { COMMANDS } from "./src/cli/commands.ts";
import { print, printJson, reportFailure, showWarning, warningsShown } from "./src/cli/terminal.ts";
import { attempt } from "./src/system/errors.ts";
import { VERSION } from "./src/system/version.ts";
import { onWarning } from "./src/system/warnings.ts";
import { READ_TOOLS } from "./tools.ts";

const extras: Extra[] = EXTRAS;
const commands = merged([COMMANDS, ...extras.map((extra) => extra.commands)]);
const turnFlags = merged([TURN_FLAGS, ...extras.map((extra) => extra.turnFlags)]);

async function main(args: string[]): Promise<number> {
  const { words, flags } = parseCommandLine(args, commands, turnFlags);
  const [name = "chat", ...operands] = words;
  const app = appWith(flags);
  if (flags.help || name === "help") print(helpText(await app.commands(), turnFlags));
  else if (flags.version) print(`ibid ${VERSION}`);
  if (flags.help || name === "help" || flags.version) return 0;

  const command = findCommand(name, name in commands ? commands : await app.commands());
  warnOfStrayFlags(name, flags, { ...command.flags, ...command.takesTurn && turnFlags });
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
    open: (folder) => openIndex(folder, loadSettings(folder, chosen, flags.config), showProgress),
  };
}

function merged<Value>(tables: (Record<string, Value> | undefined)[]): Record<string, Value> {
  return Object.assign({}, ...tables);
}

if (import.meta.main) {
  try {
    Deno.exit(await onWarning(showWarning, () => main(Deno.args)));
  } catch (error) {
    Deno.exit(reportFailure(error));
  }
}
