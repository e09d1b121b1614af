/** Pairs each hunk of a diff with the work tree's lines, since only those can be cited. */
import { stripAnsiCode } from "@std/fmt/colors";
import { UsageError } from "../system/errors.ts";
import { type Excerpt, type Excerpts, formatByFile } from "../system/excerpts.ts";
import { byteLength, itemsThatFit } from "../system/limits.ts";
import { clip } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { isNotebook } from "../workspace/documents/notebook.ts";
import { excerptOf } from "../workspace/pages.ts";
import { tryReadLines } from "../workspace/try_read.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Change, parseDiff, Screen, sideOf } from "./diff.ts";
import { maskedDiff } from "./masked_diff.ts";

const CONTEXT_LINES = 8;
const MAX_PIECE_ROWS = 120;
const MAX_ROW_LENGTH = 2000;
const PLUMBING = /^(diff |index |--- |\+\+\+ |similarity )/;
const GENERATED_PATH =
  /(\.lock[bd]?|[.-]lock\.(json|ya?ml|hcl)|(^|\/)(go\.sum|npm-shrinkwrap\.json)|\.min\.\w+|\.(js|css)\.map|\.snap|\.pb\.\w+|_pb2\.pyi?)$/i;
const GENERATED_MARK = /^\W+(@generated\b|.*\b(auto-?)?generated\b.*\bdo not edit\b)/i;
const NOT_IN_TREE = "[Not in the work tree, so it cannot be cited.]";
const OF_NOTEBOOK = "[A notebook's diff cannot be cited. Read the file to cite its cells.]";

/** A hunk, or a run of the rows of a long one. */
export interface Piece {
  path: string;
  diff: string;
  excerpt?: Excerpt;
}

export function pipedChanges(workspace: Workspace, text: string): Change[] {
  const changes = new Screen(workspace).pass(parseDiff(maskedDiff(stripAnsiCode(text), workspace)));
  if (changes.length > 0) return changes;
  throw new UsageError("All of that is a change to secrets or ignored files, which are not shown.");
}

/** No piece is much over `room` bytes. Lock files and generated files are named and left out. */
export async function piecesOf(
  workspace: Workspace,
  changes: Change[],
  room = Infinity,
): Promise<Piece[]> {
  const pieces: Piece[] = [];
  const generated: string[] = [];
  for (const { path, head, hunks } of changes) {
    // A notebook is read as cells, whose lines are not those of its JSON.
    const hasLines = hunks.length > 0 && workspace.has(path) && !workspace.isFolder(path);
    const lines = hasLines && !isNotebook(path) ? await tryReadLines(workspace, path) ?? [] : [];
    const isMarked = lines.slice(0, 5).some((line) => GENERATED_MARK.test(clip(line, 200)));
    if (isMarked || GENERATED_PATH.test(path)) {
      generated.push(path);
      continue;
    }
    if (head.some((row) => row.startsWith("Binary files "))) warn(`${path} is binary: not read.`);
    const places = Map.groupBy(lines.keys(), (at) => lines[at]);
    const facts = path ? head.filter((row) => !PLUMBING.test(row)) : head;
    for (const rows of runsOf(facts, path, room)) pieces.push({ path, diff: rows.join("\n") });
    for (const [heading, ...body] of hunks) {
      let stated = Number(heading.match(/\+(\d+)/)?.[1] ?? 1) - 1;
      for (const rows of runsOf(body, path, room / 3)) {
        const after = sideOf(rows);
        const start = placeOf(after, stated, lines, places);
        stated += after.length;
        const title = `@@${heading.replace(/^@+[^@]*@+/, "")}`;
        if (start === undefined) {
          const remark = isNotebook(path) ? OF_NOTEBOOK : after.length > 0 ? NOT_IN_TREE : "";
          pieces.push({ path, diff: [title, ...rows, remark].join("\n").trimEnd() });
          continue;
        }
        const end = Math.min(start + after.length, lines.length);
        const isSame = after.every((text, at) => text === lines[start + at]);
        const remark = isSame
          ? `[Now lines ${start + 1}-${end}.]`
          : `[Changed again since. What is left of it is near lines ${start + 1}-${end}.]`;
        const isAllNew = isSame && rows.every((row) => row[0] === "+");
        const shown = isAllNew ? ["[All of these lines are added.]"] : rows;
        const first = Math.max(1, start + 1 - CONTEXT_LINES);
        const excerpt = excerptOf(path, lines, first, end + CONTEXT_LINES);
        pieces.push({ path, diff: [`${title} ${remark}`, ...shown].join("\n"), excerpt });
      }
    }
  }
  if (generated.length > 0) warn(`Left out as lock or generated files: ${generated.join(", ")}.`);
  return pieces;
}

function* runsOf(all: string[], path: string, bytes: number): Generator<string[]> {
  const rows = all.map((row) => clip(row, MAX_ROW_LENGTH));
  if (all.some((row) => row.length > MAX_ROW_LENGTH)) {
    warn(`Lines of ${path || "the input"} were cut at ${MAX_ROW_LENGTH} characters.`);
  }
  for (let at = 0, size; at < rows.length; at += size) {
    size = Math.max(1, itemsThatFit(rows.slice(at, at + MAX_PIECE_ROWS), bytes).length);
    yield rows.slice(at, at + size);
  }
}

/** Finds where `wanted` starts in the current lines: at the stated line, or where its rarer lines have moved to. */
function placeOf(
  wanted: string[],
  stated: number,
  lines: string[],
  places: Map<string, number[]>,
): number | undefined {
  const isAt = (start: number): boolean => wanted.every((text, at) => text === lines[start + at]);
  if (wanted.length > 0 && isAt(stated)) return stated;
  const starts = wanted.flatMap((text, at) => {
    const found = places.get(text) ?? [];
    return found.length === 1 && /\w/.test(text) ? Math.max(0, found[0] - at) : [];
  });
  return starts.find(isAt) ?? starts.sort((a, b) => a - b)[starts.length >> 1];
}

/** The pieces in their order, in groups that each fit `room` bytes. */
export function partsOf(pieces: Piece[], room: number): Piece[][] {
  const parts: Piece[][] = [];
  let left = 0;
  for (const piece of pieces) {
    const size = byteLength(formatPart([piece]));
    if (size > left) {
      parts.push([]);
      left = room;
    }
    parts[parts.length - 1].push(piece);
    left -= size + 2;
  }
  return parts;
}

/** For each file, its hunks and then its numbered lines. */
export function formatPart(pieces: Piece[]): string {
  return [...Map.groupBy(pieces, ({ path }) => path)].flatMap(([path, ofFile]) => [
    [...path ? [`Changes to ${path}`] : [], ...ofFile.map(({ diff }) => diff)].join("\n"),
    ...formatByFile(ofFile.flatMap(({ excerpt }) => excerpt ?? [])),
  ]).join("\n\n");
}

export function excerptsOf(pieces: Piece[]): Excerpts {
  const diff = formatPart(pieces.map(({ path, diff }) => ({ path, diff })));
  return { excerpts: pieces.flatMap(({ excerpt }) => excerpt ?? []), notes: [diff] };
}
