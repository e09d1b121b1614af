/** `ibid read` shows a page of a file, as the tool `read_file` shows it to a model. */
import { readPage } from "../../tools.ts";
import { renderExcerpts } from "./excerpts.ts";
import type { Invocation } from "./invocation.ts";
import { dim } from "./terminal.ts";

export async function read(
  { workspace, operands: [operand], flags, output }: Invocation,
): Promise<void> {
  const [, named = operand, ...range] = operand.match(/^(.+):(\d+)(?:-(\d+))?$/s) ?? [];
  const [start_line, end_line] = range.map((line) => line ? Number(line) : undefined);
  const { path } = workspace.file(named);
  const howToGoOn = (line: number, part?: string): string =>
    `read ${path}:${line}${part ? ` --part "${part}"` : ""}`;
  const request = { path, start_line, end_line, part: flags.part };
  const { excerpts, notes } = await readPage(workspace, request, undefined, howToGoOn);
  output({ results: excerpts, notes }, () => {
    return [renderExcerpts(excerpts, ""), ...notes.map(dim)].filter(Boolean).join("\n");
  });
}
