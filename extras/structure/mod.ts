/** How the code hangs together: a map of its main files, their imports, and who calls what. */
import type { Extra } from "../../extra.ts";
import type { Tool } from "../../src/tools/tool.ts";

const repoMap: Tool<{ path?: string }> = {
  name: "repo_map",
  description:
    "Show the most important files with their symbols and imports, or one file's outline.",
  parameters: { path: { type: "string", optional: true } },
  run: async ({ path }, { index, signal }) => {
    const { mapOf } = await import("../../src/structure/map.ts");
    return (await mapOf(index.workspace, path, undefined, signal)).text;
  },
};

const trace: Tool<{ symbol: string; depth?: number }> = {
  name: "trace",
  description: "Find a symbol's definition, callers and callees, by name.",
  parameters: { symbol: { type: "string" }, depth: { type: "integer", optional: true } },
  run: async ({ symbol, depth }, { index, signal }) => {
    const { formatTrace, traceSymbol } = await import("../../src/structure/trace.ts");
    return formatTrace(await traceSymbol(index, symbol, depth, signal));
  },
};

export const structure: Extra = {
  readTools: [repoMap, trace],
  commands: {
    tree: {
      usage: "[FOLDER]",
      summary: "the files that ibid sees",
      group: "Look, with no model",
      flags: { deps: { summary: "their imports, as Mermaid" } },
      run: async (invocation) => (await import("../../src/cli/structure.ts")).tree(invocation),
    },
    map: {
      usage: "[PATH]",
      summary: "the main files; for a file, its outline",
      group: "Look, with no model",
      flags: { budget: { value: "N", summary: "the most bytes" } },
      run: async (invocation) => (await import("../../src/cli/structure.ts")).map(invocation),
    },
    trace: {
      usage: "SYMBOL",
      summary: "its definition, callers and callees",
      group: "Look, with no model",
      flags: { depth: { value: "N", summary: "how many calls to follow" } },
      run: async (invocation) => (await import("../../src/cli/structure.ts")).trace(invocation),
    },
  },
};
