import { type Excerpt, MAX_LINE_LENGTH } from "../rag/excerpt.ts";
import { attempt, Failure, messageOf, UsageError } from "../workspace/errors.ts";
import { globMatcher } from "../workspace/glob.ts";
import { clip, splitLines } from "../workspace/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { fitting, formatLine } from "./format.ts";
import type { Tool } from "./tool.ts";

const MAX_MATCHES = 100;
/** Time spent matching, apart from reading: a fixed allowance, and more for each character. */
const BASE_ALLOWANCE_MS = 2000;
const CHARACTERS_PER_MS = 50_000;
const BATCH_CHARACTERS = 4_000_000;

export const grep: Tool<{ pattern: string; glob?: string }> = {
  name: "grep",
  description: "Find the lines that match a regular expression, in files that match glob.",
  parameters: { pattern: { type: "string" }, glob: { type: "string", optional: true } },
  async run({ pattern, glob }, { index }): Promise<string> {
    const matches = await findLines(index.workspace, compile(pattern), MAX_MATCHES + 1, glob);
    if (matches.length === 0) return "No lines match. To ignore case, start with (?i).";
    const rows = fitting(
      matches.slice(0, MAX_MATCHES).map(({ path, start_line, snippet }) => {
        return formatLine({ path, line: start_line, text: snippet });
      }),
    );
    if (rows.length < matches.length) {
      rows.push("[There are more. Narrow the pattern, or give a glob.]");
    }
    return rows.join("\n");
  },
};

/** A JavaScript expression, and also the leading `(?i)` that models know from other languages. */
export function compile(pattern: string): RegExp {
  const [source, flags] = pattern.startsWith("(?i)") ? [pattern.slice(4), "i"] : [pattern, ""];
  try {
    // `\p{L}` needs the u flag, which refuses the spare backslashes that people write.
    return attempt(() => new RegExp(source, `${flags}u`)) ?? new RegExp(source, flags);
  } catch (error) {
    throw new UsageError(`${messageOf(error)}. Put \\ before a character that is meant literally.`);
  }
}

export async function findLines(
  workspace: Workspace,
  expression: RegExp,
  limit: number,
  glob?: string,
): Promise<Excerpt[]> {
  // Only the engine can stop a runaway expression, and `vm` is the way to ask it to.
  const { createContext, runInContext } = await import("node:vm");
  const matches: Excerpt[] = [];
  let batch: { path: string; text: string }[] = [];
  const sandbox = createContext({
    scan(): void {
      for (const { path, text } of batch) {
        splitLines(text).forEach((line, at) => {
          const found = matches.length < limit ? line.search(expression) : -1;
          if (found < 0) return;
          const snippet = clip(line, MAX_LINE_LENGTH, found);
          matches.push({ path, start_line: at + 1, end_line: at + 1, snippet });
        });
      }
    },
  });

  const isWanted = glob ? globMatcher(glob) : () => true;
  const files = workspace.list().filter(({ path }) => isWanted(path));
  let allowance = BASE_ALLOWANCE_MS;
  for (let next = 0; next < files.length && matches.length < limit; batch = []) {
    let size = 0;
    for (; next < files.length && size < BATCH_CHARACTERS; next++) {
      const text = attempt(() => workspace.readListed(files[next])) ?? "";
      batch.push({ path: files[next].path, text });
      size += text.length;
    }
    allowance += size / CHARACTERS_PER_MS;
    const started = performance.now();
    try {
      runInContext("scan()", sandbox, { timeout: Math.max(1, Math.ceil(allowance)) });
    } catch {
      throw new Failure(`The search for ${expression} timed out. Avoid nested repeats like (a+)+.`);
    }
    allowance -= performance.now() - started;
  }
  return matches;
}
