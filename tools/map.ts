import type { MappedFile } from "../rag/map.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { formatOutline, truncated } from "./format.ts";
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
      "definitions. Read the file from its last line here.",
    );
    const text = symbols.length > 0 ? rows.join("\n") : `No definitions were found in ${file}.`;
    return { files: [{ path: file, symbols, imports: [] }], text };
  }
  const { folder } = filesUnder(workspace, path);
  const all = (await mapFiles(workspace)).filter((file) => file.path.startsWith(folder)).map(
    (file) => {
      const symbols = file.symbols.slice(0, SYMBOLS_PER_FILE).sort((a, b) => a.line - b.line);
      return { ...file, symbols };
    },
  );
  const blocks = within(budget, all.map(formatFile), "files of code. Give a folder or a file.");
  const files = all.slice(0, blocks.filter((block) => block.endsWith("\n")).length);
  return {
    files,
    text: blocks.join("\n").trimEnd() || "There is no code in a language that ibid knows.",
  };
}

function within(budget: number | undefined, items: string[], rest: string): string[] {
  const room = { bytes: budget ?? DEFAULT_BUDGET_BYTES, lines: budget ? Infinity : undefined };
  return truncated(items, (left) => `The map leaves out ${left} more ${rest}`, room);
}

function formatFile({ path, symbols, imports }: MappedFile): string {
  const rows = formatOutline(path, symbols);
  const rest = imports.length - IMPORTS_PER_FILE;
  const named = imports.slice(0, IMPORTS_PER_FILE).join(", ");
  if (named) rows.push(`imports ${named}${rest > 0 ? ` and ${rest} more` : ""}`);
  return `${rows.join("\n")}\n`;
}
