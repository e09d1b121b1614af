import { attempt } from "./errors.ts";
import { dirname } from "./paths.ts";

/** For keys, and for copies of files that may be private. */
export const OWNER_ONLY = 0o600;

interface Attributes {
  mode?: number | null;
  uid?: number | null;
  gid?: number | null;
}

/** Removes what a write in `folder` left behind when its process was killed. */
export function removeDrafts(folder: string): void {
  for (const { name } of attempt(() => [...Deno.readDirSync(folder)]) ?? []) {
    if (/^\.ibid-[\da-f-]{36}\.tmp$/.test(name)) Deno.removeSync(`${folder}/${name}`);
  }
}

/** Replaces the file at `path` in one step: a reader, or a crash, finds the old bytes or the new. */
export function writeAtomically(path: string, bytes: Uint8Array, like: Attributes = {}): void {
  const { mode, uid = null, gid = null } = like;
  const draft = `${dirname(path)}/.ibid-${crypto.randomUUID()}.tmp`;
  try {
    using file = Deno.openSync(draft, { write: true, createNew: true, mode: mode ?? undefined });
    for (let done = 0; done < bytes.length;) done += file.writeSync(bytes.subarray(done));
    if (mode && Deno.build.os !== "windows") {
      const created = file.statSync();
      if (uid !== null && (uid !== created.uid || gid !== created.gid)) {
        Deno.chownSync(draft, uid, gid);
      }
      Deno.chmodSync(draft, mode); // the umask, and chown, may have cleared bits
    }
    file.syncSync();
    Deno.renameSync(draft, path);
  } catch (error) {
    attempt(() => Deno.removeSync(draft));
    throw error;
  }
}
