/** The tools that find things: `search_code`, `list_files` and `grep`. */
import { languageOf } from "../rag/languages.ts";
import { kindWeigher } from "../rag/rank.ts";
import { omissionOf } from "../rag/update.ts";
import {
  attempt,
  Failure,
  messageOf,
  pause,
  someOf,
  UsageError,
  warn,
} from "../workspace/errors.ts";
import { globMatcher } from "../workspace/ignore.ts";
import { withSlash } from "../workspace/system.ts";
import {
  clip,
  clipLine,
  count,
  type Excerpt,
  MAX_LINE_LENGTH,
  splitLines,
} from "../workspace/text.ts";
import type { FileEntry } from "../workspace/walk.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { formatExcerpt, formatLine, itemsThatFit, truncated } from "./format.ts";
import type { Tool } from "./tool.ts";

const LINES = 100;
const MAX_HITS = 20;

export const searchCode: Tool<{ query: string; limit?: number }> = {
  name: "search_code",
  description: "Find the code that best fits some keywords or a symbol's name.",
  parameters: { query: { type: "string" }, limit: { type: "integer", optional: true } },
  async run({ query, limit }, { index, signal }): Promise<string> {
    const hits = await index.search(query, {
      ...limit ? { limit: Math.min(limit, MAX_HITS) } : { budget: LINES },
      signal,
    });
    if (hits.length === 0) return "Nothing matches. Try other words, or list_files.";
    return truncated(
      hits.map(formatExcerpt),
      (left) => `${left} more hits do not fit. Use a more specific query.`,
    ).join("\n");
  },
};

export const listFiles: Tool<{ path?: string; glob?: string }> = {
  name: "list_files",
  description: "List the files under a folder, or those matching a glob such as *.py.",
  parameters: {
    path: { type: "string", optional: true },
    glob: { type: "string", optional: true },
  },
  run({ path = ".", glob }, { index: { workspace } }): string {
    const { folder, paths } = filesUnder(workspace, path, glob);
    if (paths.length === 0) return "No files match.";
    if (itemsThatFit(paths).length === paths.length) return paths.join("\n");
    const groups = Map.groupBy(paths, (file) => {
      return file.slice(0, file.indexOf("/", folder.length) + 1 || undefined);
    });
    const rows = [...groups].map(([name, files]) => {
      return files.length > 1 ? `${name} (${count(files.length, "file")})` : files[0];
    });
    const hint = "Give a folder as path, or a narrower glob.";
    const shown = truncated(rows, (left) => `${left} more entries are not listed. ${hint}`);
    return [`[${paths.length} files, grouped by folder. ${hint}]`, ...shown].join("\n");
  },
};

/** A path that exists means itself, even if it looks like a pattern, as `app/[id]/page.tsx` does. */
function pathMatcher(workspace: Workspace, glob?: string): (path: string) => boolean {
  if (!glob) return () => true;
  if (!/[/[{]/.test(glob) || !workspace.has(glob)) return globMatcher(glob);
  const start = withSlash(workspace.locate(glob));
  return (path) => `${path}/`.startsWith(start);
}

/** `folder` comes back empty for the root, and else with a closing slash. */
export function filesUnder(
  workspace: Workspace,
  path: string,
  glob?: string,
): { folder: string; paths: string[] } {
  const folder = withSlash(workspace.locate(path));
  const all = workspace.list().map((file) => file.path).filter((file) =>
    `${file}/`.startsWith(folder)
  );
  if (folder && all.length === 0) {
    throw new Failure(`${path} does not exist, is empty, or is ignored.`);
  }
  const matches = pathMatcher(workspace, glob);
  return {
    folder,
    paths: all.filter((file) => matches(file) || matches(file.slice(folder.length))),
  };
}

const MAX_MATCHES = 100;
const MAX_CONTEXT_LINES = 20;
const BATCH_CHARACTERS = 2_000_000;
/** The time limit of one run of the pattern. A line that exceeds it ends the search of its file. */
const SLICE_MS = 150;
/** Past either of these, the pattern is at fault, and not some file. */
const MAX_SLOW_FILES = 20;
const MAX_SLICES = 60;

export const grep: Tool<{ pattern: string; glob?: string; context?: number; offset?: number }> = {
  name: "grep",
  description:
    "Find the lines that match a regular expression, in files that match glob, source first. " +
    "context adds lines around each. offset skips matches.",
  parameters: {
    pattern: { type: "string" },
    glob: { type: "string", optional: true },
    context: { type: "integer", optional: true },
    offset: { type: "integer", optional: true },
  },
  async run(
    { pattern, glob, context = 0, offset = 0 },
    { index: { workspace }, signal },
  ): Promise<string> {
    const options = { limit: offset + MAX_MATCHES + 1, glob, signal, isSourceFirst: true };
    const all = await findLines(workspace, compile(pattern), options);
    if (all.length === 0) return "No lines match. To ignore case, start with (?i).";
    if (all.length <= offset) return `There are only ${count(all.length, "matching line")}.`;
    const matches = all.slice(offset);
    const rows = context > 0
      ? withContext(matches, Math.min(context, MAX_CONTEXT_LINES), workspace)
      : matches.map(({ path, start_line, snippet }) =>
        formatLine({ path, line: start_line, text: snippet })
      );
    const describeRest = (_: number, kept: number): string =>
      `More lines match ${clip(pattern, 60)}. For the next ones, use offset=${
        offset + Math.max(1, kept)
      }.`;
    return truncated(rows, describeRest, { items: MAX_MATCHES }).filter(Boolean).join("\n");
  },
};

/** One item for each match, with the lines around it that no earlier item has. */
function withContext(matches: Excerpt[], context: number, workspace: Workspace): string[] {
  let file = { path: "", lines: [] as string[], shownTo: 0 };
  return matches.map(({ path, start_line: line, snippet }) => {
    if (path !== file.path) {
      file = { path, lines: splitLines(workspace.readText(path)), shownTo: 0 };
    }
    const start_line = Math.max(file.shownTo + 1, line - context);
    const end_line = file.shownTo = Math.min(file.lines.length, line + context);
    const lines = file.lines.slice(start_line - 1, end_line).map((text, at) =>
      start_line + at === line ? snippet : clipLine(text)
    );
    return lines.length > 0
      ? formatExcerpt({ path, start_line, end_line, snippet: lines.join("\n") })
      : "";
  });
}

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

/** Up to `limit` matching lines. Each file that could not be searched is named in a warning. */
export async function findLines(
  workspace: Workspace,
  expression: RegExp,
  { limit, glob, signal, isSourceFirst }: {
    limit: number;
    glob?: string;
    signal?: AbortSignal;
    isSourceFirst?: boolean;
  },
): Promise<Excerpt[]> {
  const scan = await Scan.of(expression, limit);
  const unsearched: string[] = [];
  const files = filesMatching(workspace, glob);
  for (const file of isSourceFirst ? sourceFirst(files) : files) {
    if (scan.matches.length >= limit) break;
    try {
      const text = workspace.readListed(file);
      if (text.includes("\ufffd") && /[^\0-\x7f]/.test(expression.source)) {
        unsearched.push(`${file.path} (not UTF-8)`);
      }
      scan.add(file.path, text);
    } catch (error) {
      const reason = omissionOf(file, error, workspace);
      if (reason) unsearched.push(`${file.path} (${reason})`);
    }
    if (scan.waiting > BATCH_CHARACTERS) await scan.run(signal);
  }
  await scan.run(signal);
  if (scan.matches.length === 0 && scan.slowFiles.length > 0) throw scan.timedOut();
  unsearched.push(...scan.slowFiles.map((path) => `${path} (the pattern is too slow on it)`));
  if (unsearched.length > 0) warn(`Not searched: ${someOf(unsearched)}.`);
  return scan.matches;
}

/** The product's code, then other code such as tests, and then docs and the rest. */
function sourceFirst<File extends { path: string }>(files: File[]): File[] {
  const weightOf = kindWeigher("");
  const groups = Map.groupBy(
    files,
    ({ path }) => !languageOf(path) ? 2 : weightOf(path) < 1 ? 1 : 0,
  );
  return ([0, 1, 2] as const).flatMap((group) => groups.get(group) ?? []);
}

/** An ignored file is searched if it is named. */
function filesMatching(workspace: Workspace, glob?: string): Pick<FileEntry, "path" | "size">[] {
  const isWanted = pathMatcher(workspace, glob);
  const files = workspace.list().filter(({ path }) => isWanted(path));
  if (files.length > 0 || !glob) return files;
  if (workspace.has(glob) && !workspace.isFolder(glob)) {
    const { path, info } = workspace.file(glob);
    return [{ path, size: info.size }];
  }
  warn(`No file matches ${glob}. An ignored file is searched only if its whole path is given.`);
  return [];
}

/** Matches lines in short slices of time, so that a runaway pattern holds nothing else up. */
class Scan {
  readonly matches: Excerpt[] = [];
  readonly slowFiles: string[] = [];
  /** How many characters have been added and not yet searched. */
  waiting = 0;
  #files: { path: string; lines: string[] }[] = [];
  #file = 0;
  #line = 0;

  constructor(
    readonly expression: RegExp,
    readonly limit: number,
    readonly withinSlice: (work: () => void) => void,
  ) {}

  static async of(expression: RegExp, limit: number): Promise<Scan> {
    // Only the engine can stop a runaway expression, and `vm` is the way to ask it to.
    const { createContext, runInContext } = await import("node:vm");
    const context = createContext({});
    return new Scan(expression, limit, (work) => {
      context.work = work;
      attempt(() => runInContext("work()", context, { timeout: SLICE_MS }));
    });
  }

  add(path: string, text: string): void {
    this.#files.push({ path, lines: splitLines(text) });
    this.waiting += text.length;
  }

  async run(signal?: AbortSignal): Promise<void> {
    for (let slices = 0; this.#file < this.#files.length; slices++) {
      const before = `${this.#file}:${this.#line}`;
      this.withinSlice(() => this.#matchLines());
      if (before === `${this.#file}:${this.#line}`) {
        this.slowFiles.push(this.#files[this.#file++].path);
        this.#line = 0;
      }
      if (this.slowFiles.length > MAX_SLOW_FILES || slices > MAX_SLICES) throw this.timedOut();
      await pause(signal);
    }
    this.#files = [];
    this.#file = this.waiting = 0;
  }

  timedOut(): Failure {
    const where = this.slowFiles.length > 0 ? ` in ${someOf(this.slowFiles)}` : "";
    return new Failure(
      `The search for ${this.expression} timed out${where}. Avoid repeats like (a+)+.`,
    );
  }

  #matchLines(): void {
    for (; this.#file < this.#files.length; this.#file++, this.#line = 0) {
      const { path, lines } = this.#files[this.#file];
      for (; this.#line < lines.length && this.matches.length < this.limit; this.#line++) {
        const found = lines[this.#line].search(this.expression);
        const line = this.#line + 1;
        // A slice may have ended just after this line was noted.
        const last = this.matches.at(-1);
        if (found < 0 || (last?.path === path && last.start_line === line)) continue;
        const snippet = clip(lines[this.#line], MAX_LINE_LENGTH, found);
        this.matches.push({ path, start_line: line, end_line: line, snippet });
      }
    }
  }
}
