/** `run_command`, and how any command line is run: as an argument list, never by a shell. */
import { maskedDiff } from "../git/masked_diff.ts";
import { keysIn } from "../settings/keys.ts";
import { Failure, UsageError } from "../system/errors.ts";
import { itemsThatFit } from "../system/limits.ts";
import { maskedOutput } from "../system/masking.ts";
import { mayRun } from "../system/permissions.ts";
import { canEndGroups, runProgram } from "../system/programs.ts";
import { TerminalText } from "../system/terminal_text.ts";
import { clip, count, someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { UndoLog } from "../workspace/writes.ts";
import { type Approver, requireApproval } from "./approval.ts";
import type { Tool } from "./tool.ts";

/** What is kept of each end of an output, and how much of that is shown at first. */
const KEPT_CHARACTERS = 1_000_000;
const SHOWN = { bytes: 3000, lines: 80 };

const SURVIVORS = Deno.build.os === "windows"
  ? "; the programs that it started may still run"
  : "; ending the programs that it started needs an --allow-run with no list";

const PIECE_OF_LINE = /.{1,1000}(?=\s|$)|.{1,3000}/gsu;
const WORD = /(?:[^\s"']|"(?:\\.|[^"\\])*"|'[^']*')+/gs;
const QUOTED = /"((?:\\.|[^"\\])*)"|'([^']*)'/gs;

/** One run of a command, such as the project's check. */
export interface Check {
  command: string;
  passed: boolean;
  /** Such as "exit code 1". */
  outcome: string;
  output: string;
}

/** Runs the commands of one turn, and keeps their output for `read_output`. */
export class CommandRunner {
  /** The commands to warn of, because `undo` cannot take them back and the user was not asked about each. */
  readonly #ran = new Set<string>();
  #lastOutput: string[] = [];

  /** `undo` is given where the turn may change files. With `mayPropose`, any command can be put to the user. */
  constructor(
    readonly workspace: Workspace,
    readonly approve: Approver,
    readonly undo?: UndoLog,
    readonly mayPropose = false,
    readonly onOutput?: (text: string) => void,
  ) {}

  /** `run_command` for the listed commands that Deno allows, and `read_output` if anything can run. */
  tools(): Tool[] {
    const { commands, check } = this.workspace.settings;
    const allowed = commands.filter((command) => mayRun(wordsOf(command)[0]));
    const choices = allowed.join(", ");
    const mayPropose = this.mayPropose && (this.workspace.writable || canEndGroups());
    const run: Tool<{ command: string }> = {
      name: "run_command",
      description: `Run a command, with no shell. ${
        mayPropose ? "The user is asked first" : `It must start with one of: ${choices}`
      }.`,
      parameters: { command: { type: "string" } },
      run: async ({ command }, { reason, signal }) => {
        const words = wordsOf(command);
        if (/\[secret:\w+\]/.test(command)) {
          throw new Failure(
            "A command cannot have a mask, since it would get the mask and not the credential.",
          );
        }
        const isListed = allowed.some((start) =>
          wordsOf(start).every((word, at) => word === words[at])
        );
        if (!isListed && !mayPropose) {
          throw new Failure(`That command is not allowed. It must start with one of: ${choices}.`);
        }
        if (!mayRun(words[0])) {
          throw new Failure(`${words[0]} is not installed, or Deno may not run it.`);
        }
        const shown = words.map(quoted).join(" ");
        await requireApproval(this.approve, {
          kind: isListed ? "command" : "unlisted",
          action: `Run ${shown}`,
          reason,
        });
        this.undo?.noteCommand(shown);
        if (this.undo && !mayPropose) this.#ran.add(clip(shown, 60));
        const { outcome, output } = await this.execute(command, signal);
        return `The command ended with ${outcome}.\n${output}`.trimEnd();
      },
    };
    const readOutput: Tool<{ start_line: number }> = {
      name: "read_output",
      description: "Read on in the output of the last command or check.",
      parameters: { start_line: { type: "integer" } },
      run: ({ start_line }) => pageOfOutput(this.#lastOutput, start_line),
    };
    if (allowed.length > 0 || mayPropose) return [run, readOutput];
    return check || this.undo ? [readOutput] : [];
  }

  warnOfCommands(): void {
    if (this.#ran.size === 0) return;
    warn(`${someOf([...this.#ran])} ran, and ibid undo cannot take back what a command changes.`);
  }

  async execute(command: string, signal?: AbortSignal): Promise<Check> {
    const check = await runCommand(
      command,
      wordsOf(command),
      this.workspace,
      signal,
      this.onOutput,
    );
    // A long line is split, so that each page has room for some of it.
    this.#lastOutput =
      (this.workspace.isMasked
        ? maskedOutput(maskedDiff(check.output, this.workspace))
        : check.output).split("\n").flatMap((line) => line.match(PIECE_OF_LINE) ?? [""]);
    return { ...check, output: endsOf(this.#lastOutput) };
  }
}

/** Runs the `words` of a command in the root. Its output comes back as a terminal would show it. */
export async function runCommand(
  command: string,
  words: string[],
  { root, settings, settings: { command_seconds: seconds } }: Workspace,
  signal?: AbortSignal,
  onOutput?: (text: string) => void,
): Promise<Check> {
  const screen = new TerminalText(KEPT_CHARACTERS);
  const survivors = canEndGroups() ? "" : SURVIVORS;
  const code = await runProgram(words, {
    cwd: root,
    seconds,
    keys: keysIn(settings),
    signal,
    asGroup: true,
    onOutput(text): void {
      screen.add(text);
      onOutput?.(text);
    },
  }).catch((error) => {
    if (signal?.aborted && survivors) warn(`The command was ended${survivors}.`);
    throw error;
  });
  const outcome = code === undefined
    ? `a time-out after ${seconds} s${survivors}`
    : `exit code ${code}`;
  const output = screen.end();
  if (output.isCut) {
    warn(`The output of ${clip(command, 60)} is too long, so its middle was dropped.`);
  }
  return { command, passed: code === 0, outcome, output: `${output}`.trimEnd() };
}

function pageOfOutput(lines: string[], start_line: number): string {
  const rest = lines.slice(Math.max(0, start_line - 1));
  if (rest.length === 0) throw new Failure(`The last output has ${count(lines.length, "line")}.`);
  const page = itemsThatFit(rest);
  const more = `[For more, use start_line=${lines.length - rest.length + page.length + 1}.]`;
  return [...page, ...page.length < rest.length ? [more] : []].join("\n");
}

function quoted(word: string): string {
  return /^[\w./:=@,+-]+$/.test(word) ? word : JSON.stringify(word);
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

/** Returns the start and the end of an output, because errors tend to come first and totals last. */
function endsOf(lines: string[]): string {
  const head = itemsThatFit(lines, SHOWN.bytes, SHOWN.lines);
  const tail = itemsThatFit(lines.slice(head.length).reverse(), SHOWN.bytes, SHOWN.lines).reverse();
  const cut = lines.length - head.length - tail.length;
  const advice = `read_output with start_line=${head.length + 1} has them`;
  const note = `[${count(cut, "line")} were cut here. ${advice}.]`;
  return [...head, ...cut > 0 ? [note] : [], ...tail].join("\n");
}
