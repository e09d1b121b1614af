/** The tools for whole files. Only a file that is replaced must have been read. */
import type { Editor } from "../../tools.ts";
import { attempt, Failure } from "../system/errors.ts";
import { resolve } from "../system/paths.ts";
import { splitLines } from "../system/text.ts";
import { holdsPrivateKey } from "../workspace/secrets.ts";
import { exactText, type FileSnapshot } from "../workspace/snapshot.ts";
import { type Patch, quotedPath } from "./diff.ts";
import { checkTexts, editableText, patchFor } from "./prepare.ts";
import { splice, withLf } from "./replace.ts";
import type { Tool } from "./tool.ts";

export function fileTools(editor: Editor): Tool[] {
  const writeFile: Tool<{ path: string; content: string }> = {
    name: "write_file",
    description: "Create a file, or replace one that you have read in full.",
    parameters: { path: { type: "string" }, content: { type: "string" } },
    async run({ path, content }, context): Promise<string> {
      checkTexts(content);
      const target = editor.open(path);
      const before = editableText(editor.workspace, target.path, exactText(target));
      const [unseen] = editor.seen.unseenLines(target.path, before, { mustBeWhole: true });
      const advice = `Read from line ${unseen}, or use edit_file.`;
      if (unseen) throw new Failure(`You have not seen all of ${path} as it is now. ${advice}`);
      return await editor.write(target, replaceWhole(before, content), [], context);
    },
  };

  const moveFile: Tool<{ path: string; to: string }> = {
    name: "move_file",
    description: "Move or rename one file. It never overwrites.",
    parameters: { path: { type: "string" }, to: { type: "string" } },
    async run({ path, to }, context): Promise<string> {
      const source = existing(editor, path);
      const target = editor.open(to);
      if (target.bytes) throw new Failure(`${target.path} exists, and a move never overwrites.`);
      const diff = [
        `diff --git ${quotedPath(`a/${source.path}`)} ${quotedPath(`b/${target.path}`)}`,
        "similarity index 100%",
        `rename from ${quotedPath(source.path)}`,
        `rename to ${quotedPath(target.path)}\n`,
      ].join("\n");
      const after = [{ path: source.path }, { ...source, path: target.path }];
      const patch: Patch = { path: target.path, kind: "move", diff, applied: false };
      await editor.apply(
        `Move ${source.path} to ${target.path}`,
        patch,
        after,
        context,
        async () => {
          await editor.undo.move(source, target.path);
          editor.undo.deleteEmptyFolders(source.path);
        },
      );
      splitLines(editor.workspace.mask(new TextDecoder().decode(source.bytes))).forEach(
        (text, at) => {
          const wasSeen = editor.seen.has(source.path, at + 1, text, { mustBeWhole: true });
          if (wasSeen) editor.seen.add(target.path, at + 1, text);
        },
      );
      return `Moved ${source.path} to ${target.path}.`;
    },
  };

  const deleteFile: Tool<{ path: string }> = {
    name: "delete_file",
    description: "Delete one file.",
    parameters: { path: { type: "string" } },
    async run(args, context): Promise<string> {
      const target = existing(editor, args.path);
      const { path } = target;
      const text = attempt(() => exactText(target));
      const patch = await patchFor(editor.workspace, path, text);
      if (text === undefined) {
        patch.diff = `Binary files ${quotedPath(`a/${path}`)} and /dev/null differ\n`;
      }
      await editor.apply(
        `Delete ${path}`,
        patch,
        [{ path }],
        context,
        async () => {
          await editor.undo.delete(target);
          editor.undo.deleteEmptyFolders(path);
        },
      );
      return `Deleted ${path}.`;
    },
  };
  return [writeFile, moveFile, deleteFile];
}

function existing(editor: Editor, path: string): FileSnapshot {
  const { workspace } = editor;
  // Any other tool follows a link, and here that would remove the file that it leads to.
  workspace.file(path);
  if (Deno.lstatSync(resolve(workspace.root, path)).isSymlink) {
    throw new Failure(`${path} is a link, and only ordinary files are moved or deleted.`);
  }
  const target = editor.open(path);
  if (holdsPrivateKey(new TextDecoder().decode(target.bytes))) {
    throw new Failure(`${path} holds a private key: access refused.`);
  }
  return target;
}

/** A byte-order mark stays, and so do the line endings. */
export function replaceWhole(text: string | undefined, by: string): string {
  if (!text) return by;
  const start = Number(text.startsWith("\ufeff") && !by.startsWith("\ufeff"));
  return splice(text, start, withLf(text).slice(start), by);
}
