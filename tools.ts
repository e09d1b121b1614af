/**
 * The tools that a model can call.
 *
 * @module
 */
import type { Extra } from "./extra.ts";
import { EXTRAS } from "./extras/mod.ts";
import { readFile, searchCode } from "./src/tools/read.ts";
import type { Tool } from "./src/tools/tool.ts";

export type { Tool, ToolContext } from "./src/tools/tool.ts";

/** The tools that change nothing and need only `--allow-read`. */
export const READ_TOOLS: readonly Tool[] = [
  searchCode,
  readFile,
  ...(EXTRAS as Extra[]).flatMap((extra) => extra.readTools ?? []),
];
