/** What a command is given: its operands and flags, the settings, and the repository. */
import { DEFAULTS, type Settings } from "../config.ts";
import { CodeIndex } from "../rag/index.ts";
import { attempt, messageOf, UsageError } from "../workspace/errors.ts";
import { findRoot, Workspace } from "../workspace/workspace.ts";
import type { Flags } from "./arguments.ts";
import { loadSettings } from "./settings.ts";
import { dim, print, printJson, showLive, warn as showWarning } from "./terminal.ts";
import { warn } from "../workspace/warnings.ts";

const PROGRESS_INTERVAL_MS = 100;

/** Opens a repository with the settings that hold for it. */
export async function openRepository(
  folder: string,
  flags: Flags,
  mayBeInvalid = false,
): Promise<CodeIndex> {
  const root = findRoot(folder);
  const settings = mayBeInvalid
    ? attempt(() => loadSettings(root, flags)) ?? DEFAULTS
    : loadSettings(root, flags);
  const index = new CodeIndex(new Workspace(root, settings), { progress: showProgress, warn });
  if (!settings.embedding) return index;
  const { denseSearchFor } = await import("../agent/embeddings.ts");
  try {
    index.dense = denseSearchFor(index, settings.embedding);
  } catch (error) {
    // `config set` builds this setting a key at a time, so it may be incomplete.
    warn(`Searching without embeddings. ${messageOf(error)}`);
  }
  return index;
}

export class Invocation {
  readonly settings: Settings;
  readonly workspace: Workspace;

  constructor(
    readonly name: string,
    readonly operands: string[],
    readonly flags: Flags,
    readonly index: CodeIndex,
  ) {
    this.workspace = index.workspace;
    this.settings = index.workspace.settings;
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
    const own = "warnings" in data ? data.warnings as string[] : [];
    if (this.flags.json) printJson({ ...data, warnings: [...new Set([...warnings, ...own])] });
    else print(text());
  }
}

/** What this command has warned of so far. */
const warnings = new Set<string>();

export function hearWarning(message: string): void {
  if (!warnings.has(message)) showWarning(message);
  warnings.add(message);
}

/** A conversation goes on for long, and each of its turns is warned anew. */
export function forgetWarnings(): void {
  warnings.clear();
}

let progressShownAt = 0;

function showProgress(done: number, total: number): void {
  if (performance.now() - progressShownAt < PROGRESS_INTERVAL_MS) return;
  progressShownAt = performance.now();
  showLive([dim(`Indexing: ${done} of ${total}`)]);
}
