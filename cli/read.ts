import { readWindow } from "../tools/window.ts";
import type { Invocation } from "./invocation.ts";
import { renderExcerpts } from "./render.ts";
import { dim } from "./terminal.ts";

export async function read(invocation: Invocation): Promise<void> {
  const { workspace, flags: { part } } = invocation;
  const [operand] = invocation.expect("FILE[:FIRST[-LAST]]");
  const [, named = operand, ...range] = operand.match(/^(.+):(\d+)(?:-(\d+))?$/s) ?? [];
  const [start_line, end_line] = range.map((line) => line ? Number(line) : undefined);
  const { path } = workspace.file(named);
  const howToGoOn = (line: number, part?: string): string =>
    `read ${path}:${line}${part ? ` --part "${part}"` : ""}`;
  const request = { path, start_line, end_line, part };
  const { excerpts, notes } = await readWindow(workspace, request, { howToGoOn });
  invocation.output({ results: excerpts, notes }, () => {
    return [renderExcerpts(excerpts, ""), ...notes.map(dim)].filter(Boolean).join("\n");
  });
}
