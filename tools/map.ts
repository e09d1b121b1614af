import type { MappedFile } from "../rag/map.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { fitting, formatOutline, MAX_RESULT_LINES } from "./format.ts";
import { filesUnder } from "./list.ts";
import type { Tool } from "./tool.ts";

const DEFAULT_BUDGET_BYTES = 7000;
const SYMBOLS_PER_FILE = 5;
const IMPORTS_PER_FILE = 4;

export const repoMap: Tool<{ path?: string }> = {
  name: "repo_map",
  description:
    "Show the most important files with their symbols and imports, or one file's outline.",
  parameters: { path: { type: "string", optional: true } },
  run: async ({ path }, { index }) => (await mapOf(index.workspace, path)).text,
};

/** A map of a folder that fits `budget` bytes, or the outline of a file. */
export async function mapOf(
  workspace: Workspace,
  path = ".",
  budget?: number,
): Promise<{ files: MappedFile[]; text: string }> {
  const { mapFiles, outlineOf } = await import("../rag/map.ts");
  if (!workspace.isFolder(path)) {
    const file = workspace.file(path).path;
    const symbols = outlineOf(file, await workspace.readLines(file));
    const rows = within(
      budget,
      formatOutline(file, symbols),
      "lines. ibid map --budget shows more.",
    );
    const text = symbols.length > 0 ? rows.join("\n") : `No definitions were found in ${file}.`;
    return { files: [{ path: file, symbols, imports: [] }], text };
  }
  const { folder } = filesUnder(workspace, path);
  const all = mapFiles(workspace).filter((file) => file.path.startsWith(folder)).map((file) => {
    const symbols = file.symbols.slice(0, SYMBOLS_PER_FILE).sort((a, b) => a.line - b.line);
    return { ...file, symbols };
  });
  const blocks = within(budget, all.map(formatFile), "files of code. Give a folder or a file.");
  const files = all.slice(0, blocks.filter((block) => block.endsWith("\n")).length);
  return {
    files,
    text: blocks.join("\n").trimEnd() || "There is no code in a language that ibid knows.",
  };
}

/** The items that fit, and a note on the rest. */
function within(budget: number | undefined, items: string[], rest: string): string[] {
  const footer = (count: number): string => `[${count} more ${rest}]`;
  const room = (budget ?? DEFAULT_BUDGET_BYTES) - footer(items.length).length - 1;
  const kept = fitting(items, room, budget ? Infinity : MAX_RESULT_LINES);
  return kept.length < items.length ? [...kept, footer(items.length - kept.length)] : kept;
}

function formatFile({ path, symbols, imports }: MappedFile): string {
  const rows = formatOutline(path, symbols);
  const rest = imports.length - IMPORTS_PER_FILE;
  const named = imports.slice(0, IMPORTS_PER_FILE).join(", ");
  if (named) rows.push(`imports ${named}${rest > 0 ? ` and ${rest} more` : ""}`);
  return `${rows.join("\n")}\n`;
}
