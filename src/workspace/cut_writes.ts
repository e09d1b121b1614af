/** Names a write that was cut off, where this process may not repair it. in_place.ts does the repair. */
import { attempt } from "../system/errors.ts";
import { granted } from "../system/permissions.ts";
import { Store } from "../system/store.ts";
import { warn } from "../system/warnings.ts";

/** Holds both versions of a file while it is written. */
export const JOURNAL = "undo/writing.json";

/** Warns if the `.ibid` in an absolute `folder` has the journal of a write that did not end. */
export function warnOfCutWrite(folder: string): void {
  if (!granted({ name: "read", path: `${folder}/.ibid` })) return;
  const store = new Store(folder);
  const journal = attempt(() => JSON.parse(store.readText(JOURNAL) ?? "null"));
  if (!journal || journal.made_in !== store.identity()) return;
  warn(
    `A write of ${folder}/${journal.path} was cut off or is still going on, so that file may be ` +
      `damaged. To repair it, run ibid status in ${folder} with --allow-write=.`,
  );
}
