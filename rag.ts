/**
 * Search for code, with no model.
 *
 * @module
 */
import { CodeIndex } from "./src/rag/code_index.ts";
import { applyLayer, DEFAULTS, type Settings } from "./src/settings/shape.ts";
import type { Progress } from "./src/system/pause.ts";
import { Workspace } from "./src/workspace/workspace.ts";

export type { CodeIndex, SearchOptions } from "./src/rag/code_index.ts";
export type { Hit } from "./src/rag/hits.ts";
export { loadSettings } from "./src/settings/load.ts";
export type { Settings } from "./src/settings/shape.ts";
export { onWarning } from "./src/system/warnings.ts";

/** Opens the repository in `folder`. It throws if there is no such folder, and reads no file yet. */
export function openIndex(
  folder: string,
  settings: Partial<Settings> = {},
  onProgress?: Progress,
): CodeIndex {
  return new CodeIndex(new Workspace(folder, applyLayer(DEFAULTS, settings)), onProgress);
}
