/** What a command is given: its operands and flags, the settings, and the repository. */
import type { Settings } from "../config.ts";
import { CodeIndex } from "../rag/index.ts";
import { UsageError } from "../workspace/errors.ts";
import { findRoot, Workspace } from "../workspace/workspace.ts";
import type { Flags } from "./arguments.ts";
import { loadSettings } from "./settings.ts";
import { dim, print, printJson, showLive, warn } from "./terminal.ts";

const PROGRESS_EVERY = 250;

export class Invocation {
  readonly settings: Settings;
  readonly workspace: Workspace;
  readonly index: CodeIndex;

  constructor(readonly name: string, readonly operands: string[], readonly flags: Flags) {
    const root = findRoot(flags.C ?? ".");
    this.settings = loadSettings(root, flags);
    this.workspace = new Workspace(root, this.settings);
    this.index = new CodeIndex(this.workspace, { progress: showProgress, warn });
  }

  /** The operands, if they fit a `usage` such as `REGEX [GLOB]`. */
  expect(usage = ""): string[] {
    const slots = usage.split(" ").filter(Boolean);
    const least = slots.filter((slot) => !slot.startsWith("[")).length;
    const most = usage.includes("...") ? Infinity : slots.length;
    const given = this.operands.filter((operand) => operand !== "").length;
    if (given >= least && this.operands.length <= most) return this.operands;
    throw new UsageError(`Usage: ibid ${this.name} ${usage}`.trimEnd());
  }

  /** Prints a result: as data under `--json`, else as text. */
  output(data: object, text: () => string): void {
    if (this.flags.json) printJson(data);
    else print(text());
  }
}

function showProgress(done: number, total: number): void {
  if (done % PROGRESS_EVERY === 0) showLive([dim(`Indexing: ${done} of ${total} files`)]);
}
