/** The command line as words and flags. help.txt explains each flag. */
import { parseArgs } from "@std/cli/parse-args";
import { UsageError } from "../workspace/errors.ts";
import { warn } from "../workspace/warnings.ts";
import type { Invocation } from "./invocation.ts";

const SWITCHES = [
  "help",
  "version",
  "json",
  "strict",
  "pedantic",
  "deps",
  "yes",
  "plan",
  "trace",
  "documents",
] as const;
const TEXTS = [
  "C",
  "config",
  "provider",
  "model",
  "base-url",
  "protocol",
  "check",
  "resume",
  "part",
] as const;
const NUMBERS = ["k", "max-steps", "depth", "budget", "workers", "port"] as const;

export type Flags =
  & Record<typeof SWITCHES[number], boolean>
  & Partial<Record<typeof TEXTS[number], string> & Record<typeof NUMBERS[number], number>>;

/** Returns its exit code, or nothing for 0. */
export type Command = (invocation: Invocation) => number | void | Promise<number | void>;

export function parseCommandLine(args: string[]): { words: string[]; flags: Flags } {
  const { _: words, ...flags }: Record<string, unknown> = parseArgs(args, {
    boolean: [...SWITCHES],
    string: [...TEXTS, ...NUMBERS, "_"],
    alias: { h: "help", y: "yes" },
    unknown(argument: string, flag?: string): boolean {
      if (flag === undefined) return true;
      const cure = "See ibid --help. Put -- before an operand that starts with a dash.";
      throw new UsageError(`There is no flag ${argument.split("=")[0]}. ${cure}`);
    },
  });
  const spelled = (flag: string): string => flag.length > 1 ? `--${flag}` : `-${flag}`;
  for (const flag of TEXTS) {
    if (flags[flag] === "" && flag !== "resume") {
      throw new UsageError(`${spelled(flag)} needs a value.`);
    }
  }
  for (const flag of NUMBERS.filter((flag) => flag in flags)) {
    if (!(flag === "port" ? /^\d+$/ : /^[1-9]\d*$/).test(String(flags[flag]))) {
      throw new UsageError(`${spelled(flag)} needs a whole number above 0, not "${flags[flag]}".`);
    }
    flags[flag] = Number(flags[flag]);
  }
  return withResumeSettled(words as string[], flags as Flags, args);
}

/** The ID is optional, so in `ask --resume "and then?"` the parser has taken the question for it. */
function withResumeSettled(
  words: string[],
  flags: Flags,
  args: string[],
): { words: string[]; flags: Flags } {
  const { resume } = flags;
  const hasCommandBefore = args.slice(0, args.indexOf("--resume")).includes(words[0]);
  if (resume && /^\D/.test(resume) && args.includes("--resume") && !hasCommandBefore) {
    return { words: [resume, ...words], flags: { ...flags, resume: "" } };
  }
  const lacksOperand = words.length === 1 && words[0] !== "chat";
  if (!resume || !lacksOperand || /^\d{8}-[\da-f]+$/.test(resume)) return { words, flags };
  return { words: [...words, resume], flags: { ...flags, resume: "" } };
}

const TURN_FLAGS = "strict pedantic plan workers trace resume";
/** The flags that only some commands take. Any command that is not listed is a skill. */
const OWN_FLAGS: Record<string, string> = {
  chat: `${TURN_FLAGS} yes check`,
  edit: `${TURN_FLAGS} yes check`,
  ask: TURN_FLAGS,
  search: "k",
  find: "k",
  tree: "deps",
  map: "budget",
  trace: "depth",
  read: "part",
  index: "documents",
  serve: "port",
  status: "check",
  ...Object.fromEntries(
    "undo verify logs sessions notes mcp config models clean".split(" ").map((name) => [name, ""]),
  ),
};

export function warnOfForeignFlags(command: string, flags: Flags): void {
  const own = (OWN_FLAGS[command] ?? TURN_FLAGS).split(" ");
  for (const flag of new Set(Object.values(OWN_FLAGS).join(" ").split(" "))) {
    const value = flags[flag as keyof Flags];
    if (value !== undefined && value !== false && !own.includes(flag)) {
      warn(
        `ibid ${command} does not take ${flag.length > 1 ? "--" : "-"}${flag}, so it is ignored.`,
      );
    }
  }
}
