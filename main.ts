/** Reads the arguments, opens the repository, runs one command, and exits with its code. */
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

async function main(args: string[], warnings: Set<string>): Promise<number> {
  const { words, words: [name = "chat", ...operands], flags } = parseCommandLine(args, COMMANDS);
  if (flags.help || name === "help" || flags.version) {
    print(
      flags.version && !flags.help
        ? `ibid ${VERSION}`
        : helpText(await withSkills(), words.find((word) => word !== "help")),
    );
    return 0;
  }
  const command = findCommand(name, operands, name in COMMANDS ? COMMANDS : await withSkills());
  warnOfStrayFlags(name, flags, command);
  checkOperands(`ibid ${name}`, command.usage, operands);

  const folder = flags.C ?? ".";
  const chosen = command.fixesSettings
    ? attempt(() => settingsFor(folder, flags))
    : settingsFor(folder, flags);
  const index = openIndex(folder, chosen, showIndexing);
  const { workspace, workspace: { settings } } = index;
  await repairCutWrite(workspace);
  const output: Invocation["output"] = (data, text) => {
    const all = new Set([...warnings, ..."warnings" in data ? data.warnings as string[] : []]);
    return flags.json ? printJson({ ...data, warnings: [...all] }) : print(text());
  };
  const invocation = { name, operands, flags, index, workspace, settings, warnings, output };
  return await command.run(invocation) ?? 0;
}

if (import.meta.main) {
  const warnings = new Set<string>();
  const showOnce = (message: string): void => {
    if (!warnings.has(message)) note(yellow(message));
    warnings.add(message);
  };
  Deno.exit(await onWarning(showOnce, () => main(Deno.args, warnings)).catch(reportFailure));
}
