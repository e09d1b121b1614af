/** The tools that change files, or propose to. An edit shows its diff, asks, saves the old bytes, writes. */
import { changedPaths, type Patch } from "../agent/events.ts";
import { attempt, Failure, messageOf, warn } from "../workspace/errors.ts";
import { splitLines } from "../workspace/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { exactText, type Target, targetOf, UndoLog } from "../workspace/writes.ts";
import { byteLength, itemsThatFit, linesShownIn } from "./format.ts";
import { readFile } from "./read.ts";
import { excerptAt, replaceAll, replaceOnce, unifiedDiff } from "./replace.ts";
import { type Approver, requireApproval, type Tool } from "./tool.ts";

const MAX_FILES_PER_TURN = 20;
const MAX_LINES_ECHOED = 40;

/** Each file's text when the model last read or wrote it, and the lines that it has not seen. */
export type Readings = Map<string, { text: string; unseen: Set<number> }>;

/** The writing tools for one turn. */
export class Editor {
  readonly #undo: UndoLog;

  constructor(
    readonly workspace: Workspace,
    readonly approve: Approver,
    readonly readings: Readings,
    readonly patches: Patch[],
  ) {
    this.#undo = new UndoLog(workspace);
  }

  /** Takes the place of the plain `read_file`, to learn what the model has read. */
  readonly readFile: typeof readFile = {
    ...readFile,
    run: async (args, context) => {
      const target = attempt(() => targetOf(this.workspace, args.path));
      const text = target && attempt(() => exactText(target));
      const output = await readFile.run(args, context);
      const shown = typeof output === "string" ? output : output.text;
      if (text !== undefined) this.#noteReading(target!.path, text, shown);
      return output;
    },
  };

  readonly editFile: Tool<Replacement> = {
    name: "edit_file",
    description:
      "Replace the exact text old, which must occur once, with new. Empty old creates a file.",
    parameters: REPLACEMENT,
    run: (args, { signal }) => {
      checkTexts(args.old, args.new);
      const { target, text } = this.#open(args.path);
      const edited = replaceOnce(target.path, text, args.old, args.new);
      const isWhollyKnown = !this.readings.get(target.path)?.unseen.size;
      return this.#apply(target, text, edited, isWhollyKnown, signal);
    },
  };

  readonly writeFile: Tool<{ path: string; content: string }> = {
    name: "write_file",
    description: "Create a file, or replace one that you have read in full.",
    parameters: { path: { type: "string" }, content: { type: "string" } },
    run: ({ path, content }, { signal }) => {
      checkTexts(content);
      const { target, text } = this.#open(path);
      const [unseen] = text && this.readings.get(target.path)!.unseen || [];
      if (unseen) {
        throw new Failure(
          `You have not seen all of ${path}. Read from line ${unseen}, or use edit_file.`,
        );
      }
      return this.#apply(target, text, replaceAll(text, content), true, signal);
    },
  };

  #noteReading(path: string, text: string, shown: string): void {
    const lines = linesOf(text);
    if (this.readings.get(path)?.text !== text) {
      this.readings.set(path, { text, unseen: new Set(lines.map((_, at) => at + 1)) });
    }
    for (const { line, text } of linesShownIn(shown)) {
      if (text.trim() === lines[line - 1]?.trim()) this.readings.get(path)!.unseen.delete(line);
    }
  }

  #open(asked: string): { target: Target; text?: string } {
    const target = targetOf(this.workspace, asked);
    const [{ path }, text] = [target, exactText(target)];
    const reading = this.readings.get(path);
    if (text !== undefined && reading?.text !== text) {
      const cause = reading ? "has changed since you read it" : "has not been read";
      throw new Failure(`${path} ${cause}. Call read_file on it first.`);
    }
    if (target.info?.nlink! > 1) {
      throw new Failure(`${path} has other hard links, from which an atomic write would part it.`);
    }
    const changed = changedPaths(this.patches);
    if (changed.add(path).size > MAX_FILES_PER_TURN) {
      throw new Failure(`One turn may change ${MAX_FILES_PER_TURN} files. Say what is left to do.`);
    }
    return { target, text };
  }

  async #apply(
    target: Target,
    before: string | undefined,
    after: string,
    isWhollyKnown: boolean,
    signal?: AbortSignal,
  ): Promise<string> {
    const { path } = target;
    if (after === before) throw new Failure("That would change nothing.");
    const patch: Patch = { path, diff: await unifiedDiff(path, before, after), applied: false };
    this.patches.push(patch);
    const action = `${before === undefined ? "Create" : "Edit"} ${path}`;
    await requireApproval(this.approve, { kind: "edit", action, diff: patch.diff });
    signal?.throwIfAborted();
    await this.#undo.write(target, new TextEncoder().encode(after)).catch((error) => {
      warn(patch.error = messageOf(error));
      throw error;
    });
    patch.applied = true;

    // The new lines go back to the model, so that it can cite them.
    const [, first = 1, size = 0] = patch.diff.match(/^@@ \S+ \+(\d+),(\d+)/m)?.map(Number) ?? [];
    const echo = excerptAt(path, linesOf(after), first - 1, Math.min(size, MAX_LINES_ECHOED));
    this.#noteReading(path, after, echo);
    if (isWhollyKnown) this.readings.get(path)!.unseen.clear();
    return `Wrote ${path}.\n${echo}`;
  }
}

function linesOf(text: string): string[] {
  return splitLines(text.replace(/^\ufeff/, ""));
}

const MAX_EDIT_BYTES = 200_000;

export type Replacement = { path: string; old: string; new: string };

export const REPLACEMENT: Tool["parameters"] = {
  path: { type: "string" },
  old: { type: "string" },
  new: { type: "string" },
};

/** Makes the tool for one turn. Its calls add up to one patch for each file, kept in `patches`. */
export function proposePatch(patches: Patch[] = []): Tool<Replacement> {
  const drafts = new Map<string, { before?: string; after: string; patch: Patch }>();
  return {
    name: "propose_patch",
    description:
      "Suggest replacing the exact text old with new. Shows the user a diff; writes nothing.",
    parameters: REPLACEMENT,
    async run(args, { index }): Promise<string> {
      checkTexts(args.old, args.new);
      const target = targetOf(index.workspace, args.path);
      const [{ path }, before] = [target, exactText(target)];
      const draft = drafts.get(path);
      const isCurrent = draft && draft.before === before;
      const after = replaceOnce(path, isCurrent ? draft.after : before, args.old, args.new);
      if (after === before) {
        if (!draft) throw new Failure("That would change nothing.");
        drafts.delete(path);
        patches.splice(patches.indexOf(draft.patch), 1);
        return `The patch for ${path} is withdrawn.`;
      }
      const patch = draft?.patch ?? { path, diff: "", applied: false };
      patch.diff = await unifiedDiff(path, before, after);
      if (!draft) patches.push(patch);
      drafts.set(path, { before, after, patch });
      const rows = patch.diff.split("\n");
      return itemsThatFit(rows).length === rows.length
        ? patch.diff
        : `The patch for ${path} is too long to repeat. The user is shown all of it.`;
    },
  };
}

export function checkTexts(...texts: string[]): void {
  if (texts.some((text) => byteLength(text) > MAX_EDIT_BYTES)) {
    throw new Failure(`An edit is limited to ${MAX_EDIT_BYTES} bytes. Make smaller ones.`);
  }
  if (texts.some((text) => text.includes("\0") || !text.isWellFormed())) {
    throw new Failure("The text holds a NUL or half a character, which a text file cannot.");
  }
}
