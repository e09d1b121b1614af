/**
 * Search for code, with no model.
 *
 * @module
 */
import { DEFAULTS, type Settings } from "./config.ts";
import { CodeIndex } from "./rag/index.ts";
import { Workspace } from "./workspace/workspace.ts";

export type { Settings } from "./config.ts";
export type { CodeIndex, Hit, SearchOptions } from "./rag/index.ts";

/** Opens the repository in `folder`. Nothing is read until the first search. */
export function openIndex(folder: string, settings: Partial<Settings> = {}): CodeIndex {
  return new CodeIndex(new Workspace(folder, { ...DEFAULTS, ...settings }));
}
