/**
 * The tools that a model can call. A new one is a value in src/tools/, and a row here.
 *
 * @module
 */
import { hasHistory } from "./src/git/git.ts";
import { analyzeLog, history, repoMap, trace } from "./src/tools/analyses.ts";
import type { Approver } from "./src/tools/approval.ts";
import { grep, listFiles } from "./src/tools/browse.ts";
import type { CommandRunner } from "./src/tools/commands.ts";
import type { Patch } from "./src/tools/diff.ts";
import type { Editor } from "./src/tools/edit.ts";
import { fileTools } from "./src/tools/files.ts";
import { remember } from "./src/tools/notes.ts";
import { proposePatch } from "./src/tools/propose.ts";
import { readFile, searchCode } from "./src/tools/read.ts";
import type { Tool } from "./src/tools/tool.ts";
import type { Workspace } from "./src/workspace/workspace.ts";

export type { Tool, ToolContext } from "./src/tools/tool.ts";

/** The tools that change nothing and need only `--allow-read`. */
export const READ_TOOLS: readonly Tool[] = [
  searchCode,
  readFile,
  grep,
  listFiles,
  repoMap,
  trace,
  analyzeLog,
];

/** What a caller can offer besides reading. Each one adds its tools. */
interface Means {
  /** The list that proposed patches are added to. */
  patches?: Patch[];
  approve?: Approver;
  editor?: Editor;
  runner?: CommandRunner;
  signal?: AbortSignal;
}

/** @internal The tools of a turn, a worker or an MCP client. */
export async function toolsFor(
  workspace: Workspace,
  { patches, approve, editor, runner, signal }: Means,
): Promise<Tool[]> {
  const tools = [...READ_TOOLS];
  if (editor) tools.push(editor.editFile, ...fileTools(editor));
  if (patches) tools.push(proposePatch(patches));
  if (approve && workspace.store.writable) tools.push(remember(approve));
  if (await hasHistory(workspace, signal)) tools.push(history);
  if (runner) tools.push(...runner.tools());
  return tools;
}
