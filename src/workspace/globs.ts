/** The files that a folder or a glob means. */
import { Failure } from "../system/errors.ts";
import { withSlash } from "../system/paths.ts";
import { warn } from "../system/warnings.ts";
import { globMatcher } from "./ignore.ts";
import type { FileEntry } from "./walk.ts";
import type { Workspace } from "./workspace.ts";

/** A path that exists means itself, even if it looks like a pattern, as `app/[id]/page.tsx` does. */
function pathMatcher(workspace: Workspace, glob?: string): (path: string) => boolean {
  if (!glob) return () => true;
  if (!/[/[{]/.test(glob) || !workspace.has(glob)) return globMatcher(glob);
  const start = withSlash(workspace.locate(glob));
  return (path) => `${path}/`.startsWith(start);
}

/** An ignored file is searched if it is named. */
export function filesMatching(
  workspace: Workspace,
  glob?: string,
): Pick<FileEntry, "path" | "size">[] {
  const isWanted = pathMatcher(workspace, glob);
  const files = workspace.list().filter(({ path }) => isWanted(path));
  if (files.length > 0 || !glob) return files;
  if (workspace.has(glob) && !workspace.isFolder(glob)) {
    const { path, info } = workspace.file(glob);
    return [{ path, size: info.size }];
  }
  warn(`No file matches ${glob}. An ignored file is searched only if its whole path is given.`);
  return [];
}

/** `folder` comes back empty for the root, and else with a closing slash. */
export function filesUnder(
  workspace: Workspace,
  path: string,
  glob?: string,
): { folder: string; paths: string[] } {
  const folder = withSlash(workspace.locate(path));
  const all = workspace.list().map((file) => file.path).filter((file) =>
    `${file}/`.startsWith(folder)
  );
  if (folder && all.length === 0) {
    throw new Failure(`${path} does not exist, is empty, or is ignored.`);
  }
  const matches = pathMatcher(workspace, glob);
  return {
    folder,
    paths: all.filter((file) => matches(file) || matches(file.slice(folder.length))),
  };
}
