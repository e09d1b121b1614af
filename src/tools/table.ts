/** Chooses the tools of a turn, a worker or an MCP client. */
import { type Editor, READ_TOOLS } from "../../tools.ts";
import { hasHistory } from "../git/git.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { history } from "./analyses.ts";
import type { Approver } from "./approval.ts";
import type { CommandRunner } from "./commands.ts";
import type { Patch } from "./diff.ts";
import { fileTools } from "./files.ts";
import { remember } from "./notes.ts";
import { proposePatch } from "./propose.ts";
import type { Tool } from "./tool.ts";

/** What a caller can offer besides reading. Each one adds its tools. */
interface ToolOptions {
  /** The list that proposed patches are added to. */
  patches?: Patch[];
  approve?: Approver;
  editor?: Editor;
  runner?: CommandRunner;
  signal?: AbortSignal;
}

export async function toolsFor(
  workspace: Workspace,
  { patches, approve, editor, runner, signal }: ToolOptions,
): Promise<Tool[]> {
  const tools = [...READ_TOOLS];
  if (editor) tools.push(editor.editFile, ...fileTools(editor));
  if (patches) tools.push(proposePatch(patches));
  if (approve && workspace.store.writable) tools.push(remember(approve));
  if (await hasHistory(workspace, signal)) tools.push(history);
  if (runner) tools.push(...runner.tools());
  return tools;
}
