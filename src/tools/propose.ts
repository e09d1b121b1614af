/** The tool `propose_patch`. It makes a diff as an edit would, and writes nothing. */
import { NO_CHANGE } from "../../tools.ts";
import { Failure } from "../system/errors.ts";
import { itemsThatFit } from "../system/limits.ts";
import { exactText, snapshotOf } from "../workspace/snapshot.ts";
import type { Patch } from "./diff.ts";
import { checkTexts, editableText, patchFor, prepareEdit } from "./prepare.ts";
import { replace, type Replacement } from "./replace.ts";
import type { Tool } from "./tool.ts";

/** Makes the tool for one turn. Its calls add up to one patch for each file, kept in `patches`. */
export function proposePatch(patches: Patch[] = []): Tool<Replacement> {
  const drafts = new Map<string, { before?: string; after: string; patch: Patch }>();
  return {
    name: "propose_patch",
    description:
      "Suggest replacing the exact text old with new. Shows the user a diff; writes nothing.",
    parameters: {
      path: { type: "string" },
      old: { type: "string" },
      new: { type: "string" },
      all: { type: "boolean", optional: true },
    },
    async run(args, { index: { workspace } }): Promise<string> {
      checkTexts(args.old, args.new);
      const target = snapshotOf(workspace, args.path);
      const { path } = target;
      const before = exactText(target);
      const draft = drafts.get(path);
      const base = draft && draft.before === before ? draft.after : before;
      const { text } = replace(editableText(workspace, path, base), { ...args, path });
      const after = prepareEdit(workspace, path, base, text);
      if (after === before) {
        if (!draft) throw new Failure(NO_CHANGE);
        drafts.delete(path);
        patches.splice(patches.indexOf(draft.patch), 1);
        return `The patch for ${path} is withdrawn.`;
      }
      const patch = await patchFor(workspace, path, before, after);
      patches[draft ? patches.indexOf(draft.patch) : patches.length] = patch;
      drafts.set(path, { before, after, patch });
      if (patch.has_credential) {
        return `The patch for ${path} is made, but its lines have a credential, so it is not repeated here.`;
      }
      const rows = patch.diff.split("\n");
      return itemsThatFit(rows).length === rows.length
        ? patch.diff
        : `The patch for ${path} is too long to repeat. The user is shown all of it.`;
    },
  };
}
