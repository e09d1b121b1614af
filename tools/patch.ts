import { exactText, targetOf } from "../workspace/change.ts";
import { Failure } from "../workspace/errors.ts";
import { unifiedDiff } from "./diff.ts";
import { byteLength, fitting } from "./format.ts";
import { replaceOnce } from "./replace.ts";
import type { Tool } from "./tool.ts";

const MAX_EDIT_BYTES = 200_000;

export interface Patch {
  path: string;
  diff: string;
  applied: boolean;
  /** Why it could not be written, if it was approved. */
  error?: string;
}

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
      return fitting(rows).length === rows.length
        ? patch.diff
        : `The patch for ${path} is too long to repeat. The user is shown all of it.`;
    },
  };
}

export function changedPaths(patches: Patch[]): Set<string> {
  return new Set(patches.filter(({ applied }) => applied).map(({ path }) => path));
}

export function checkTexts(...texts: string[]): void {
  if (texts.some((text) => byteLength(text) > MAX_EDIT_BYTES)) {
    throw new Failure(`An edit is limited to ${MAX_EDIT_BYTES} bytes. Make smaller ones.`);
  }
  if (texts.some((text) => text.includes("\0") || !text.isWellFormed())) {
    throw new Failure("The text holds a NUL or half a character, which a text file cannot.");
  }
}
