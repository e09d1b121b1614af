/** Reads the command line against the tables of commands and flags, and prints the help from them. */
import { parseArgs } from "@std/cli/parse-args";
import type { Command, Flag, Flags, Invocation } from "../../extra.ts";
import { UsageError } from "../system/errors.ts";
import { fill, nearest } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import help from "./help.txt" with { type: "text" };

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

export const TURN_FLAGS: Table = {
  strict: { summary: "exit with 3 if a citation is unread or missing" },
  pedantic: { summary: "also if one is unsupported, there is none, or the answer was cut short" },
  trace: { summary: "print each request and reply, with keys hidden" },
};

type Commands = Record<string, Command>;
type Table = Record<string, Flag>;
type Runnable = Pick<Command, "usage" | "run">;
type Parsed = { words: string[]; flags: Flags };

export function parseCommandLine(args: string[], commands: Commands, turnFlags: Table): Parsed {
  const known: Table = { ...COMMON_FLAGS, ...turnFlags };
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
  for (const flag of withValues.filter((flag) => flag in flags)) {
    const { parse, value } = known[flag];
    flags[flag] = parse?.(flags[flag], words, args) ?? valueOf(flag, flags[flag], value);
  }
  return { words, flags };
}

function valueOf(flag: string, typed: string, value?: string): string | number {
  if (value === "N" || value === "PORT") {
    if ((value === "N" ? /^[1-9]\d*$/ : /^\d+$/).test(typed)) return Number(typed);
    throw new UsageError(`${spelled(flag)} needs a whole number above 0, not "${typed}".`);
  }
  if (typed === "") throw new UsageError(`${spelled(flag)} needs a value.`);
  return typed;
}

export function warnOfStrayFlags(name: string, flags: Flags, own: Table): void {
  for (const [flag, value] of Object.entries(flags)) {
    const isStray = value !== false && !(flag in { ...ALIASES, ...COMMON_FLAGS, ...own });
    if (isStray) warn(`ibid ${name} does not take ${spelled(flag)}, so it is ignored.`);
  }
}

function spelled(flag: string): string {
  return flag.length > 1 ? `--${flag}` : `-${flag}`;
}

export function findCommand(name: string, commands: Commands): Command {
  if (Object.hasOwn(commands, name)) return commands[name];
  const [guess] = nearest(name, Object.keys(commands));
  const advice = name.includes(" ") ? 'Try ibid ask "QUESTION".' : `Did you mean ${guess}?`;
  throw new UsageError(`There is no command "${name}". ${advice} ibid --help lists them.`);
}

/** Runs a command if its operands fit its usage, and returns the exit code. */
export async function runCommand(command: Runnable, invocation: Invocation): Promise<number> {
  const { name, operands } = invocation;
  const slots = command.usage.split(" ").filter(Boolean);
  const least = slots.filter((slot) => !slot.startsWith("[")).length;
  const most = command.usage.includes("...") ? Infinity : slots.length;
  if (operands.filter(Boolean).length < least || operands.length > most) {
    throw new UsageError(`Usage: ibid ${name} ${command.usage}`.trimEnd());
  }
  return await command.run(invocation) ?? 0;
}

export function helpText(commands: Commands, turnFlags: Table): string {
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
  sections.push(["Flags for asking a model", ...flagRows(turnFlags)]);
  return fill(help, { commands: sections.map((rows) => rows.join("\n")).join("\n\n") });
}
