/**
 * Search for code, with no model.
 *
 * @module
 */
import { applyLayer, DEFAULTS, type Settings } from "./config.ts";
import type { Extra } from "./extra.ts";
import { EXTRAS } from "./extras/mod.ts";
import { CodeIndex } from "./rag/index.ts";
import { attempt, warn } from "./workspace/errors.ts";
import { fileLayer, type Layer, settingsFrom, userLayer } from "./workspace/settings.ts";
import { findRoot, Workspace } from "./workspace/workspace.ts";

export { onWarning } from "./workspace/errors.ts";
export type { Settings } from "./config.ts";
export type { Hit } from "./rag/analyzer.ts";
export type { CodeIndex, SearchOptions } from "./rag/index.ts";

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
