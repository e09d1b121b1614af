/** The tools `grep` and `list_files`, for when a model knows the exact text or wants to look around. */
import type { Extra } from "../../extra.ts";
import type { GrepRequest } from "../../src/tools/browse.ts";
import type { Tool } from "../../src/tools/tool.ts";

const grep: Tool<GrepRequest> = {
  name: "grep",
  description:
    "Find the lines that match a regular expression, in files that match glob, source first. " +
    "context adds lines around each. offset skips matches.",
  parameters: {
    pattern: { type: "string" },
    glob: { type: "string", optional: true },
    context: { type: "integer", optional: true },
    offset: { type: "integer", optional: true },
  },
  run: async (request, context) =>
    (await import("../../src/tools/browse.ts")).grep(request, context),
};

const listFiles: Tool<{ path?: string; glob?: string }> = {
  name: "list_files",
  description: "List the files under a folder, or those matching a glob such as *.py.",
  parameters: {
    path: { type: "string", optional: true },
    glob: { type: "string", optional: true },
  },
  run: async ({ path, glob }, { index }) =>
    (await import("../../src/tools/browse.ts")).listFiles(index.workspace, path, glob),
};

export const browse: Extra = { readTools: [grep, listFiles] };
