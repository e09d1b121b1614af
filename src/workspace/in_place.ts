/**
 * Writes a file in place, so that it keeps its owner, access control list, extended attributes, hard
 * links and open handles. That takes more than one step. So both versions are first synced to a
 * journal, from which the next command repairs a write that a kill left half done.
 */
import { equals } from "@std/bytes/equals";
import { attempt } from "../system/errors.ts";
import { dirname } from "../system/paths.ts";
import { writeAll } from "../system/store.ts";
import { warn } from "../system/warnings.ts";
import { JOURNAL, warnOfCutWrite } from "./cut_writes.ts";
import { type FileSnapshot, requireUnchanged, snapshotOf } from "./snapshot.ts";
import type { Workspace } from "./workspace.ts";

/** A file that changed this much later than its journal was saved by someone else. */
const WRITE_MS = 10_000;

/** The caller holds the store's lock. If this throws, the file has its old bytes. */
export function writeInPlace(workspace: Workspace, target: FileSnapshot, bytes: Uint8Array): void {
  const { root, store } = workspace;
  const { path, bytes: old } = target;
  const versions = { old: old?.toBase64(), new: bytes.toBase64() };
  store.write(JOURNAL, JSON.stringify({ made_in: store.identity(), path, ...versions }));
  let isTouched = false;
  try {
    Deno.mkdirSync(dirname(`${root}/${path}`), { recursive: true });
    requireUnchanged(workspace, target);
    using file = Deno.openSync(`${root}/${path}`, { write: true, createNew: !old });
    isTouched = true;
    overwrite(file, old, bytes);
    store.remove(JOURNAL);
  } catch (error) {
    // If this fails too, the journal stays for the next command.
    if (isTouched) putBack(workspace, snapshotOf(workspace, path), old);
    store.remove(JOURNAL);
    throw error;
  }
}

export function hasCutWrite({ store }: Workspace): boolean {
  return attempt(() => store.stat(JOURNAL)) !== undefined;
}

/**
 * Repairs a write that was cut off in this root, and says so. One that was started in a folder above
 * is only named, because ibid writes nothing outside its root.
 */
export async function repairCutWrite(workspace: Workspace): Promise<void> {
  const { root } = workspace;
  for (let above = dirname(root); above !== dirname(above); above = dirname(above)) {
    warnOfCutWrite(above);
  }
  if (!hasCutWrite(workspace)) return;
  if (!workspace.writable) return warnOfCutWrite(root);
  using _lock = await lockForWriting(workspace);
}

/** Waits for other writers. A journal that is still there afterwards belongs to a dead one. */
export async function lockForWriting(workspace: Workspace): Promise<Disposable> {
  using held = new DisposableStack();
  const { store } = workspace;
  held.use(await store.lock());
  const text = store.readText(JOURNAL);
  if (text === undefined) return held.move();
  const journal = attempt(() => JSON.parse(text));
  // A journal that came with the repository must not change any file.
  if (journal?.made_in === store.identity()) repair(workspace, journal);
  else warn(`Ignoring .ibid/${JOURNAL}, which was not written here.`);
  store.remove(JOURNAL);
  return held.move();
}

function repair(workspace: Workspace, journal: { path: string; old?: string; new: string }): void {
  const { path } = journal;
  const old = journal.old === undefined ? undefined : Uint8Array.fromBase64(journal.old);
  const wanted = Uint8Array.fromBase64(journal.new);
  const now = attempt(() => snapshotOf(workspace, path));
  const isAsBefore = now && (now.bytes && old ? equals(now.bytes, old) : now.bytes === old);
  const delay = Number(now?.info?.mtime) - Number(workspace.store.stat(JOURNAL)?.mtime);
  const cause = `The last write of ${path} was cut off`;
  if (isAsBefore) warn(`${cause} before it changed anything.`);
  else if (now?.bytes && equals(now.bytes, wanted)) warn(`${cause} at its end, and is complete.`);
  else if (now?.bytes && delay < WRITE_MS && isHalfWritten(now.bytes, old, wanted)) {
    Deno.utimeSync(workspace.store.locate(JOURNAL), new Date(), new Date()); // This may be cut off too.
    putBack(workspace, now, old);
    warn(`${cause}, so the file is put back as it was before that write.`);
  } else {
    warn(`${cause}. It has been changed since, so it is left alone. .ibid/undo has its old text.`);
  }
}

/** Whether `now` is what a write or its reversal leaves: old bytes, then new ones, then old ones. */
function isHalfWritten(
  now: Uint8Array,
  old: Uint8Array = new Uint8Array(),
  wanted: Uint8Array,
): boolean {
  let at = 0;
  while (at < now.length && now[at] === old[at]) at++;
  while (at < now.length && now[at] === wanted[at]) at++;
  if (at < now.length) return equals(now.subarray(at), old.subarray(at));
  return now.length >= old.length;
}

function putBack({ root }: Workspace, now: FileSnapshot, old?: Uint8Array): void {
  if (!old) return Deno.removeSync(`${root}/${now.path}`);
  using file = Deno.openSync(`${root}/${now.path}`, { write: true });
  overwrite(file, now.bytes, old);
}

/** Writes from the first byte that differs. */
function overwrite(
  file: Deno.FsFile,
  held: Uint8Array = new Uint8Array(),
  bytes: Uint8Array,
): void {
  let start = 0;
  while (start < bytes.length && held[start] === bytes[start]) start++;
  file.seekSync(start, Deno.SeekMode.Start);
  writeAll(file, bytes.subarray(start));
  if (bytes.length < held.length) file.truncateSync(bytes.length);
  file.syncSync();
}
