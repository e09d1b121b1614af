/**
 * The tools that a model can call.
 *
 * @module
 */
import { grep } from "./tools/grep.ts";
import { listFiles } from "./tools/list.ts";
import { analyzeLogFile } from "./tools/logs.ts";
import { repoMap } from "./tools/map.ts";
import { readFile } from "./tools/read.ts";
import { searchCode } from "./tools/search.ts";
import type { Tool } from "./tools/tool.ts";
import { trace } from "./tools/trace.ts";

export type { Tool, ToolContext } from "./tools/tool.ts";

/** The tools that change nothing and need only `--allow-read`. */
export const READ_TOOLS: readonly Tool[] = [
  searchCode,
  readFile,
  grep,
  listFiles,
  repoMap,
  trace,
  analyzeLogFile,
];
