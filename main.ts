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
import {
  dim,
  note,
  print,
  printJson,
  red,
  showLive,
  showWarning,
  warningsShown,
} from "./cli/terminal.ts";
import { VERSION } from "./config.ts";
import type { App, Extra, Flag, Flags, Invocation } from "./extra.ts";
import { EXTRAS } from "./extras/mod.ts";
import { openIndex } from "./rag.ts";
import type { CodeIndex } from "./rag/index.ts";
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
import { loadSettings } from "./workspace/settings.ts";
import { findRoot } from "./workspace/workspace.ts";

const PROGRESS_INTERVAL_MS = 100;

const extras: Extra[] = EXTRAS;
const commands = Object.assign(
  {},
  COMMANDS,
  ...extras.map((extra) => extra.commands),
) as typeof COMMANDS;
const turnFlags: Record<string, Flag> = Object.assign(
  {},
  TURN_FLAGS,
  ...extras.map((one) => one.turnFlags),
);
const allFlags: Record<string, Flag> = Object.assign(
  { ...COMMON_FLAGS, ...turnFlags },
  ...Object.values(commands).map((command) => command.flags),
);

async function main(args: string[]): Promise<number> {
  const { words: [name = "chat", ...operands], flags } = parseCommandLine(args);
  const app = appWith(flags);
  if (flags.help || name === "help") print(helpText(await app.commands(), turnFlags));
  else if (flags.version) print(`ibid ${VERSION}`);
  if (flags.help || name === "help" || flags.version) return 0;

  const command = findCommand(
    name,
    Object.hasOwn(commands, name) ? commands : await app.commands(),
  );
  const taken = { ...COMMON_FLAGS, ...command.flags, ...command.takesTurn && turnFlags };
  for (const flag of Object.keys(allFlags).filter((flag) => !(flag in taken))) {
    const isGiven = flags[flag] !== undefined && flags[flag] !== false;
    if (isGiven) warn(`ibid ${name} does not take ${spelled(flag)}, so it is ignored.`);
  }
  const folder = flags.C ?? ".";
  const index = command.fixesSettings
    ? attempt(() => app.open(folder)) ?? openIndex(folder)
    : app.open(folder);
  const { workspace } = index;
  const output: Invocation["output"] = (data, text) => {
    if (flags.json) printJson({ ...data, warnings: [...warningsShown] });
    else print(text());
  };
  const { settings } = workspace;
  return await runCommand(command, {
    name,
    operands,
    flags,
    app,
    index,
    workspace,
    settings,
    chat: {},
    output,
  });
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
    dialects: Object.assign({}, ...extras.map((extra) => extra.dialects)),
    async commands(): Promise<typeof commands> {
      const found = await Promise.all(extras.map((extra) => extra.findCommands?.()));
      // A skill cannot take the place of a command.
      return Object.assign({ ...commands }, ...found, commands);
    },
    open(folder): CodeIndex {
      const index = openIndex(folder, loadSettings(findRoot(folder), chosen, flags.config));
      index.onProgress = showProgress;
      return index;
    },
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
  for (const flag of withValues.filter((flag) => flag in flags && flag !== "resume")) {
    const { value } = allFlags[flag];
    if (value === "N" || value === "PORT") {
      if (!(value === "N" ? /^[1-9]\d*$/ : /^\d+$/).test(flags[flag])) {
        throw new UsageError(
          `${spelled(flag)} needs a whole number above 0, not "${flags[flag]}".`,
        );
      }
      flags[flag] = Number(flags[flag]);
    } else if (flags[flag] === "") throw new UsageError(`${spelled(flag)} needs a value.`);
  }

  // The ID after --resume is optional, so the parser may have taken a command or a question for it.
  const { resume } = flags;
  const before = args.slice(0, args.indexOf("--resume"));
  if (!resume || !args.includes("--resume") || /^\d{8}-[\da-f]+$/.test(resume)) {
    return { words, flags };
  }
  if (/^\D/.test(resume) && !before.includes(words[0])) words.unshift(resume);
  else if (words.length === 1 && words[0] !== "chat") words.push(resume);
  else return { words, flags };
  return { words, flags: { ...flags, resume: "" } };
}

function spelled(flag: string): string {
  return flag.length > 1 ? `--${flag}` : `-${flag}`;
}

let progressShownAt = 0;

function showProgress(done: number, total: number): void {
  if (performance.now() - progressShownAt < PROGRESS_INTERVAL_MS) return;
  progressShownAt = performance.now();
  showLive([dim(`Indexing: ${done} of ${total}`)]);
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
