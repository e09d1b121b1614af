/** The files that a folder or a glob means. */
import { Failure } from "../system/errors.ts";
import { withSlash } from "../system/paths.ts";
import { someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { globMatcher } from "./ignore.ts";
import { type FileEntry, NOT_CHECKED_OUT } from "./walk.ts";
import type { Workspace } from "./workspace.ts";

const BRACKETED = [/\[[^/]*?\]+/g, /\{[^/]*?\}+/g];

/** Escapes the brackets and braces that real paths have, as in `[slug]/*` or `{{name}}/*`. */
function withRealNames(workspace: Workspace, glob: string): string {
  const escapeIfReal = (part: string): string =>
    workspace.lastListed().some(({ path }) => path.includes(part))
      ? part.replace(/[[\]{}]/g, "\\$&")
      : part;
  return BRACKETED.reduce((text, pattern) => text.replace(pattern, escapeIfReal), glob);
}

/** A path that exists means itself, even if it looks like a pattern, as `app/[id]/page.tsx` does. */
function pathMatcher(workspace: Workspace, glob?: string): (path: string) => boolean {
  if (!glob) return () => true;
  if (!/[/[{]/.test(glob) || !workspace.has(glob)) {
    return globMatcher(withRealNames(workspace, glob));
  }
  const start = withSlash(workspace.locate(glob));
  return (path) => `${path}/`.startsWith(start);
}

function warnOfSubmodules(workspace: Workspace, folder: string): void {
  const absent = workspace.omissions()
    .filter(({ path, reason }) => reason === NOT_CHECKED_OUT && path.startsWith(folder));
  if (absent.length === 0) return;
  warn(`Left out: ${someOf(absent.map(({ path }) => path))} (${NOT_CHECKED_OUT}).`);
}

/** An ignored file is searched if it is named. */
export function filesMatching(
  workspace: Workspace,
  glob?: string,
): Pick<FileEntry, "path" | "size">[] {
  const all = workspace.list();
  const isWanted = pathMatcher(workspace, glob);
  const files = all.filter(({ path }) => isWanted(path));
  warnOfSubmodules(workspace, "");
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
    workspace.refuseIfNotCheckedOut(workspace.locate(path));
    throw new Failure(`${path} does not exist, is empty, or is ignored.`);
  }
  warnOfSubmodules(workspace, folder);
  const matches = pathMatcher(workspace, glob);
  return {
    folder,
    paths: all.filter((file) => matches(file) || matches(file.slice(folder.length))),
  };
}
