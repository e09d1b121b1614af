/** The checks and the steps of a write to the repository, which edits and undo share. */
import { equals } from "@std/bytes/equals";
import { writeAtomically } from "./atomic.ts";
import { attempt, Failure } from "./errors.ts";
import { dirname } from "./paths.ts";
import { textOf, type Workspace } from "./workspace.ts";

/** A file as it is now, or a place for a new one. */
export interface Target {
  /** Where it really is, relative to the root. */
  path: string;
  bytes?: Uint8Array<ArrayBuffer>;
  info?: Deno.FileInfo;
}

/** Refuses what lies outside the root, in `.git` or `.ibid`, or is a secret. */
export function targetOf(workspace: Workspace, asked: string): Target {
  if (/[\p{Cc}\p{Bidi_Control}]|[\\/]$/u.test(asked)) {
    throw new Failure(`${JSON.stringify(asked)} is no name for a file.`);
  }
  const path = workspace.locate(asked);
  if (!attempt(() => Deno.lstatSync(`${workspace.root}/${path}`))) return { path };
  const { info } = workspace.file(path);
  return { path, info, bytes: workspace.readBytes({ path, size: info.size }) };
}

/** Text that encodes back to the very same bytes, byte-order mark and all. */
export function exactText({ path, bytes }: Target): string | undefined {
  if (!bytes) return undefined;
  textOf(path, bytes);
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const text = attempt(() => decoder.decode(bytes));
  if (text !== undefined) return text;
  throw new Failure(`${path} is not UTF-8 text, so an edit could damage it. Convert it first.`);
}

/** The file as it is now, provided that it still holds what `target` does. */
export function unchanged(workspace: Workspace, target: Target): Target {
  const now = targetOf(workspace, target.path);
  const isSame = now.bytes && target.bytes
    ? equals(now.bytes, target.bytes)
    : now.bytes === target.bytes;
  if (isSame && now.path === target.path) return now;
  throw new Failure("it changed after it was read. Read it again.");
}

/** Replaces the file in one step, with its owner and permissions, unless it has changed. */
export function writeTarget(workspace: Workspace, target: Target, bytes: Uint8Array): void {
  const { path, info } = unchanged(workspace, target);
  const absolute = `${workspace.root}/${path}`;
  Deno.mkdirSync(dirname(absolute), { recursive: true });
  writeAtomically(absolute, bytes, info, () => unchanged(workspace, target));
}
