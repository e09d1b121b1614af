/** The commands that run a read tool with no model. */
import { compile, findLines } from "../tools/grep.ts";
import { filesUnder } from "../tools/list.ts";
import { count } from "../workspace/text.ts";
import type { Invocation } from "./invocation.ts";
import { dependencies } from "./structure.ts";
import { bold, cyan, dim } from "./terminal.ts";
import { warn } from "../workspace/warnings.ts";

const DEFAULT_MATCHES = 1000;

export async function find(invocation: Invocation): Promise<void> {
  const [pattern, glob] = invocation.expect("REGEX [GLOB]");
  const limit = invocation.flags.k ?? DEFAULT_MATCHES;
  const matches = await findLines(invocation.workspace, compile(pattern), {
    limit: limit + 1,
    glob,
  });
  if (matches.length > limit) warn(`These are the first ${limit} matches. -k N gives more.`);
  const results = matches.slice(0, limit);
  invocation.output({ results }, () => {
    const rows = results.map((line) =>
      `${cyan(`${line.path}:${line.start_line}`)}: ${line.snippet}`
    );
    return rows.join("\n") || "No lines match.";
  });
}

export function tree(invocation: Invocation): void | Promise<void> {
  if (invocation.flags.deps) return dependencies(invocation);
  const [path = "."] = invocation.expect("[FOLDER]");
  const { paths } = filesUnder(invocation.workspace, path);
  invocation.output({ files: paths }, () => {
    const shown = new Set<string>();
    const rows = paths.flatMap((path) => {
      const names = path.split("/");
      return names.flatMap((name, depth) => {
        const prefix = names.slice(0, depth + 1).join("/");
        if (shown.has(prefix)) return [];
        shown.add(prefix);
        return "  ".repeat(depth) + (prefix === path ? name : bold(`${name}/`));
      });
    });
    return [...rows, dim(count(paths.length, "file"))].join("\n");
  });
}
