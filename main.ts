/**
 * ibid answers questions about a repository, checks the lines that an answer cites, and makes edits
 * that the user approves. Four files hold the agent, and are best read in this order:
 *
 * - main.ts reads the command line, and runs one command.
 * - agent.ts asks the model, runs its tool calls in a loop, and checks the answer's citations.
 * - tools.ts has the tools that search, read and edit.
 * - rag.ts turns the code into vectors, and ranks the files for a query.
 *
 * A turn is one request of the user's, with its answer. These calls take the turn
 * `ibid ask "where is main?"` from here to the loop:
 *
 *     main
 *       ask                  src/cli/ask.ts                    reads the question
 *       Chat.takeTurn        src/cli/chat.ts                   shows progress, then the result
 *       Conversation.ask     src/conversation/conversation.ts  adds history and tools, and saves
 *       answerQuestion       agent.ts
 *
 * `ibid edit` takes the same path, with the tools that write. With no model, the answer is the best
 * search hits. A model that is too small to use tools edits through src/rewrite/ instead.
 */
import { openIndex } from "./rag.ts";
import {
  checkOperands,
  findCommand,
  helpText,
  parseCommandLine,
  warnOfStrayFlags,
} from "./src/cli/arguments.ts";
import { COMMANDS, withSkills } from "./src/cli/commands.ts";
import { type Invocation, settingsFor } from "./src/cli/invocation.ts";
import { note, print, printJson, reportFailure, showIndexing, yellow } from "./src/cli/terminal.ts";
import { attempt } from "./src/system/errors.ts";
import { VERSION } from "./src/system/version.ts";
import { onWarning } from "./src/system/warnings.ts";
import { repairCutWrite } from "./src/workspace/in_place.ts";

/** Runs one command, and returns its exit code. `warnings` are those that were shown so far. */
async function main(args: string[], warnings: Set<string>): Promise<number> {
  // 1. Read the arguments. The first word names the command. With none, a conversation starts.
  const { words, flags } = parseCommandLine(args, COMMANDS);
  const [name = "chat", ...operands] = words;
  if (flags.version && !flags.help) {
    print(`ibid ${VERSION}`);
    return 0;
  }
  if (flags.help || name === "help") {
    print(helpText(await withSkills(), words.find((word) => word !== "help")));
    return 0;
  }
  // A skill is a command that is only a prompt, such as `explain`.
  const command = findCommand(name, operands, name in COMMANDS ? COMMANDS : await withSkills());
  warnOfStrayFlags(name, flags, command);
  checkOperands(`ibid ${name}`, command.usage, operands);

  // 2. Load the settings: config.yaml, then the user's files, the environment and the flags.
  // `ibid config` runs even if they are invalid, because it is the way to correct them.
  const folder = flags.C ?? ".";
  const chosen = command.fixesSettings
    ? attempt(() => settingsFor(folder, flags))
    : settingsFor(folder, flags);

  // 3. Open the repository. Its workspace is the guarded way to its files.
  // No file is indexed until a command searches.
  const index = openIndex(folder, chosen, showIndexing);
  const { workspace } = index;
  // If an earlier ibid was killed in the middle of writing a file, put that file's old bytes back.
  await repairCutWrite(workspace);

  // 4. Run the command. It gives its result to `output` both as data, for `--json`, and as text.
  const output: Invocation["output"] = (data, text) => {
    if (!flags.json) return print(text());
    const ownWarnings = "warnings" in data ? data.warnings as string[] : [];
    printJson({ ...data, warnings: [...new Set([...warnings, ...ownWarnings])] });
  };
  const { settings } = workspace;
  const invocation = { name, operands, flags, index, workspace, settings, warnings, output };
  return await command.run(invocation) ?? 0;
}

if (import.meta.main) {
  // Any code that skips or cuts something calls `warn`, and the message arrives here.
  const warnings = new Set<string>();
  const showOnce = (message: string): void => {
    if (!warnings.has(message)) note(yellow(message));
    warnings.add(message);
  };
  Deno.exit(await onWarning(showOnce, () => main(Deno.args, warnings)).catch(reportFailure));
}
