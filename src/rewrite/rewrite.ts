/**
 * Makes a change with a model that is too small to use tools. ibid finds the place, the model rewrites
 * those few lines, and ibid checks the rewrite. Then ibid itself calls the editing tool, so the change
 * is approved, written and undone like any other.
 */
import { askModel } from "../../agent.ts";
import ownCommandPrompt from "../../prompts/own_command.md" with { type: "text" };
import rewritePrompt from "../../prompts/rewrite.md" with { type: "text" };
import againPrompt from "../../prompts/rewrite_again.md" with { type: "text" };
import checkFailedPrompt from "../../prompts/rewrite_check_failed.md" with { type: "text" };
import newFunctionPrompt from "../../prompts/rewrite_new_function.md" with { type: "text" };
import placePrompt from "../../prompts/rewrite_place.md" with { type: "text" };
import type { CodeIndex } from "../../rag.ts";
import { HELD_BACK, runTool } from "../../tools.ts";
import type { Answer, Events } from "../agent/events.ts";
import type { AgentOptions } from "../agent/run.ts";
import type { Message } from "../model/messages.ts";
import { Source } from "../rag/symbols.ts";
import { citationOf, clipLine } from "../system/excerpts.ts";
import { codeFencesIn, count, fill } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { NO_TERMINAL } from "../tools/approval.ts";
import type { Check } from "../tools/commands.ts";
import { newRangesIn, type Patch, sharedEnds } from "../tools/diff.ts";
import type { ToolResult } from "../tools/tool.ts";
import { damageIn } from "./damage.ts";
import { codeIn, isPartOf, merge, type Row, textOf } from "./merge.ts";
import { findPlaces, type Place, placeAround } from "./places.ts";
import { planRename } from "./rename.ts";
import { filesNamedIn, needsTools, parseTask, type Task } from "./task.ts";

/** A reply may be this much longer than twice its place. Past that, the model is repeating itself. */
const SPARE_CHARACTERS = 1000;
const CHECK_OUTPUT_LINES = 15;
const FOLLOW_UP = /^(?:\S+ ){1,3}(?:it|that|them)\b/i;
const ADVICE = "Name the file and the function, or use a larger model.";

/**
 * Makes the change that `request` asks for. It returns nothing if that is a job for the tools.
 * `earlier` has the patches of the turn before, which a request such as "make it 10" is about.
 * `command` is the last one that the user ran since.
 */
export async function* rewrite(
  request: string,
  options: AgentOptions,
  earlier?: Patch[],
  command?: Check,
): Events<Answer | undefined> {
  const { index, signal } = options;
  const rename = await planRename(request, index, signal);
  if (rename) {
    const done = `The edit renames ${rename.from} to ${rename.to} in ${
      count(rename.files.size, "file")
    }.`;
    return answerOf((yield* propose(rename.files, options)).failure ?? done);
  }
  const files = filesNamedIn(request, index.workspace.list().map(({ path }) => path));
  const names = new Set(files.map((path) => path.split("/").at(-1)));
  if (names.size > 1 || needsTools(request)) return undefined;
  const task = parseTask(request);
  const isFollowUp = earlier && files.length + task.names.length === 0 && FOLLOW_UP.test(request);
  const places = isFollowUp
    ? await placeOf(earlier.at(-1), task, index)
    : await findPlaces(task, index, signal);
  return places.length > 0
    ? yield* tryPlaces(task, places, options, command && describe(command, ownCommandPrompt))
    : undefined;
}

/** Has the lines of the last patch rewritten again, with the end of a failed check's output. */
export async function* repairRewrite(
  request: string,
  patch: Patch,
  check: Check,
  options: AgentOptions,
): Events<Answer> {
  const task = {
    ...parseTask(request),
    newFunction: undefined,
    onlyAdds: false,
    replacesValue: false,
  };
  const failure = describe(check, checkFailedPrompt);
  const places = await placeOf(patch, task, options.index);
  return places.length > 0
    ? yield* tryPlaces(task, places, options, failure)
    : answerOf("No lines are left to rewrite.");
}

function describe({ command, outcome, output }: Check, prompt: string): string {
  const lines = output.split("\n");
  if (lines.length > CHECK_OUTPUT_LINES) {
    warn(`The model gets the last ${CHECK_OUTPUT_LINES} lines of ${command}.`);
  }
  return fill(prompt, {
    command,
    outcome,
    output: lines.slice(-CHECK_OUTPUT_LINES).map((line) => clipLine(line)).join("\n"),
  });
}

/** The place around the first line that a patch changes, if its file still has that line. */
async function placeOf(
  patch: Patch | undefined,
  task: Task,
  { workspace }: CodeIndex,
): Promise<Place[]> {
  const [range] = newRangesIn(patch?.diff ?? "");
  if (!patch || !range || !workspace.has(patch.path)) return [];
  const source = new Source(patch.path, await workspace.readLines(patch.path));
  const rows = patch.diff.split(/^@@.*\n/m)[1].split("\n").filter((row) => row[0] !== "-");
  const line = range[0] + Math.max(0, rows.findIndex((row) => /^\+\s*\S/.test(row)));
  return source.text(line).trim() ? [placeAround(source, line, task)] : [];
}

/**
 * Asks for each place in turn until the model changes one. If that change is damaged, or every place
 * comes back unchanged, it is asked once more with the reason.
 */
async function* tryPlaces(
  task: Task,
  places: Place[],
  options: AgentOptions,
  failure = "",
): Events<Answer> {
  let place = places[0];
  let tried: Attempt = {};
  for (const one of places) {
    yield { type: "notice", message: `Asking the model to rewrite ${nameOf(one)}.` };
    tried = yield* requestRewrite(task, one, options, failure);
    if (tried.rows || tried.damage) {
      place = one;
      break;
    }
  }
  if (!tried.rows) {
    const reason = tried.damage ?? "It left the code as it was.";
    yield { type: "notice", message: `That rewrite is of no use. ${reason} Asking again.` };
    tried = yield* requestRewrite(task, place, options, failure, reason);
  }
  if (tried.rows) {
    const files = new Map([[place.source, applied(tried.rows, place.source)]]);
    const outcome = yield* propose(files, options);
    if (!outcome.reason) return answerOf(outcome.failure ?? `The model rewrote ${nameOf(place)}.`);
    // The user's reason for declining may give another value, so the first one is no longer required.
    const corrected = {
      ...parseTask(`${task.text} ${outcome.reason}`),
      values: parseTask(outcome.reason).values,
    };
    return yield* tryPlaces(corrected, [place], options, failure);
  }
  const outcome = tried.damage
    ? `The model's rewrite of ${nameOf(place)} was not used. ${tried.damage}`
    : `The model changed nothing in ${places.map(nameOf).join(", ")}.`;
  return answerOf(`${outcome}\n\n${ADVICE}`);
}

function nameOf({ source: { path }, lines }: Place): string {
  return citationOf({ path, start_line: lines[0], end_line: lines.at(-1)! });
}

/** The rows of a usable rewrite, or why it is not usable. It has neither if nothing was changed. */
interface Attempt {
  rows?: Row[];
  damage?: string;
}

/** Asks for one rewrite, and checks it. A retry gives the `reason` but not the first reply, which a small model would copy. */
async function* requestRewrite(
  task: Task,
  place: Place,
  options: AgentOptions,
  failure: string,
  reason = "",
): Events<Attempt> {
  const { source, source: { path } } = place;
  const header = source.text(source.headerOf(place.lines[0])).trim();
  const shown = textOf(place);
  const code = fill(placePrompt, {
    place: header ? `${path}, inside \`${header}\`` : path,
    language: path.match(/\.(\w+)$/)?.[1] ?? "",
    code: shown,
  });
  const prompt = task.newFunction ? newFunctionPrompt : reason ? againPrompt : rewritePrompt;
  const reply = yield* requestCode(
    [
      { role: "material", content: [code, failure].join("\n\n").trim(), pinned: true },
      {
        role: "user",
        content: fill(prompt, { task: task.text, name: task.newFunction ?? "", reason }).trim(),
        pinned: true,
      },
    ],
    shown,
    options,
  );
  const rows = reply === undefined ? undefined : merge(place, codeIn(reply, shown), task);
  if (rows?.every(({ before, after }) => before === after)) return {};
  const damage = rows ? damageIn(rows, place, task) : "It is not a whole rewrite of those lines.";
  return damage ? { damage } : { rows };
}

/** Returns one reply, or undefined if it is cut off or too long. It stops reading where the explanation after the code starts. */
async function* requestCode(
  messages: Message[],
  shown: string,
  options: AgentOptions,
): Events<string | undefined> {
  const events = askModel(options, { messages, tools: [], mayCall: false });
  let draft = "";
  try {
    while (draft.length < 2 * shown.length + SPARE_CHARACTERS) {
      const { done, value } = await events.next();
      if (done) return value.isCut ? undefined : value.text;
      yield value;
      if (value.type === "notice") draft = "";
      if (value.type === "answer_delta") draft += value.text;
      const fences = codeFencesIn(draft);
      const isExplaining = fences.every(({ isClosed }) => isClosed) &&
        fences.some(({ end }) => /^\s+\S+ \S+ \S/.test(draft.slice(end)));
      if (isExplaining && !isPartOf(codeIn(draft, shown).join("\n"), shown)) return draft;
    }
  } finally {
    await events.return({ text: "" });
  }
}

/** All the lines of a file, with `rows` in the place of those that they stand for. */
function applied(rows: Row[], source: Source): string[] {
  const pieces = source.lines.map((text) => [text]);
  let last = rows.find(({ line }) => line)!.line! - 1;
  const ahead: string[] = [];
  for (const [at, { line, after }] of rows.entries()) {
    const texts = after === undefined ? [] : [after];
    last = line || last;
    if (line) pieces[line - 1] = [...ahead.splice(0), ...texts];
    // A new line goes directly above the next row, and so below a docstring that was left out.
    else if (rows.slice(at).some((row) => row.line)) ahead.push(...texts);
    else pieces[last - 1].push(...texts);
  }
  return pieces.flat();
}

/**
 * Calls the editing tool for each file, or `propose_patch` in a turn that may not write.
 * Returns a sentence if that fails, and the user's reason if they gave one for declining.
 */
async function* propose(
  files: Map<Source, string[]>,
  options: AgentOptions,
): Events<{ failure?: string; reason?: string }> {
  const { index, tools = [], access, signal } = options;
  const name = tools.some((tool) => tool.name === "edit_file") ? "edit_file" : "propose_patch";
  const edits = [...files].map(([source, lines]) => ({
    path: source.path,
    ...replacementOf(source.lines, lines),
  }));
  const calls = edits.map((edit, at) => ({ id: `${at}`, name, arguments: JSON.stringify(edit) }));
  const context = { index, access, signal, isOwnCall: true };
  await options.beforeCalls?.(calls, context);
  let failed: ToolResult | undefined;
  for (const [at, call] of calls.entries()) {
    yield { type: "tool_start", name, arguments: edits[at] };
    const result = await runTool(tools, call, context);
    yield { type: "tool_end", name, arguments: edits[at], ...result };
    if (result.error && (!failed || failed.error === HELD_BACK)) failed = result;
  }
  signal?.throwIfAborted();
  if (failed?.skipped !== "declined") return { failure: failed?.error ?? undefined };
  const reason = failed.error!.split(" Reason: ")[1];
  return {
    failure: "The change was not approved.",
    reason: reason?.startsWith(NO_TERMINAL) ? undefined : reason,
  };
}

/** The lines that differ, with enough around them to match in one place only. */
function replacementOf(before: string[], after: string[]): { old: string; new: string } {
  const { head, tail } = sharedEnds(before, after);
  const text = before.join("\n");
  for (let margin = 1;; margin *= 2) {
    const cut = (lines: string[]): string =>
      lines.slice(Math.max(0, head - margin), lines.length - tail + margin).join("\n");
    const old = cut(before);
    if (old === text || text.indexOf(old) === text.lastIndexOf(old)) {
      return { old, new: cut(after) };
    }
  }
}

function answerOf(text: string): Answer {
  return { text, references: [], unplaced: [] };
}
