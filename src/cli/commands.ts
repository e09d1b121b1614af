/** The core's commands, and the code of those that need no model. */
import type { Command, Flag, Invocation } from "../../extra.ts";
import { UsageError } from "../system/errors.ts";
import { citationOf } from "../system/excerpts.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { filesMatching } from "../workspace/globs.ts";
import { renderExcerpts } from "./render.ts";
import { cyan, dim, yellow } from "./terminal.ts";

const LINES_PER_HIT = 15;
const DEFAULT_MATCHES = 1000;

const EDIT_FLAGS: Record<string, Flag> = {
  yes: { summary: "approve edits and allowed commands without asking" },
  check: { value: "COMMAND", summary: "run it when the edits are done" },
};
const COUNT_FLAG: Record<string, Flag> = { k: { value: "N", summary: "the most results" } };

export const COMMANDS: Record<string, Command> = {
  chat: {
    usage: "",
    summary: "a conversation; the default command",
    group: "Ask and edit",
    flags: EDIT_FLAGS,
    takesTurn: true,
    run: async (invocation) => (await import("./ask.ts")).chat(invocation),
  },
  ask: {
    usage: "[QUESTION...]",
    summary: "one answer; @path attaches a file, and @- standard input",
    group: "Ask and edit",
    takesTurn: true,
    run: async (invocation) => (await import("./ask.ts")).ask(invocation),
  },
  edit: {
    usage: "TASK...",
    summary: "make a change, with each step shown first",
    group: "Ask and edit",
    flags: EDIT_FLAGS,
    takesTurn: true,
    run: async (invocation) => (await import("./ask.ts")).edit(invocation),
  },
  undo: {
    usage: "",
    summary: "put back the files that the last editing turn changed",
    group: "Ask and edit",
    inChat: true,
    run: undo,
  },
  search: {
    usage: "QUERY...",
    summary: "the lines that best fit some words or a symbol",
    group: "Look, with no model",
    flags: COUNT_FLAG,
    run: search,
  },
  find: {
    usage: "REGEX [GLOB]",
    summary: "the lines that match; start with (?i) to ignore case",
    group: "Look, with no model",
    flags: COUNT_FLAG,
    run: find,
  },
  read: {
    usage: "FILE[:FIRST[-LAST]]",
    summary: "code, a document or data",
    group: "Look, with no model",
    flags: { part: { value: "PART", summary: "some pages, a sheet or a variable" } },
    run: read,
  },
};

async function search({ index, workspace, operands, flags, output }: Invocation): Promise<void> {
  const query = operands.join(" ");
  const results = await index.search(query, { limit: flags.k, lines: LINES_PER_HIT });
  output({ results }, () => {
    const searched = count(workspace.lastListed().length, "file");
    return renderExcerpts(results, query) || `Nothing matches in ${searched}.`;
  });
}

async function find({ index, operands, flags, output }: Invocation): Promise<void> {
  const [pattern, glob] = operands;
  const { findLines } = await import("../rag/find.ts");
  const limit = flags.k ?? DEFAULT_MATCHES;
  const matches = await findLines(
    index.workspace,
    pattern,
    filesMatching(index.workspace, glob),
    limit + 1,
  );
  if (matches.length > limit) warn(`These are the first ${limit} matches. -k N gives more.`);
  const results = matches.slice(0, limit);
  output({ results }, () => {
    const rows = results.map((line) => `${cyan(citationOf(line))}: ${line.snippet}`);
    return rows.join("\n") || "No lines match.";
  });
}

async function read({ workspace, operands: [operand], flags, output }: Invocation): Promise<void> {
  const [, named = operand, ...range] = operand.match(/^(.+):(\d+)(?:-(\d+))?$/s) ?? [];
  const [start_line, end_line] = range.map((line) => line ? Number(line) : undefined);
  const { path } = workspace.file(named);
  const howToGoOn = (line: number, part?: string): string =>
    `read ${path}:${line}${part ? ` --part "${part}"` : ""}`;
  const request = { path, start_line, end_line, part: flags.part };
  const { excerpts, notes } = await workspace.documents.read(request, { howToGoOn });
  output({ results: excerpts, notes }, () => {
    return [renderExcerpts(excerpts, ""), ...notes.map(dim)].filter(Boolean).join("\n");
  });
}

async function undo({ workspace, output }: Invocation): Promise<number> {
  if (!workspace.writable) throw new UsageError("Cannot undo. Run Deno with --allow-write=.");
  const undone = await (await import("../workspace/writes.ts")).undoLastTurn(workspace);
  const { restored = [], deleted = [], kept = [] } = undone ?? {};
  output({ restored, deleted, kept }, () => {
    const rows = [
      ...restored.map((path) => `Restored ${path}`),
      ...deleted.map((path) => `Deleted ${path}`),
      ...kept.map(({ path, reason }) => yellow(`Left ${path} alone: ${reason}`)),
    ];
    if (!undone) return "There is nothing to undo.";
    return rows.join("\n") || "The files of the last editing turn were already as before it.";
  });
  return kept.length > 0 ? 1 : 0;
}
