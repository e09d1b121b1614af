/** Arguments -> command -> exit code. A command's code is loaded only when it runs. */
import { type Command, parseCommandLine, warnOfForeignFlags } from "./cli/arguments.ts";
import help from "./cli/help.txt" with { type: "text" };
import { hearWarning, Invocation, openRepository } from "./cli/invocation.ts";
import { note, print, red } from "./cli/terminal.ts";
import { VERSION } from "./config.ts";
import { Failure, Interrupted, messageOf, UsageError } from "./workspace/errors.ts";
import { onWarning } from "./workspace/warnings.ts";
import { nearest } from "./workspace/nearest.ts";

const COMMANDS: Record<string, () => Promise<Command>> = {
  chat: async () => (await import("./cli/chat.ts")).chat,
  ask: async () => (await import("./cli/ask.ts")).ask,
  edit: async () => (await import("./cli/edit.ts")).edit,
  undo: async () => (await import("./cli/undo.ts")).undo,
  verify: async () => (await import("./cli/verify.ts")).verify,
  search: async () => (await import("./cli/search.ts")).search,
  find: async () => (await import("./cli/browse.ts")).find,
  tree: async () => (await import("./cli/browse.ts")).tree,
  map: async () => (await import("./cli/structure.ts")).map,
  trace: async () => (await import("./cli/structure.ts")).trace,
  logs: async () => (await import("./cli/logs.ts")).logs,
  read: async () => (await import("./cli/read.ts")).read,
  sessions: async () => (await import("./cli/saved.ts")).sessions,
  notes: async () => (await import("./cli/saved.ts")).notes,
  serve: async () => (await import("./cli/serve.ts")).serve,
  mcp: async () => (await import("./cli/mcp.ts")).mcp,
  config: async () => (await import("./cli/setup.ts")).config,
  models: async () => (await import("./cli/setup.ts")).models,
  index: async () => (await import("./cli/manage.ts")).index,
  status: async () => (await import("./cli/status.ts")).status,
  clean: async () => (await import("./cli/manage.ts")).clean,
};

async function run(args: string[]): Promise<number> {
  const { words: [name = "chat", ...operands], flags } = parseCommandLine(args);
  if (flags.help || name === "help") print(help.trimEnd());
  else if (flags.version) print(`ibid ${VERSION}`);
  else {
    const command = await commandNamed(name);
    const index = await openRepository(flags.C ?? ".", flags, name === "config");
    warnOfForeignFlags(name, flags);
    return await command(new Invocation(name, operands, flags, index)) ?? 0;
  }
  return 0;
}

async function commandNamed(name: string): Promise<Command> {
  if (Object.hasOwn(COMMANDS, name)) return await COMMANDS[name]();
  const skills = (await import("./cli/skills.ts")).findSkills();
  if (skills.has(name)) return (await import("./cli/ask.ts")).skill;
  const [guess] = nearest(name, [...Object.keys(COMMANDS), ...skills.keys()]);
  const cure = name.includes(" ") ? 'Try ibid ask "QUESTION".' : `Did you mean ${guess}?`;
  throw new UsageError(`There is no command "${name}". ${cure} ibid --help lists them.`);
}

/** What the system refuses is no bug of ours either, and needs no stack. */
function isExpected(error: unknown): boolean {
  return error instanceof Failure || /\(os error \d+\)|--allow-/.test(messageOf(error));
}

if (import.meta.main) {
  try {
    Deno.exit(await onWarning(hearWarning, () => run(Deno.args)));
  } catch (error) {
    if (error instanceof Interrupted) Deno.exit(130);
    note(`${red("ibid:")} ${isExpected(error) ? messageOf(error) : (error as Error).stack}`);
    Deno.exit(error instanceof UsageError ? 2 : 1);
  }
}
