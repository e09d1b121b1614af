import type { CodeIndex } from "../rag/index.ts";
import type { Branch, Defined } from "../rag/trace.ts";
import { fitting, formatLine, MAX_RESULT_BYTES, MAX_RESULT_LINES } from "./format.ts";
import type { Tool } from "./tool.ts";

const MAX_DEFINITIONS_FOLLOWED = 5;

export interface Trace {
  definitions: Defined[];
  callers: Branch[];
  callees: Branch[];
  /** Whether some names were not followed, for their number. */
  is_cut: boolean;
}

export const trace: Tool<{ symbol: string; depth?: number }> = {
  name: "trace",
  description: "Find a symbol's definition, callers and callees, by name.",
  parameters: { symbol: { type: "string" }, depth: { type: "integer", optional: true } },
  run: async ({ symbol, depth }, { index }) => formatTrace(await traceSymbol(index, symbol, depth)),
};

export async function traceSymbol(index: CodeIndex, symbol: string, depth = 1): Promise<Trace> {
  const tracer = new (await import("../rag/trace.ts")).Tracer(index);
  const definitions = await tracer.find(symbol.trim());
  const callees = definitions.slice(0, MAX_DEFINITIONS_FOLLOWED).flatMap((one) =>
    tracer.callees(one, depth)
  );
  return {
    definitions,
    callers: tracer.callers(definitions[0].name, depth),
    callees: [...new Map(callees.map((callee) => [formatLine(callee), callee])).values()],
    is_cut: tracer.isCut,
  };
}

export function formatTrace({ definitions, callers, callees, is_cut }: Trace): string {
  const rowsOf = (branch: Defined | Branch): string[] => {
    const next = "next" in branch ? branch.next.flatMap(rowsOf) : [];
    return [formatLine(branch), ...next].map((row) => `  ${row}`);
  };
  const sections = Object.entries({ Definition: definitions, Callers: callers, Callees: callees });
  const shown = sections.flatMap(([title, branches]) => {
    const rows = branches.flatMap(rowsOf);
    const kept = fitting(
      rows,
      MAX_RESULT_BYTES / sections.length,
      MAX_RESULT_LINES / sections.length,
    );
    const rest = rows.length - kept.length;
    const ending = rest > 0
      ? [`  [${rest} more. Search for the name as a pattern to see all.]`]
      : [];
    return [rows.length > 0 ? title : `${title}: none found`, ...kept, ...ending];
  });
  if (is_cut) shown.push("[There were too many names to follow them all.]");
  return [
    ...shown,
    "[Matched by name alone: namesakes are mixed in, and indirect calls are missed.]",
  ].join("\n");
}
