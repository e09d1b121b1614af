/** The commands that show how the code hangs together. */
import { mapFiles, mapOf } from "../structure/map.ts";
import { formatTrace, traceSymbol } from "../structure/trace.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { filesUnder } from "../workspace/globs.ts";
import type { Invocation } from "./invocation.ts";
import { renderToolText } from "./render.ts";
import { bold, dim } from "./terminal.ts";

/** Mermaid refuses to draw more unless it is configured to. */
const MERMAID_MAX_EDGES = 500;

export async function map(invocation: Invocation): Promise<void> {
  const [path] = invocation.operands;
  const { files, text } = await mapOf(invocation.workspace, path, invocation.flags.budget);
  invocation.output({ files }, () => renderToolText(text));
}

export async function trace(invocation: Invocation): Promise<void> {
  const [symbol] = invocation.operands;
  const found = await traceSymbol(invocation.index, symbol, invocation.flags.depth);
  invocation.output(found, () => renderToolText(formatTrace(found)));
}

export async function tree(invocation: Invocation): Promise<void> {
  if (invocation.flags.deps) return await dependencies(invocation);
  const { paths } = filesUnder(invocation.workspace, invocation.operands[0] ?? ".");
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

async function dependencies(invocation: Invocation): Promise<void> {
  const [path = "."] = invocation.operands;
  const { folder } = filesUnder(invocation.workspace, path);
  const edges = (await mapFiles(invocation.workspace)).filter((file) =>
    file.path.startsWith(folder)
  )
    .sort((a, b) => a.path < b.path ? -1 : 1)
    .flatMap((file) => file.imports.toSorted().map((to) => ({ from: file.path, to })));
  if (edges.length > MERMAID_MAX_EDGES) {
    warn(
      `Mermaid draws ${MERMAID_MAX_EDGES} edges by default, and these are ${edges.length}. Name a folder.`,
    );
  }
  invocation.output({ edges }, () => {
    const paths = [...new Set(edges.flatMap(({ from, to }) => [from, to]))];
    const ids = new Map(paths.map((path, at) => [path, `f${at}`]));
    // Entities keep a file's name from being read as Mermaid or HTML.
    const label = (path: string): string =>
      path.replace(/["#&<>`%\p{Cc}]/gu, (char) => `#${char.charCodeAt(0)};`);
    return [
      "graph LR",
      ...paths.map((path) => `  ${ids.get(path)}["${label(path)}"]`),
      ...edges.map(({ from, to }) => `  ${ids.get(from)} --> ${ids.get(to)}`),
    ].join("\n");
  });
}
