/** The tools that change something. Each is offered only where Deno's permissions allow it. */
import { mayRun } from "../workspace/programs.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Approver } from "./approval.ts";
import { runCommand, wordsOf } from "./command.ts";
import { Editor, type Readings } from "./edit.ts";
import { remember } from "./notes.ts";
import type { Patch } from "./patch.ts";
import type { Tool } from "./tool.ts";

export function withWritingTools(
  reading: Tool[],
  workspace: Workspace,
  approve: Approver,
  readings: Readings,
  patches: Patch[],
): Tool[] {
  const tools = new Map(reading.map((tool) => [tool.name, tool]));
  const add = (...more: Tool[]): void => more.forEach((tool) => tools.set(tool.name, tool));
  if (workspace.writable) {
    const editor = new Editor(workspace, approve, readings, patches);
    add(editor.readFile, editor.editFile, editor.writeFile);
  }
  const commands = workspace.settings.commands.filter((command) => mayRun(wordsOf(command)[0]));
  if (commands.length > 0) add(runCommand(commands, approve));
  if (workspace.store.writable) add(remember(approve));
  return [...tools.values()];
}
