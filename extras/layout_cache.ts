/** Spares a conversation or a server from walking the whole tree again for every search. */
import type { Extra } from "../extra.ts";
import { attempt } from "../src/system/errors.ts";
import { fingerprint, type Layout, walk } from "../src/workspace/walk.ts";

/** Rules from outside the tree, such as git's global excludes, take at most this long to count. */
const LIFE_MS = 10_000;

export const layoutCache: Extra = {
  open({ workspace }): void {
    let last: Layout | undefined;
    let madeAt = 0;
    /** Of each folder and .gitignore. The first walk takes none, since most runs end after it. */
    let fingerprints: Map<string, number | undefined> | undefined;
    workspace.layout = () => {
      const isCurrent = Date.now() - madeAt < LIFE_MS &&
        fingerprints?.entries().every(([path, old]) => fingerprintAt(path) === old);
      if (last && isCurrent) return last;
      const taken: typeof fingerprints = last && new Map();
      last = walk(workspace, workspace.outer, (path) => taken?.set(path, fingerprintAt(path)));
      fingerprints = taken;
      madeAt = Date.now();
      return last;
    };
  },
};

export function fingerprintAt(path: string): number | undefined {
  return attempt(() => fingerprint(Deno.lstatSync(path), Date.now()));
}
