/** The report of `trace`: a symbol's definitions, callers and callees, as data and as text. */
import type { CodeIndex } from "../../rag.ts";
import { formatLine } from "../system/excerpts.ts";
import { MAX_RESULT_BYTES, MAX_RESULT_LINES, truncated } from "../system/limits.ts";
import { warn } from "../system/warnings.ts";
import { type Branch, type Defined, Tracer } from "./tracer.ts";

const MAX_DEFINITIONS_FOLLOWED = 5;
const CAVEAT = "[Matched by name alone: namesakes are mixed in, and indirect calls are missed.]";

export interface Trace {
  definitions: Defined[];
  callers: Branch[];
  callees: Branch[];
  /** Whether the trace reached its limit, and left some names unfollowed. */
  is_cut: boolean;
}

export async function traceSymbol(
  index: CodeIndex,
  symbol: string,
  depth = 1,
  signal?: AbortSignal,
): Promise<Trace> {
  await index.refresh(signal);
  const tracer = new Tracer(index, signal);
  const definitions = await tracer.find(symbol.trim());
  const callees: Branch[][] = [];
  for (const one of definitions.slice(0, MAX_DEFINITIONS_FOLLOWED)) {
    callees.push(await tracer.calleesOf(one, depth));
  }
  const callers = await tracer.callersOf(definitions[0].name, depth);
  if (tracer.isCut || definitions.length > MAX_DEFINITIONS_FOLLOWED) {
    warn("There were too many names to follow them all. Trace one of them, or give Owner.name.");
  }
  return {
    definitions,
    callers,
    callees: [...new Map(callees.flat().map((callee) => [formatLine(callee), callee])).values()],
    is_cut: tracer.isCut,
  };
}

function rowsOf(branches: (Defined | Branch)[], areCallers: boolean): string[] {
  return branches.flatMap((branch, at) => {
    const { name, path } = branch;
    const before = branches[at - 1];
    // Put the caller's name on its own row, since only code may follow a citation.
    const isNewCaller = areCallers && (before?.name !== name || before.path !== path);
    const heading = isNewCaller ? [name ? `in ${name}` : "outside any definition"] : [];
    const next = "next" in branch ? rowsOf(branch.next, areCallers) : [];
    return [...heading, formatLine(branch), ...next].map((row) => `  ${row}`);
  });
}

export function formatTrace({ definitions, callers, callees }: Trace): string {
  const sections = Object.entries({ Definition: definitions, Callers: callers, Callees: callees });
  const shown = sections.flatMap(([title, branches]) => {
    const rows = rowsOf(branches, branches === callers);
    const room = { bytes: MAX_RESULT_BYTES / 3, lines: MAX_RESULT_LINES / 3 };
    const describeRest = (left: number): string =>
      `The trace leaves out ${left} more rows under ${title}. Search for the name as a pattern to see all.`;
    const heading = rows.length > 0 ? title : `${title}: none found`;
    return [heading, ...truncated(rows, describeRest, room)];
  });
  return [...shown, CAVEAT].join("\n");
}
