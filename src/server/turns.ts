/** A turn as the API gives it. */
import type { TurnResult } from "../conversation/result.ts";
import type { PastTurn } from "../conversation/turn.ts";
import { matchedWords } from "../rag/highlight.ts";
import { citationOf, type Excerpt } from "../system/excerpts.ts";
import { repositoryAround } from "../system/paths.ts";
import { type Patch, quotedPath, unsavedDiffs } from "../tools/diff.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** A turn with no answer has an `error`, so that no program takes it for a success. */
export function turnOf(turn: PastTurn, workspace: Workspace): object {
  const { question, result, unfinished, outputs } = turn;
  const { patches = [], tool_calls = [], warnings = [] } = result ?? unfinished ?? {};
  const failure = { error: "No answer was saved.", ...unfinished, is_complete: false };
  return {
    question,
    ...result,
    ...result && excerptFieldsOf(result, question),
    ...(unfinished || !result) && failure,
    warnings: [...warnings, ...unsavedDiffs(patches)],
    tool_calls: tool_calls.map((call, at) => ({ ...call, text: outputs?.[at] })),
    patch: patchOf(patches, workspace),
  };
}

/** For an answer with no model, returns the words to highlight, and the paragraphs that are not excerpts. */
export function excerptFieldsOf(
  { mode, answer, references }: TurnResult,
  question: string,
): object {
  if (mode !== "evidence") return {};
  const excerpts = references.filter(({ snippet }) => typeof snippet === "string") as Excerpt[];
  const headings = new Set(excerpts.map(citationOf));
  const notes = answer.split("\n\n").filter((text) => !headings.has(text.split("\n", 1)[0]));
  return { notes, matched_words: matchedWords(excerpts, question) };
}

/** Joins a turn's proposed patches into one diff, and names the folder in which to run `git apply`. */
export function patchOf(patches: Patch[], workspace: Workspace): object | undefined {
  const proposed = patches.filter(({ applied }) => !applied);
  // A part of a change could break the code, so a turn gives all of its patches or none.
  if (proposed.length === 0 || proposed.some(({ diff }) => !diff)) return undefined;
  const folder = repositoryAround(workspace.root) ?? (workspace.outer ?? workspace).root;
  const prefix = `${workspace.root}/`.slice(folder.length + 1);
  const diffs = proposed.map(({ path, diff }) => {
    const names = new Map(["a/", "b/"].map((side) => {
      return [quotedPath(side + path), quotedPath(side + prefix + path)];
    }));
    const anyName = new RegExp([...names.keys()].map(RegExp.escape).join("|"), "g");
    const [header] = diff.split("\n@@", 1);
    return header.replace(anyName, (name) => names.get(name) ?? name) + diff.slice(header.length);
  });
  return { folder, diff: diffs.join("") };
}
