/** What a command is given. */
import type { CodeIndex } from "../../rag.ts";
import { loadSettings } from "../settings/load.ts";
import type { Settings } from "../settings/shape.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** A flag that was not given is undefined, or false. */
// deno-lint-ignore no-explicit-any
export type Flags = Record<string, any>;

export interface Invocation {
  name: string;
  operands: string[];
  flags: Flags;
  index: CodeIndex;
  workspace: Workspace;
  settings: Settings;
  /** The warnings that were shown in this command, or in a conversation, in this turn. */
  warnings: Set<string>;
  /** Prints a result: under `--json` as data, with the warnings so far, and else as text. */
  output(data: object, text: () => string): void;
}

/** The settings for a folder, with the flags that override them. */
export function settingsFor(folder: string, flags: Flags): Settings {
  const { provider, model, check, protocol, "base-url": base_url, "max-steps": max_steps } = flags;
  return loadSettings(
    folder,
    { provider, model, base_url, protocol, max_steps, check },
    flags.config,
  );
}
