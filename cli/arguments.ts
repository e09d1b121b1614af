/** The command line as words and flags. help.txt explains each flag. */
import { parseArgs } from "@std/cli/parse-args";
import { UsageError } from "../workspace/errors.ts";
import type { Invocation } from "./invocation.ts";

const SWITCHES = ["help", "version", "json", "strict", "deps"] as const;
const TEXTS = ["C", "config", "provider", "model", "base-url", "protocol"] as const;
const NUMBERS = ["k", "max-steps", "depth", "budget"] as const;

export type Flags =
  & Record<typeof SWITCHES[number], boolean>
  & Partial<Record<typeof TEXTS[number], string> & Record<typeof NUMBERS[number], number>>;

/** Returns its exit code, or nothing for 0. */
export type Command = (invocation: Invocation) => number | void | Promise<number | void>;

export function parseCommandLine(args: string[]): { words: string[]; flags: Flags } {
  const { _: words, ...flags }: Record<string, unknown> = parseArgs(args, {
    boolean: [...SWITCHES],
    string: [...TEXTS, ...NUMBERS, "_"],
    alias: { h: "help" },
    unknown(argument: string, flag?: string): boolean {
      if (flag === undefined) return true;
      const cure = "See ibid --help. Put -- before an operand that starts with a dash.";
      throw new UsageError(`There is no flag ${argument.split("=")[0]}. ${cure}`);
    },
  });
  const spelled = (flag: string): string => flag.length > 1 ? `--${flag}` : `-${flag}`;
  for (const flag of TEXTS) {
    if (flags[flag] === "") throw new UsageError(`${spelled(flag)} needs a value.`);
  }
  for (const flag of NUMBERS.filter((flag) => flag in flags)) {
    if (!/^[1-9]\d*$/.test(String(flags[flag]))) {
      throw new UsageError(`${spelled(flag)} needs a whole number above 0, not "${flags[flag]}".`);
    }
    flags[flag] = Number(flags[flag]);
  }
  return { words: words as string[], flags: flags as Flags };
}
