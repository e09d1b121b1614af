/** `edit_file`, and how any change is made. An edit shows its diff, asks, saves the old bytes, writes. */
import type { Seen } from "../citations/seen.ts";
import { Failure, messageOf } from "../system/errors.ts";
import { citationOf, MAX_LINE_LENGTH } from "../system/excerpts.ts";
import { someOf, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { lockForWriting } from "../workspace/in_place.ts";
import { exactText, type Target, targetOf } from "../workspace/target.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { UndoLog } from "../workspace/writes.ts";
import { type ApprovalRequest, type Approver, type Decision, Declined } from "./approval.ts";
import { changedPaths, newRangesIn, type Patch, unifiedDiff } from "./diff.ts";
import { excerptAt } from "./mismatch.ts";
import { checkTexts, editableText, patchFor, prepareEdit } from "./prepare.ts";
import { replace, type Replacement } from "./replace.ts";
import type { Tool, ToolContext } from "./tool.ts";

const MAX_FILES_PER_TURN = 20;
const MAX_LINES_ECHOED = 40;

export const NO_CHANGE = "That would change nothing.";
export const HELD_BACK =
  "Another edit of this reply cannot apply, so none was made. Correct that one, and send them all again.";

export const REPLACEMENT: Tool["parameters"] = {
  path: { type: "string" },
  old: { type: "string" },
  new: { type: "string" },
  all: { type: "boolean", optional: true },
};

/** The changes of one editing turn. */
export class Editor {
  /** What the user has already decided on changes of this reply, by their diffs; a no, also by its path. */
  decisions = new Map<string, Decision>();
  /** Whether an edit of this reply cannot apply. Then none is made, since half a change may break the code. */
  isHeldBack = false;
  /** In a trial, nothing is asked or written, and the files as they would be are kept here. */
  copies?: Map<string, Target>;

  constructor(
    readonly workspace: Workspace,
    readonly approve: Approver,
    readonly seen: Seen,
    readonly patches: Patch[],
    readonly undo: UndoLog = new UndoLog(workspace),
  ) {}

  readonly editFile: Tool<Replacement> = {
    name: "edit_file",
    description: "Replace the exact text old with new, in lines that you were shown. " +
      "old must occur once, unless all is true. Empty old creates a file.",
    parameters: REPLACEMENT,
    run: async (args, context) => {
      checkTexts(args.old, args.new);
      const target = this.open(args.path);
      const before = editableText(this.workspace, target.path, exactText(target));
      const { text, places } = replace(before, { ...args, path: target.path });
      const unseen = this.unseenLines(target.path, before);
      for (const [start_line, end_line] of context.isOwnCall ? [] : places) {
        if (!range(start_line, end_line).some((line) => unseen.has(line))) continue;
        const place = citationOf({ path: target.path, start_line, end_line });
        throw new Failure(`You have not seen ${place} as it is now. Call read_file on it first.`);
      }
      // The lines after each place move, and those that were not seen stay so.
      const growth = args.new.split("\n").length - args.old.split("\n").length;
      let passed = 0;
      const moved = [...unseen].map((line) => {
        while (passed < places.length && places[passed][1] < line) passed++;
        return line + passed * growth;
      });
      return await this.write(target, before, text, new Set(moved), context);
    },
  };

  /** The file that a change is asked for, if it may be changed. */
  open(path: string): Target {
    const real = targetOf(this.workspace, path);
    const target = this.copies?.get(real.path) ?? real;
    // A second edit of a declined file would fail for lack of the first, and mislead the model.
    const decision = this.decisions.get(real.path);
    if (
      decision && this.patches.some(({ path, is_declined }) => is_declined && path === real.path)
    ) {
      throw new Declined(decision.reason);
    }
    if (changedPaths(this.patches).add(target.path).size > MAX_FILES_PER_TURN) {
      throw new Failure(`One turn may change ${MAX_FILES_PER_TURN} files. Say what is left to do.`);
    }
    return target;
  }

  /** Shows a change, asks for approval, and then makes it by calling `write`. It leaves the files `after`. */
  async apply(
    action: string,
    patch: Patch,
    after: Target[],
    { reason, signal }: ToolContext,
    write: () => Promise<void>,
  ): Promise<void> {
    if (this.isHeldBack) throw new Failure(HELD_BACK);
    this.patches.push(patch);
    if (this.copies) {
      for (const file of after) this.copies.set(file.path, file);
      return;
    }
    const request = requestFor(action, patch.diff, patch.kind === "edit" ? after : []);
    const decision = this.decisions.get(patch.diff) ?? await this.approve({ ...request, reason });
    if (!decision.approved) {
      patch.is_declined = true;
      throw new Declined(decision.reason);
    }
    signal?.throwIfAborted();
    try {
      using _lock = await lockForWriting(this.workspace);
      await write();
    } catch (error) {
      patch.error = `${patch.path} was not written: ${messageOf(error)}`;
      warn(patch.error);
      throw new Failure(patch.error, { cause: error });
    }
    patch.applied = true;
  }

  /** The lines not yet shown. With `mustBeWhole`, cut lines and this reply's reads do not count. */
  unseenLines(path: string, text = "", { mustBeWhole = false } = {}): Set<number> {
    const lines = linesOf(text);
    const records = mustBeWhole ? [this.seen] : [this.seen, this.seen.pending];
    const isSeen = (line: number): boolean =>
      records.some((seen) => seen?.has(path, line, lines[line - 1], { mustBeWhole }));
    return new Set(range(1, lines.length).filter((line) => !isSeen(line)));
  }

  /** Replaces the text `before` by `after`, in which the model has not seen the `unseen` lines. */
  async write(
    target: Target,
    before: string | undefined,
    after: string,
    unseen: Set<number>,
    context: ToolContext,
  ): Promise<string> {
    const { workspace } = this;
    const { path } = target;
    const old = exactText(target);
    const stored = prepareEdit(workspace, path, old, after);
    if (stored === old) throw new Failure(NO_CHANGE);
    const hasSeenWhole = this.unseenLines(path, before, { mustBeWhole: true }).size === 0;
    const patch = await patchFor(workspace, path, old, stored);
    const action = `${before === undefined ? "Create" : "Edit"} ${path}`;
    const bytes = new TextEncoder().encode(stored);
    await this.apply(
      action,
      patch,
      [{ ...target, bytes }],
      context,
      () => this.undo.write(target, bytes),
    );

    // The model knows what it wrote and what it saw, wherever those lines are now.
    const shown = editableText(workspace, path, stored)!;
    const lines = linesOf(shown);
    lines.forEach((text, at) => {
      const mayBeCut = text.length > MAX_LINE_LENGTH && !hasSeenWhole;
      if (!unseen.has(at + 1) && !mayBeCut) this.seen.add(path, at + 1, text);
    });
    // The first changed lines go back with their numbers, so that it can cite them.
    const shownDiff = shown === stored ? patch.diff : await unifiedDiff(path, before, shown);
    const [[first, last] = [1, 0]] = newRangesIn(shownDiff);
    const size = Math.min(last - first + 1, MAX_LINES_ECHOED);
    return `Wrote ${path}.\n${excerptAt(path, lines, first - 1, size)}`;
  }
}

/** What to ask about a change. A write through a hard link changes files that its diff does not name. */
export function requestFor(action: string, diff: string, written: Target[]): ApprovalRequest {
  const linked = written.filter(({ info }) => Number(info?.nlink) > 1).map(({ path }) => path);
  if (linked.length === 0) return { kind: "edit", action, diff };
  const details = `${
    someOf(linked)
  } has other hard links, perhaps outside the repository. They all change too.`;
  return { kind: "linked edit", action, diff, details };
}

function linesOf(text: string): string[] {
  return splitLines(text.replace(/^\ufeff/, ""));
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}
