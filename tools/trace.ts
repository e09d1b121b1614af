import type { CodeIndex } from "../rag/index.ts";
import type { Branch, Defined } from "../rag/trace.ts";
import { formatLine, MAX_RESULT_BYTES, MAX_RESULT_LINES, truncated } from "./format.ts";
import { warn } from "../workspace/warnings.ts";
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
  await index.refresh();
  const tracer = new (await import("../rag/trace.ts")).Tracer(index);
  const definitions = await tracer.find(symbol.trim());
  const callees = definitions.slice(0, MAX_DEFINITIONS_FOLLOWED).flatMap((one) =>
    tracer.callees(one, depth)
  );
  const callers = tracer.callers(definitions[0].name, depth);
  if (tracer.isCut || definitions.length > MAX_DEFINITIONS_FOLLOWED) {
    warn("There were too many names to follow them all. Trace one of them, or give Owner.name.");
  }
  return {
    definitions,
    callers,
    callees: [...new Map(callees.map((callee) => [formatLine(callee), callee])).values()],
    is_cut: tracer.isCut,
  };
}

export function formatTrace({ definitions, callers, callees }: Trace): string {
  const rowsOf = (branch: Defined | Branch): string[] => {
    const next = "next" in branch ? branch.next.flatMap(rowsOf) : [];
    return [formatLine(branch), ...next].map((row) => `  ${row}`);
  };
  const sections = Object.entries({ Definition: definitions, Callers: callers, Callees: callees });
  const shown = sections.flatMap(([title, branches]) => {
    const rows = branches.flatMap(rowsOf);
    const room = { bytes: MAX_RESULT_BYTES / 3, lines: MAX_RESULT_LINES / 3 };
    const describeRest = (left: number): string =>
      `The trace leaves out ${left} more under ${title}. Search for the name as a pattern to see all.`;
    return [
      rows.length > 0 ? title : `${title}: none found`,
      ...truncated(rows, describeRest, room),
    ];
  });
  return [
    ...shown,
    "[Matched by name alone: namesakes are mixed in, and indirect calls are missed.]",
  ].join("\n");
}
