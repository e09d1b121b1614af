import { attempt } from "./errors.ts";
import { dirname, unlessAbsent } from "./paths.ts";

/** For keys, and for copies of files that may be private. */
export const OWNER_ONLY = 0o600;

interface Attributes {
  mode?: number | null;
  uid?: number | null;
  gid?: number | null;
}

/** Removes what a write in `folder` left behind when its process was killed. */
export function removeDrafts(folder: string, { keepEmpty = false } = {}): void {
  for (const { name, isFile } of attempt(() => [...Deno.readDirSync(folder)]) ?? []) {
    if (!isFile || !/^\.ibid-[\da-f-]{36}\.tmp$/.test(name)) continue;
    using draft = attempt(() => Deno.openSync(`${folder}/${name}`));
    // A living writer holds the lock, but only from just before its first byte.
    if (keepEmpty && draft?.statSync().size === 0) continue;
    if (draft?.tryLockSync(true)) unlessAbsent(`${folder}/${name}`, Deno.removeSync);
  }
}

/**
 * Replaces the file at `path` in one step: a reader, or a crash, finds the old bytes or the new.
 * `lastCheck` runs when only that step is left, and may throw to prevent it.
 */
export function writeAtomically(
  path: string,
  bytes: Uint8Array,
  like: Attributes = {},
  lastCheck?: () => void,
): void {
  const { mode, uid = null, gid = null } = like;
  const draft = `${dirname(path)}/.ibid-${crypto.randomUUID()}.tmp`;
  try {
    using file = Deno.openSync(draft, { write: true, createNew: true, mode: mode ?? undefined });
    file.lockSync(true);
    for (let done = 0; done < bytes.length;) done += file.writeSync(bytes.subarray(done));
    if (mode && Deno.build.os !== "windows") {
      const created = file.statSync();
      if (uid !== null && (uid !== created.uid || gid !== created.gid)) {
        Deno.chownSync(draft, uid, gid);
      }
      Deno.chmodSync(draft, mode); // the umask, and chown, may have cleared bits
    }
    file.syncSync();
    lastCheck?.();
    Deno.renameSync(draft, path);
  } catch (error) {
    attempt(() => Deno.removeSync(draft));
    throw error;
  }
}
