import { readWindow } from "../tools/read.ts";
import type { Invocation } from "./invocation.ts";
import { renderExcerpts } from "./render.ts";
import { dim } from "./terminal.ts";

export async function read(invocation: Invocation): Promise<void> {
  const { workspace, flags: { part } } = invocation;
  const [operand] = invocation.expect("FILE[:FIRST-LAST]");
  const [, named = operand, ...range] = operand.match(/^(.+):(\d+)(?:-(\d+))?$/s) ?? [];
  const [start_line, end_line] = range.map((line) => line ? Number(line) : undefined);
  const { path } = workspace.file(named);
  const { excerpts: results, notes } = await readWindow(workspace, {
    path,
    start_line,
    end_line,
    part,
  });
  // The notes name the tool's arguments, which are spelled otherwise here.
  const spelled = notes.map((note) => {
    return note.replace(/use start_line=(\d+)/, (_, line) => `read ${path}:${line}`).replace(
      /(and )?part=/,
      "--part ",
    );
  });
  invocation.output({ results, notes: spelled }, () => {
    return [renderExcerpts(results, ""), ...spelled.map(dim)].filter(Boolean).join("\n");
  });
}
