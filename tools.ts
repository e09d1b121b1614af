/**
 * The tools that a model can call. A tool is a name, a description and parameters, which the model
 * is told of, and a function `run` that returns text. This file has `runTool`, which runs one call,
 * and the four main tools: `search_code`, `read_file`, `grep` and `edit_file`.
 *
 * To add a tool, write a value like `searchCode` below, and list it in `READ_TOOLS`.
 *
 * - Read a file with `await index.workspace.readLines(path)`. The workspace refuses secret files
 *   and paths outside the repository, and masks credentials.
 * - Call a path argument `path`, so that a file which git ignores needs the user's consent.
 * - Show code with `formatExcerpt` or `formatLine`, or the model cannot cite those lines.
 * - List a tool that changes something in `src/tools/table.ts` instead.
 *
 * @module
 */
import type { Seen } from "./src/citations/seen.ts";
import { signatureOf } from "./src/model/tool_description.ts";
import { findLines } from "./src/rag/find.ts";
import { sourceFirst } from "./src/rag/kinds.ts";
import { Failure, messageOf } from "./src/system/errors.ts";
import { citationOf, type Excerpts, formatExcerpt, formatLine } from "./src/system/excerpts.ts";
import {
  itemsThatFit,
  MAX_RESULT_BYTES,
  MAX_RESULT_LINES,
  truncated,
} from "./src/system/limits.ts";
import { maskedResult } from "./src/system/masking.ts";
import { clip, count } from "./src/system/text.ts";
import { warn, withWarnings } from "./src/system/warnings.ts";
import { Access } from "./src/tools/access.ts";
import { analyzeLog, repoMap, trace } from "./src/tools/analyses.ts";
import { type Approver, type Decision, Declined, requestFor } from "./src/tools/approval.ts";
import { listFiles, withContext } from "./src/tools/browse.ts";
import { changedPaths, type Patch } from "./src/tools/diff.ts";
import { withImage } from "./src/tools/images.ts";
import {
  changedLinesOf,
  checkTexts,
  editableText,
  patchFor,
  prepareEdit,
} from "./src/tools/prepare.ts";
import { replace, type Replacement } from "./src/tools/replace.ts";
import {
  checkArguments,
  failed,
  type Tool,
  type ToolContext,
  type ToolResult,
  withinHardLimit,
} from "./src/tools/tool.ts";
import { isImage } from "./src/workspace/documents/images.ts";
import { filesMatching } from "./src/workspace/globs.ts";
import { lockForWriting } from "./src/workspace/in_place.ts";
import {
  excerptOf,
  noteOnLongLines,
  type Range,
  type ReadRequest,
  requestedRanges,
} from "./src/workspace/pages.ts";
import { exactText, type FileSnapshot, snapshotOf } from "./src/workspace/snapshot.ts";
import type { Workspace } from "./src/workspace/workspace.ts";
import { UndoLog } from "./src/workspace/writes.ts";

export type { Tool, ToolContext } from "./src/tools/tool.ts";

// --- Running a call

/** An argument with one of these names is a path, and must be one that the model may open. */
const PATH_ARGUMENTS = ["path", "to", "glob"];

/** @internal Runs one call. An error becomes its result, so that the model can try again. */
export async function runTool(
  tools: readonly Tool[],
  call: { name: string; arguments: string },
  context: ToolContext,
): Promise<ToolResult> {
  const { index: { workspace }, access = new Access(workspace), guides, signal } = context;
  try {
    signal?.throwIfAborted();
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool) {
      const offered = tools.map(signatureOf).join(", ");
      throw new Failure(`There is no tool named ${clip(call.name, 80)}. Use one of: ${offered}`);
    }
    // Parse the JSON, and check it against the tool's parameters. If it names a file that git
    // ignores, the user is asked for consent.
    const args = checkArguments(tool, call.arguments);
    for (const [name, value] of Object.entries(args)) {
      if (PATH_ARGUMENTS.includes(name)) await access.admit(String(value));
    }
    const { result, warnings } = await withWarnings(() => tool.run(args, context));
    const output = typeof result === "string" ? { text: result } : result;

    // Mask credentials before the text is cut to size, since half of one is not recognised.
    const text = withinHardLimit(workspace.isMasked ? maskedResult(output.text) : output.text);
    // Show the tool's warnings to the user, and add them to the result for the model.
    warnings.forEach(warn);
    const notes = warnings.filter((one) => !output.text.includes(one)).map((one) => `[${one}]`);
    // The first result from a folder also brings that folder's AGENTS.md, if it has one.
    const guide = "path" in args && guides?.onWayTo(String(args.path));
    return { ...output, text: [text, ...notes, ...guide ? [guide] : []].join("\n"), error: null };
  } catch (error) {
    if (signal?.aborted) return { ...failed("The call was cancelled."), skipped: "cancelled" };
    return { ...failed(messageOf(error)), ...error instanceof Declined && { skipped: "declined" } };
  }
}

// --- Reading. A result has at most about 200 lines or 12 kB, and says how to get the rest.

const SEARCH_LINES = 100;
const MAX_HITS = 20;

const searchCode: Tool<{ query: string; limit?: number }> = {
  name: "search_code",
  description: "Find the code that best fits some keywords or a symbol's name.",
  parameters: { query: { type: "string" }, limit: { type: "integer", optional: true } },
  async run({ query, limit }, { index, signal }): Promise<string> {
    if (limit && limit > MAX_HITS) warn(`A search gives at most ${MAX_HITS} hits.`);
    const limits = limit ? { limit: Math.min(limit, MAX_HITS) } : { budget: SEARCH_LINES };
    const hits = await index.search(query, { ...limits, signal });
    if (hits.length === 0) return "Nothing matches. Try other words, or another tool.";
    // An excerpt is a heading such as "a.ts:3-4", and then the lines "3| …" and "4| …".
    const describeRest = (left: number): string =>
      `${left} more hits do not fit. Use a more specific query.`;
    return truncated(hits.map(formatExcerpt), describeRest).join("\n");
  },
};

/** @internal */
export const readFile: Tool<ReadRequest> = {
  name: "read_file",
  description: `Read ${MAX_RESULT_LINES} numbered lines of code, a document, an image or data. ` +
    "part picks pages, a sheet or a variable[slice].",
  parameters: {
    path: { type: "string" },
    start_line: { type: "integer", optional: true },
    end_line: { type: "integer", optional: true },
    part: { type: "string", optional: true },
  },
  run(args, { index: { workspace }, signal }) {
    const { path } = workspace.file(args.path);
    const text = readPage(workspace, { ...args, path }, signal)
      .then(({ excerpts, notes }) => [...excerpts.map(formatExcerpt), ...notes].join("\n"));
    return isImage(path) ? withImage(workspace, path, text) : text;
  },
};

/** @internal Reads as many lines as fit one result. `howToGoOn` says how to get the next page. */
export async function readPage(
  workspace: Workspace,
  request: ReadRequest,
  signal?: AbortSignal,
  howToGoOn = (line: number, part?: string): string =>
    `use start_line=${line}${part ? ` and part=${part}` : ""}`,
): Promise<Excerpts> {
  const { path } = request;
  // A document, such as a PDF, is converted to lines first. `ranges` cover the requested part.
  const { lines, ranges, part, note, overview } = await workspace.documents.read(request, signal);
  if (lines.length === 0) {
    const state = workspace.documents.needsConverter(path) ? "has no text" : "is empty";
    return { excerpts: [], notes: [`${path} ${state}.`] };
  }
  const notes = note ? [`[${note}]`] : [];
  const wanted = requestedRanges(request, lines.length, ranges);
  const excerpts = wanted.map(([first, end]) => {
    const rows = excerptOf(path, lines, first, Math.min(end, first + MAX_RESULT_LINES)).snippet
      .split("\n");
    const fitting = itemsThatFit(
      rows,
      MAX_RESULT_BYTES / wanted.length,
      MAX_RESULT_LINES / wanted.length,
    );
    const last = first + Math.max(0, fitting.length - 1);
    notes.push(...noteOnLongLines(path, lines.slice(first - 1, last)));
    if (last < (ranges ? end : lines.length)) {
      notes.push(`[The file has ${lines.length} lines. For more, ${howToGoOn(last + 1, part)}.]`);
    }
    return excerptOf(path, lines, first, last);
  });
  // If only the start of a file fits, a summary of the whole follows, such as a table's columns.
  const isStartOnly = notes.length > 0 && excerpts[0].start_line === 1 && !request.part;
  return { excerpts, notes: [...notes, isStartOnly && overview?.() || ""].filter(Boolean) };
}

const MAX_MATCHES = 100;

const grep: Tool<{ pattern: string; glob?: string; context?: number; offset?: number }> = {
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
    // Look for one match more than is shown, to learn whether there are more.
    const files = sourceFirst(filesMatching(workspace, glob));
    const all = await findLines(workspace, pattern, files, offset + MAX_MATCHES + 1, signal);
    if (all.length === 0) return "No lines match. To ignore case, start with (?i).";
    if (all.length <= offset) return `There are only ${count(all.length, "matching line")}.`;
    const matches = all.slice(offset);
    const rows = context > 0
      ? withContext(matches, context, workspace)
      : matches.map(({ path, start_line: line, snippet: text }) =>
        formatLine({ path, line, text })
      );
    const describeRest = (_: number, kept: number): string =>
      `More lines match ${clip(pattern, 60)}. For the next ones, use offset=${
        offset + Math.max(1, kept)
      }.`;
    return truncated(rows, describeRest, { items: MAX_MATCHES }).filter(Boolean).join("\n");
  },
};

/** The tools that change nothing and need only `--allow-read`. */
export const READ_TOOLS: readonly Tool[] = [
  searchCode,
  readFile,
  grep,
  listFiles,
  repoMap,
  trace,
  analyzeLog,
];

// --- Editing

const MAX_FILES_PER_TURN = 20;

/** @internal */
export const NO_CHANGE = "That would change nothing.";
/** @internal */
export const HELD_BACK =
  "Another edit of this reply cannot apply, so none was made. Correct that one, and send them all again.";

/**
 * @internal Makes the changes of one turn. An edit must match exactly, touch only lines that the
 * model has seen, and be approved as a diff. The old bytes are saved for `ibid undo` before the new
 * ones are written.
 */
export class Editor {
  // If one reply has several edits, `src/tools/batch.ts` first runs them on a second editor that
  // writes nothing. It asks the user once about them all, and leaves the outcome in these fields.
  /** The user's decision on each diff. A refusal is also kept under its file's path. */
  decisions = new Map<string, Decision>();
  /** Whether one of the edits cannot apply. Then none is made, as half a change breaks code. */
  isHeldBack = false;
  /** Only the second editor has this: the files as they would be after its edits. */
  dryRun?: Map<string, FileSnapshot>;

  /**
   * `approve` asks the user, `seen` has the lines that the model was shown, and each change that is
   * proposed is added to `patches`.
   */
  constructor(
    readonly workspace: Workspace,
    readonly approve: Approver,
    readonly seen: Seen,
    readonly patches: Patch[],
    readonly undo: UndoLog = new UndoLog(workspace),
  ) {}

  readonly editFile: Tool<Replacement> = {
    name: "edit_file",
    description: "Replace the exact text old with new, in lines that you were shown. " +
      "old must occur once, unless all is true. Empty old creates a file.",
    parameters: {
      path: { type: "string" },
      old: { type: "string" },
      new: { type: "string" },
      all: { type: "boolean", optional: true },
    },
    run: async (args, context) => {
      // 1. Refuse a text of over 200 kB, and a file that may not be changed.
      checkTexts(args.old, args.new);
      const file = this.open(args.path);
      const { path } = file;
      // 2. Find `old`. If it is absent, or is there more than once without `all`, the error shows
      // the model the likeliest lines.
      const before = editableText(this.workspace, path, exactText(file));
      const { text, places } = replace(before, { ...args, path });
      // 3. Refuse to change lines that the model has not seen, or that have changed since then.
      // A read earlier in the same reply counts. The calls of src/rewrite/ itself are exempt.
      const unseen = context.isOwnCall ? undefined : this.seen.firstUnseen(path, before, places);
      if (unseen) {
        const place = citationOf({ path, start_line: unseen[0], end_line: unseen[1] });
        const cause = this.seen.hasChanged(path, before)
          ? " The file has changed since you read it."
          : "";
        throw new Failure(
          `You have not seen ${place} as it is now.${cause} Call read_file on it first.`,
        );
      }
      return await this.write(file, text, places, context);
    },
  };

  /** Reads a file for a change. It refuses a secret, `.git`, and a path outside the repository. */
  open(path: string): FileSnapshot {
    const file = snapshotOf(this.workspace, path);
    // If the user declined one edit of this file, the next one would fail for lack of it, and that
    // error would mislead the model.
    const decision = this.decisions.get(file.path);
    const wasDeclined = this.patches.some((patch) => patch.is_declined && patch.path === file.path);
    if (decision && wasDeclined) throw new Declined(decision.reason);
    if (changedPaths(this.patches).add(file.path).size > MAX_FILES_PER_TURN) {
      throw new Failure(`One turn may change ${MAX_FILES_PER_TURN} files. Say what is left to do.`);
    }
    return this.dryRun?.get(file.path) ?? file;
  }

  /**
   * Gives a file its `edited` text, in which the lines at `places` were replaced. It returns the
   * result that the model is sent.
   */
  async write(
    file: FileSnapshot,
    edited: string,
    places: Range[],
    context: ToolContext,
  ): Promise<string> {
    const { workspace } = this;
    const { path } = file;
    // 4. Put masked credentials back, refuse a comment such as "rest unchanged", and make the diff.
    const old = exactText(file);
    const stored = prepareEdit(workspace, path, old, edited);
    if (stored === old) throw new Failure(NO_CHANGE);
    const patch = await patchFor(workspace, path, old, stored);
    const bytes = new TextEncoder().encode(stored);
    // Steps 5 and 6 are in `apply`, below.
    const action = `${old === undefined ? "Create" : "Edit"} ${path}`;
    await this.apply(
      action,
      patch,
      [{ ...file, bytes }],
      context,
      () => this.undo.write(file, bytes),
    );

    // 7. The model knows the lines that it wrote. It gets them with their numbers, to cite them.
    const [before, after = ""] = [old, stored].map((text) => editableText(workspace, path, text));
    this.seen.recordEdit(path, before, after, places);
    return `Wrote ${path}.\n${await changedLinesOf(path, before, after)}`;
  }

  /**
   * Asks the user about a patch, and then calls `write`. Moves and deletions come here too. `after`
   * holds the files as they will be.
   */
  async apply(
    action: string,
    patch: Patch,
    after: FileSnapshot[],
    { reason, signal }: ToolContext,
    write: () => Promise<void>,
  ): Promise<void> {
    if (this.isHeldBack) throw new Failure(HELD_BACK);
    this.patches.push(patch);
    if (this.dryRun) {
      for (const file of after) this.dryRun.set(file.path, file);
      return;
    }
    // 5. Show the diff with the model's reason, and wait for the user's answer. `--yes` gives that
    // answer, unless the file has other hard links.
    const request = requestFor(action, patch.diff, patch.kind === "edit" ? after : []);
    const decision = this.decisions.get(patch.diff) ?? await this.approve({ ...request, reason });
    if (!decision.approved) {
      patch.is_declined = true;
      throw new Declined(decision.reason);
    }
    signal?.throwIfAborted();
    // 6. Save the old bytes for undo, and write. That fails if the file has changed since step 1.
    try {
      using _lock = await lockForWriting(this.workspace);
      await write();
    } catch (error) {
      patch.error = `${patch.path} was not written: ${messageOf(error)}`;
      warn(patch.error);
      throw new Failure(patch.error, { cause: error });
    }
    patch.applied = true;
  }
}
