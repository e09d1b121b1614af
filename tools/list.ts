import { Failure } from "../workspace/errors.ts";
import { globMatcher } from "../workspace/glob.ts";
import { withSlash } from "../workspace/paths.ts";
import { count } from "../workspace/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { fitting, truncated } from "./format.ts";
import type { Tool } from "./tool.ts";

export const listFiles: Tool<{ path?: string; glob?: string }> = {
  name: "list_files",
  description: "List the files under a folder, or those matching a glob such as *.py.",
  parameters: {
    path: { type: "string", optional: true },
    glob: { type: "string", optional: true },
  },
  run({ path = ".", glob }, { index: { workspace } }): string {
    const { folder, paths } = filesUnder(workspace, path, glob);
    if (paths.length === 0) return "No files match.";
    if (fitting(paths).length === paths.length) return paths.join("\n");
    const groups = Map.groupBy(paths, (file) => {
      return file.slice(0, file.indexOf("/", folder.length) + 1 || undefined);
    });
    const rows = [...groups].map(([name, files]) => {
      return files.length > 1 ? `${name} (${count(files.length, "file")})` : files[0];
    });
    const hint = "Give a folder as path, or a narrower glob.";
    const shown = truncated(rows, (left) => `${left} more entries are not listed. ${hint}`);
    return [`[${paths.length} files, grouped by folder. ${hint}]`, ...shown].join("\n");
  },
};

/** A path that exists means itself, even if it looks like a pattern, as `app/[id]/page.tsx` does. */
export function pathMatcher(workspace: Workspace, glob?: string): (path: string) => boolean {
  if (!glob) return () => true;
  if (!/[/[{]/.test(glob) || !workspace.has(glob)) return globMatcher(glob);
  const start = withSlash(workspace.locate(glob));
  return (path) => `${path}/`.startsWith(start);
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
