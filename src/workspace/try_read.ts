/** Reads one of several files, for work that can go on without it. */
import { messageOf } from "../system/errors.ts";
import { warn } from "../system/warnings.ts";
import type { Workspace } from "./workspace.ts";

/** A file's lines, or undefined if it cannot be read. The user is told why, unless it is gone. */
export async function tryReadLines(
  workspace: Workspace,
  path: string,
): Promise<string[] | undefined> {
  try {
    return await workspace.readLines(path);
  } catch (error) {
    // A file in a folder that may not be entered is not gone, so only "not found" counts.
    const failure = await Deno.lstat(`${workspace.root}/${path}`).catch((cause) => cause);
    if (!(failure instanceof Deno.errors.NotFound)) warn(`Left out: ${messageOf(error)}`);
  }
}
