/** Keeps a follow-up on its subject, with the lines and diffs of the turns before it. */
import earlierPrompt from "../../prompts/earlier.md" with { type: "text" };
import undonePrompt from "../../prompts/undone.md" with { type: "text" };
import { fitExcerpts, roomFor } from "../agent/excerpts.ts";
import { scopeOf } from "../rag/scope.ts";
import { attempt, messageOf, UsageError } from "../system/errors.ts";
import type { Excerpts } from "../system/excerpts.ts";
import type { Store } from "../system/store.ts";
import { clip, fill, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { newRangesIn, type Patch } from "../tools/diff.ts";
import { undoneTurns } from "../workspace/writes.ts";
import { addFile } from "./attachments.ts";
import { type Turn, turnIdOf } from "./turn.ts";

const MAX_EARLIER_LINES = 40;
const MAX_CHANGED_PLACES = 6;
/** The earlier lines get this share of a request, up to `most` bytes, so that the new question has room. */
const EARLIER_ROOM = { share: 0.25, most: 20_000 };

/** Whether a follow-up, or a question about piped input, names nothing to search for, such as "make it shorter". */
export async function needsNoSearch({ question, earlier, index, signal }: Turn): Promise<boolean> {
  if (!earlier.some(({ result }) => result) && !question.includes("@-")) return false;
  return (await scopeOf(question, index, signal)).isBroad;
}

/** The last diffs, and the lines that they touch or that were cited, as they are now. */
export async function earlierLines(turn: Turn, budget: number): Promise<string> {
  const { earlier, skill, index: { workspace } } = turn;
  const results = earlier.flatMap(({ result }) => result ?? []).slice(-3);
  if (skill) return "";

  const patches = results.findLast(({ patches }) => patches?.length)?.patches ?? [];
  // An answer such as "Yes." cites nothing, and leaves the subject as it was.
  const cited = results.findLast(({ references }) => references.length > 0)?.references ?? [];
  const places = [
    ...patches.flatMap(({ path, diff }) => {
      return newRangesIn(diff).map(([start_line, end_line]) => ({ path, start_line, end_line }));
    }).reverse().slice(0, MAX_CHANGED_PLACES),
    ...cited.filter(({ status }) => status === "verified"),
  ];
  const notes = patches.map((patch) => {
    const change = patch.has_credential ? `A change of ${patch.path}.\n` : patch.diff;
    return `${stateOf(patch, turn)}:\n${change}`;
  });
  const shown: Excerpts = { excerpts: [], notes: notes.length > 0 ? [notes.join("")] : [] };
  const undone = earlier.length > 0 ? readUndoneTurns(workspace.store) : [];
  for (const [at, { id, question }] of earlier.entries()) {
    if (!undone.includes(turnIdOf(turn.session, id))) continue;
    shown.notes.push(fill(undonePrompt, { number: `${at + 1}`, question: clip(question, 100) }));
  }
  for (const { path, start_line, end_line } of places) {
    if (!turn.access.allows(attempt(() => workspace.locate(path)) ?? path)) continue;
    const last = Math.min(end_line, start_line + MAX_EARLIER_LINES);
    await addFile(shown, workspace, path, start_line, last).catch((error) => {
      // If the file or the lines are gone, the model can search for itself. Any other failure is reported.
      if (error instanceof UsageError || !workspace.has(path)) return;
      warn(`The model does not get the earlier lines of ${path}: ${messageOf(error)}`);
    });
  }
  const text = fitExcerpts(shown, roomFor(EARLIER_ROOM, budget));
  return text && fill(earlierPrompt, { earlier: text });
}

/** Says whether a patch was applied. The user may have applied a proposal by hand, so its file decides. */
function stateOf({ path, kind, diff, applied }: Patch, { index, access }: Turn): string {
  if (applied) return "Applied at the time";
  if (kind !== "edit") return "Not applied";
  const unknown = "Proposed. The file may have changed since, so go by its lines as they are now";
  const workspace = index.workspace.unmasked ?? index.workspace;
  const text = workspace.has(path) ? attempt(() => workspace.readText(path)) : "";
  if (text === undefined || !diff.includes("\n@@") || !access.allows(path)) return unknown;
  const [before, after] = ["-", "+"].map((sign) => countLinesInPlace(diff, sign, splitLines(text)));
  // If a patch adds or removes a file's last lines, both sides can match. Then the longer one counts.
  if (after > before) return "Proposed, and the user has since applied it";
  return before > after ? "Not applied" : unknown;
}

/** Counts the lines on one side of a diff, "-" or "+". It returns -1 unless the file has them all in place. */
function countLinesInPlace(diff: string, sign: string, lines: string[]): number {
  let total = 0;
  for (const hunk of diff.split(/(?<=\n)(?=@@ )/).slice(1)) {
    const [header, ...rows] = splitLines(hunk);
    const first = parseInt(header.split(sign)[1]);
    const side = rows.filter((row) => row[0] === " " || row[0] === sign);
    const isInPlace = (row: string, at: number): boolean =>
      row.slice(1).replace(/^\ufeff/, "") === lines[first - 1 + at];
    if (!side.every(isInPlace)) return -1;
    total += side.length;
  }
  return total;
}

function readUndoneTurns(store: Store): string[] {
  try {
    return undoneTurns(store);
  } catch (error) {
    warn(`The model is not told which edits were undone: ${messageOf(error)}`);
    return [];
  }
}
