/** Reads the command line against the tables of commands and flags, and prints the help from them. */
import { parseArgs } from "@std/cli/parse-args";
import { UsageError } from "../system/errors.ts";
import { fill, nearest } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { Chat } from "./chat.ts";
import help from "./help.txt" with { type: "text" };
import type { Flags, Invocation } from "./invocation.ts";

const SESSION_ID = /^\d{8}-[\da-f]+$/;
const ALIASES = { h: "help", y: "yes" };
const COMMON_FLAGS: Table = {
  "C": { value: "DIR", summary: "work in DIR" },
  "json": { summary: "print the result as JSON" },
  "provider": { value: "NAME", summary: "such as ollama, llamacpp, openai or anthropic" },
  "model": { value: "NAME", summary: "the model to use" },
  "base-url": { value: "URL", summary: "any OpenAI-compatible server" },
  "protocol": { value: "P", summary: "how tools are called: auto, native or text" },
  "max-steps": { value: "N", summary: "how many requests may use tools" },
  "config": { value: "FILE", summary: "more settings, in YAML" },
  "help": { summary: "this text" },
  "version": { summary: "the version of ibid" },
};

/** The flags of every command that asks a model. */
const TURN_FLAGS: Table = {
  strict: { summary: "exit with 3 if a citation fails its check" },
  pedantic: { summary: "also if one names no file, there is none, or the answer was cut short" },
  trace: { summary: "print each request and reply, with keys hidden" },
  plan: { summary: "write a plan, then run and judge each step" },
  workers: { value: "N", summary: "split the question, and run up to N loops at once" },
  resume: { value: "[ID]", summary: "go on with a saved conversation; the latest unless named" },
};

export interface Command {
  /** Its operands, such as `REGEX [GLOB]`. They are counted before it runs. */
  usage: string;
  summary: string;
  /** Its heading in the help. */
  group: "Ask and edit" | "Skills" | "Look, with no model" | "Manage";
  flags?: Record<string, Flag>;
  /** Whether it asks a model, and so takes the flags of a turn. */
  takesTurn?: boolean;
  /** Whether it is a slash command in a conversation too. */
  inChat?: boolean;
  /** Whether it must run although the settings are invalid, because it can fix them. */
  fixesSettings?: boolean;
  /** Returns the exit code, or nothing for 0. As a slash command, it is given its `chat`. */
  run(invocation: Invocation, chat?: Chat): number | void | Promise<number | void>;
}

export interface Flag {
  summary: string;
  /** What the help calls its value. `N` is a whole number. With none, the flag is a switch. */
  value?: string;
}

export type Commands = Record<string, Command>;
type Table = Record<string, Flag>;
type Parsed = { words: string[]; flags: Flags };

export function parseCommandLine(args: string[], commands: Commands): Parsed {
  const known: Table = { ...COMMON_FLAGS, ...TURN_FLAGS };
  for (const { flags } of Object.values(commands)) Object.assign(known, flags);
  const names = Object.keys(known);
  const withValues = names.filter((flag) => known[flag].value);
  const { _: words, ...flags }: Flags = parseArgs(args, {
    boolean: names.filter((flag) => !withValues.includes(flag)),
    string: [...withValues, "_"],
    alias: ALIASES,
    unknown(argument: string, flag?: string): boolean {
      if (flag === undefined) return true;
      const advice = "See ibid --help. Put -- before an operand that starts with a dash.";
      throw new UsageError(`There is no flag ${argument.split("=")[0]}. ${advice}`);
    },
  });
  for (const flag of withValues.filter((flag) => flag in flags && flag !== "resume")) {
    flags[flag] = valueOf(flag, flags[flag], known[flag].value);
  }
  if (flags.plan && flags.workers) throw new UsageError("Choose one of --plan and --workers.");
  return withResumeRead({ words, flags }, args);
}

/** The ID after `--resume` is optional. If the next word is no ID, this reads it as an ordinary argument. */
function withResumeRead({ words, flags }: Parsed, args: string[]): Parsed {
  const { resume: word } = flags;
  const at = args.indexOf("--resume");
  if (!word || at < 0 || SESSION_ID.test(word)) return { words, flags };
  const latest = { ...flags, resume: "" };

  const isCommand = /^\D/.test(word) && !args.slice(0, at).includes(words[0]);
  if (isCommand) return { words: [word, ...words], flags: latest };
  const isQuestion = words.length === 1 && words[0] !== "chat";
  return isQuestion ? { words: [...words, word], flags: latest } : { words, flags };
}

function valueOf(flag: string, typed: string, value?: string): string | number {
  if (value === "N" || value === "PORT") {
    if ((value === "N" ? /^[1-9]\d*$/ : /^\d+$/).test(typed)) return Number(typed);
    throw new UsageError(`${spelled(flag)} needs a whole number above 0, not "${typed}".`);
  }
  if (typed === "") throw new UsageError(`${spelled(flag)} needs a value.`);
  return typed;
}

export function warnOfStrayFlags(name: string, flags: Flags, command: Command): void {
  const own = { ...command.flags, ...command.takesTurn && TURN_FLAGS };
  for (const [flag, value] of Object.entries(flags)) {
    const isStray = value !== false && !(flag in { ...ALIASES, ...COMMON_FLAGS, ...own });
    if (isStray) warn(`ibid ${name} does not take ${spelled(flag)}, so it is ignored.`);
  }
}

function spelled(flag: string): string {
  return flag.length > 1 ? `--${flag}` : `-${flag}`;
}

export function findCommand(name: string, operands: string[], commands: Commands): Command {
  if (Object.hasOwn(commands, name)) return commands[name];
  const [guess] = nearest(name, Object.keys(commands));
  const advice = name.includes(" ") || operands.length > 2
    ? 'Try ibid ask "QUESTION".'
    : `Did you mean ${guess}?`;
  throw new UsageError(`There is no command "${name}". ${advice} ibid --help lists them.`);
}

/** Throws unless the operands fit a command's `usage`. */
export function checkOperands(name: string, usage: string, operands: string[]): void {
  const slots = usage.split(" ").filter(Boolean);
  const least = slots.filter((slot) => !slot.startsWith("[")).length;
  const most = usage.includes("...") ? Infinity : slots.length;
  if (operands.filter(Boolean).length < least || operands.length > most) {
    throw new UsageError(`Usage: ${name} ${usage}`.trimEnd());
  }
}

/** All the commands, or just the one that is named. */
export function helpText(all: Commands, name = ""): string {
  const only = Object.hasOwn(all, name) ? all[name] : undefined;
  const commands = only ? { [name]: only } : all;
  const row = (left: string, right: string): string => `  ${left.padEnd(25)} ${right}`;
  const flagRows = (flags: Table = {}, indent = ""): string[] =>
    Object.entries(flags).map(([name, { value = "", summary }]) => {
      return row(`${indent}${spelled(name)} ${value}`, summary);
    });
  const groups = Map.groupBy(Object.entries(commands), ([, { group }]) => group);
  const sections = [...groups].map(([title, members]) => [
    title,
    ...members.flatMap(([name, { usage, summary, flags }]) => {
      return [row(`${name} ${usage}`, summary), ...flagRows(flags, "  ")];
    }),
  ]);
  sections.push(["Flags", ...flagRows(COMMON_FLAGS)]);
  if (!only || only.takesTurn) sections.push(["Flags for asking a model", ...flagRows(TURN_FLAGS)]);
  const text = sections.map((rows) => rows.join("\n")).join("\n\n");
  return only ? `Usage: ibid ${name} ${only.usage}\n\n${text}` : fill(help, { commands: text });
}
