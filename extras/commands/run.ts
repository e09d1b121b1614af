/** `run_command`, and how any command line is run: as an argument list, never by a shell. */
import { stripAnsiCode } from "@std/fmt/colors";
import type { Check } from "../../agent/events.ts";
import type { CodeIndex } from "../../rag/index.ts";
import { type Approver, requireApproval, type Tool } from "../../tools/tool.ts";
import { Failure, UsageError, warn } from "../../workspace/errors.ts";
import { clip, HeadAndTail } from "../../workspace/text.ts";
import { canEndGroups, mayRun, runProgram } from "../programs.ts";

/** Kept from each end of the output. Errors tend to come first, and totals last. */
const KEPT_CHARACTERS = 2000;

const KEPT_LINES = 80;

const SURVIVORS = Deno.build.os === "windows"
  ? "; the programs that it started may still run"
  : "; ending the programs that it started needs an --allow-run with no list";

const WORD = /(?:[^\s"']|"(?:\\.|[^"\\])*"|'[^']*')+/gs;
const QUOTED = /"((?:\\.|[^"\\])*)"|'([^']*)'/gs;

/** `run_command`, if Deno's permissions allow any of the listed commands. */
export function commandTools(listed: string[], approve: Approver): Tool[] {
  const allowed = listed.filter((command) => mayRun(wordsOf(command)[0]));
  return allowed.length > 0 ? [runCommand(allowed, approve)] : [];
}

function runCommand(allowed: string[], approve: Approver): Tool<{ command: string }> {
  const choices = allowed.join(", ");
  return {
    name: "run_command",
    description: `Run a command, with no shell. It must start with one of: ${choices}.`,
    parameters: { command: { type: "string" } },
    async run({ command }, { index, signal }): Promise<string> {
      const words = wordsOf(command);
      if (!allowed.some((start) => wordsOf(start).every((word, at) => word === words[at]))) {
        throw new Failure(`That command is not allowed. It must start with one of: ${choices}.`);
      }
      const shown = words.map((word) => /^[\w./:=@,+-]+$/.test(word) ? word : JSON.stringify(word));
      await requireApproval(approve, { kind: "command", action: `Run ${shown.join(" ")}` });
      const { outcome, output } = await execute(command, index, signal);
      return `The command ended with ${outcome}.\n${output}`.trimEnd();
    },
  };
}

/** Splits at spaces, outside quotes. Shell syntax is refused, since it would not do what it says. */
export function wordsOf(command: string): string[] {
  const unquoted = command.trim().replace(QUOTED, "");
  const [syntax] = unquoted.match(/[;&|<>`\n"']|\$[({]|^\w+=/) ?? [];
  if (syntax || !command.trim()) {
    const cause = syntax
      ? `${JSON.stringify(syntax)} needs a shell, and there is none`
      : "it is empty";
    throw new UsageError(
      `Cannot run "${clip(command, 80)}": ${cause}. Give one program and its arguments.`,
    );
  }
  return command.match(WORD)!.map((word) => {
    return word.replace(
      QUOTED,
      (_, double, single) => single ?? double.replace(/\\(["\\])/g, "$1"),
    );
  });
}

export async function execute(
  command: string,
  { workspace: { root, settings } }: CodeIndex,
  signal?: AbortSignal,
): Promise<Omit<Check, "command">> {
  const output = new HeadAndTail(KEPT_CHARACTERS);
  const survivors = canEndGroups() ? "" : SURVIVORS;
  const seconds = settings.command_seconds;
  const code = await runProgram(wordsOf(command), {
    cwd: root,
    seconds,
    settings,
    signal,
    asGroup: true,
    onOutput: (text) => output.add(text),
  }).catch((error) => {
    if (signal?.aborted && survivors) warn(`The command was ended${survivors}.`);
    throw error;
  });
  const outcome = code === undefined
    ? `a time-out after ${seconds} s${survivors}`
    : `exit code ${code}`;
  if (output.isCut && code !== 0) warn(`The middle of the output of ${clip(command, 60)} was cut.`);
  return {
    passed: code === 0,
    outcome,
    output: withFewLines(stripAnsiCode(`${output}`).trimEnd()),
  };
}

function withFewLines(output: string): string {
  const lines = output.split("\n");
  const cut = lines.slice(KEPT_LINES, -KEPT_LINES).join("\n").length;
  if (cut === 0) return output;
  const note = `[At least ${cut} characters were cut here.]`;
  return [...lines.slice(0, KEPT_LINES), note, ...lines.slice(-KEPT_LINES)].join("\n");
}
