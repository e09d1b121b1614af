/**
 * Search for code, with no model.
 *
 * @module
 */
import type { Extra } from "./extra.ts";
import { EXTRAS } from "./extras/mod.ts";
import { CodeIndex } from "./src/rag/code_index.ts";
import { fileLayer, type Layer, settingsFrom, userLayer } from "./src/settings/load.ts";
import { applyLayer, DEFAULTS, type Settings } from "./src/settings/shape.ts";
import { attempt, warn } from "./src/system/errors.ts";
import { findRoot, Workspace } from "./src/workspace/workspace.ts";

export { onWarning } from "./src/system/errors.ts";
export type { Settings } from "./src/settings/shape.ts";
export type { Hit } from "./src/rag/hits.ts";
export type { CodeIndex, SearchOptions } from "./src/rag/code_index.ts";

const extras: Extra[] = EXTRAS;

/** Opens the repository in `folder`. It throws if there is no such folder, and reads no file yet. */
export function openIndex(folder: string, settings: Partial<Settings> = {}): CodeIndex {
  const index = new CodeIndex(new Workspace(folder, applyLayer(DEFAULTS, settings)));
  for (const extra of extras) extra.open?.(index);
  return index;
}

/** The settings that the CLI would use in `folder`, with `chosen` as its flags. */
export function loadSettings(folder: string, chosen: Layer = {}, file?: string): Settings {
  const root = findRoot(folder);
  const user = userLayer();
  const more = extras.flatMap((extra) => extra.settings?.(root, user) ?? []);
  if (more.length === 0 && attempt(() => Deno.lstatSync(`${root}/.ibid/config.yaml`))) {
    warn("Ignoring .ibid/config.yaml: it needs the project_settings extra.");
  }
  return settingsFrom([user, ...more, file ? fileLayer(file) : {}], chosen);
}
