/** A file that is about to be changed, as it was when it was read. */
import { equals } from "@std/bytes/equals";
import { attempt, Failure } from "../system/errors.ts";
import { dirname } from "../system/paths.ts";
import { sha256 } from "../system/text.ts";
import { textOf } from "./boundary.ts";
import { Repository } from "./repository.ts";
import type { Workspace } from "./workspace.ts";

/** A file as it is now, or a place for a new one. */
export interface FileSnapshot {
  /** Where it really is, relative to the root. */
  path: string;
  bytes?: Uint8Array<ArrayBuffer>;
  info?: Deno.FileInfo;
}

/** Refuses a secret, and what lies outside the root, in `.git` or `.ibid`, or in an absent submodule. */
export function snapshotOf(workspace: Workspace, asked: string): FileSnapshot {
  if (/[\p{Cc}\p{Bidi_Control}]|[\\/]$/u.test(asked)) {
    throw new Failure(`${JSON.stringify(asked)} is not a valid name for a file.`);
  }
  const path = workspace.locate(asked);
  if (!exists(workspace, path)) {
    refuseAbsentSubmodule(workspace, path);
    return { path };
  }
  const { info } = workspace.file(path);
  return { path, info, bytes: workspace.readBytes({ path, size: info.size }) };
}

/** Asks the disk, because the listing does not look into a `skip` folder such as vendor. */
function refuseAbsentSubmodule({ root }: Workspace, path: string): void {
  for (let folder = `${root}/${path}`; folder !== root; folder = dirname(folder)) {
    if (attempt(() => [...Deno.readDirSync(folder)].length)) return;
    const repository = Repository.around(folder) ?? new Repository(root);
    if (!repository.hasSubmodule(folder)) continue;
    const name = folder.slice(root.length + 1);
    const cure = "git submodule update --init --recursive";
    throw new Failure(`The submodule ${name} is not checked out. Run ${cure}.`);
  }
}

/** Text that encodes back to the very same bytes, byte-order mark and all. */
export function exactText({ path, bytes }: FileSnapshot): string | undefined {
  if (!bytes) return undefined;
  textOf(path, bytes);
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const text = attempt(() => decoder.decode(bytes));
  if (text !== undefined) return text;
  throw new Failure(`${path} is not UTF-8 text, so an edit could damage it. Convert it first.`);
}

/** Throws unless the file still holds the same bytes. */
export function requireUnchanged(workspace: Workspace, { path, bytes }: FileSnapshot): void {
  const now = snapshotOf(workspace, path);
  const isSame = now.bytes && bytes ? equals(now.bytes, bytes) : now.bytes === bytes;
  if (!isSame || now.path !== path) {
    throw new Failure("it changed after it was read. Read it again.");
  }
}

export function exists({ root }: Workspace, path: string): boolean {
  return attempt(() => Deno.lstatSync(`${root}/${path}`)) !== undefined;
}

export async function hashOf({ bytes }: Pick<FileSnapshot, "bytes">): Promise<string | null> {
  return bytes ? await sha256(bytes) : null;
}
