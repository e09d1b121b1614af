/** `verify --fix`: rewrites the citations whose lines have only moved, and nothing else. */
import { relative } from "@std/path/posix/relative";
import { resolve } from "@std/path/posix/resolve";
import { hasFailed, type Reference, type Span } from "../citations/references.ts";
import { countBelow } from "../citations/term_index.ts";
import { Failure } from "../system/errors.ts";
import type { Citation } from "../system/excerpts.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { unifiedDiff } from "../tools/diff.ts";
import { lockForWriting } from "../workspace/in_place.ts";
import { exactText, snapshotOf } from "../workspace/snapshot.ts";
import type { UndoLog } from "../workspace/writes.ts";
import type { Drift } from "./follow.ts";
import { commitsNamedIn } from "./markup.ts";
import { byStart, type Place, type Verifier } from "./verifier.ts";

const LINK = /\[([^[\]\n]*)\]\(([^\s)]*)/dg;
/** A link's text or address that is only a place, such as `a.ts`, `L3-L5` or `a.ts#L3`. */
const PLACE = /^`?(?:\S+\.\w+|(?:\S*[:#])?L?\d+(?:[-–]L?\d+)?)`?$/;

/** Where the paths that a document writes may start from. */
type Home = { root: string; document: string };

interface Edit {
  span: Span;
  text: string;
}

/** Citations that change together or not at all: a single one, or those of one link. */
interface Group {
  places: Place[];
  /** The link's text and its address. */
  halves: Span[];
}

/** Returns the text with its moved citations rewritten, except those whose new place is in doubt. */
export async function withMovesFixed(
  verifier: Verifier,
  document: string,
  text: string,
  places: Place[],
): Promise<string> {
  const commitAt = commitsNamedIn(text);
  const moved = places.filter(({ span, drift }) => drift?.kind === "moved" && !commitAt(span));
  if (moved.length === 0) return text;
  // A link's address may give only the first line of a range. It is certain if the range is.
  const moveOf = ({ from, to }: Drift): string =>
    [from.path, from.start_line, to!.path, to!.start_line].join();
  const certain = new Set(moved.flatMap(({ drift }) => drift!.isCertain ? moveOf(drift!) : []));
  const fixable = new Set(moved.filter(({ drift }) => certain.has(moveOf(drift!))));

  const home = { root: verifier.context.index.workspace.root, document };
  let groups = groupByLink(text, places)
    .filter(({ places }) => places.every((place) => fixable.has(place)))
    .flatMap((group) => {
      const edits = editsFor(text, group, home);
      return edits ? { places: group.places, edits } : [];
    });

  // Check the rewritten text, and drop the edits that it shows to be wrong, until none is.
  while (true) {
    const { after, shifted } = applied(text, groups.flatMap(({ edits }) => edits));
    const checked = byStart((await verifier.checkWords(after, document)).references);
    const now = ({ span }: Place): Reference | undefined => checked.get(shifted(span[0]));
    const edited = new Set(groups.flatMap(({ places }) => places));
    // A new path must not take along a citation that relies on it, as 9 does in `a.ts:3,9`.
    const takenAlong = new Set(
      places.filter((place) => !edited.has(place) && now(place)?.path !== place.reference.path)
        .map((place) => [place.reference.path, now(place)?.path].join()),
    );
    const isRight = (place: Place): boolean => {
      const { from, to } = place.drift!;
      return fits(now(place), to!) && !takenAlong.has([from.path, to!.path].join());
    };
    const right = groups.filter(({ places }) => places.every(isRight));
    if (right.length < groups.length) {
      groups = right;
      continue;
    }
    if (edited.size < moved.length) {
      const left = count(moved.length - edited.size, "moved citation");
      warn(`${document} keeps ${left}, since the new place is in doubt. Check it by hand.`);
    }
    return after;
  }
}

function groupByLink(text: string, places: Place[]): Group[] {
  const links = [...text.matchAll(LINK)].map(({ indices }) => [...indices!] as Span[]);
  const starts = links.map(([[start]]) => start);
  const groups = Map.groupBy(places, ({ span }) => {
    const link = links[countBelow(starts, span[0] + 1) - 1];
    return link && holds(link[0], span) ? link : [span];
  });
  return [...groups].map(([[, ...halves], places]) => ({ places, halves }));
}

/** Undefined if one half of a link would keep the old line's number. */
function editsFor(text: string, { places, halves }: Group, home: Home): Edit[] | undefined {
  const editOf = (span: Span, drift: Drift): Edit => {
    return { span, text: respelled(text.slice(...span), drift, home) };
  };
  const edits = places.map(({ span, drift }) => editOf(span, drift!));
  const drift = places[0].drift!;
  for (const half of halves.filter((half) => !places.some(({ span }) => holds(half, span)))) {
    const written = text.slice(...half);
    if (PLACE.test(written)) edits.push(editOf(half, drift));
    else if (written.split(/\W/).includes(String(drift.from.start_line))) return undefined;
  }
  return edits;
}

function holds([from, to]: Span, [start]: Span): boolean {
  return from <= start && start < to;
}

/** Whether a rewritten citation means the new lines, and its claim may be about them. */
function fits(one: Reference | undefined, to: Citation): boolean {
  // If the claim's terms are all absent, or stand elsewhere, the citation was wrong from the start.
  if (!one || (hasFailed(one) && (one.found.length === 0 || one.likely_line))) return false;
  // A range may end one past the last line, and is then reported without it.
  return one.path === to.path && one.start_line === to.start_line &&
    [0, 1].includes(to.end_line - one.end_line);
}

/** The edited text, and where an offset of the old text is in it. */
function applied(text: string, edits: Edit[]): { after: string; shifted(at: number): number } {
  let after = "";
  const [ends, shifts] = [[0], [0]];
  for (const { span: [start, end], text: added } of edits.sort((a, b) => a.span[0] - b.span[0])) {
    after += text.slice(ends.at(-1), start) + added;
    ends.push(end);
    shifts.push(after.length - end);
  }
  const shifted = (at: number): number => at + shifts[countBelow(ends, at + 1) - 1];
  return { after: after + text.slice(ends.at(-1)), shifted };
}

/** `../a.ts#L3-L5` becomes `../b.ts#L7-L9`: only the path and the numbers change. */
function respelled(written: string, { from, to }: Drift, home: Home): string {
  const name = RegExp.escape(from.path.split("/").at(-1)!);
  const numbers = [[from.start_line, to!.start_line], [from.end_line, to!.end_line]];
  const parts = new RegExp(
    `(${RegExp.escape(from.path)}|[\\w@~+%./-]*${name})|(?<![C\\d])\\d+`,
    "g",
  );
  return written.replace(parts, (part, path?: string) => {
    if (path) return from.path === to!.path ? path : newPath(path, from.path, to!.path, home);
    const isColumn = numbers.length === 1 && from.start_line === from.end_line &&
      /\d[:,]\d/.test(written);
    return Number(part) === numbers[0]?.[0] && !isColumn ? String(numbers.shift()![1]) : part;
  });
}

/** A path that started from the document's folder still does, and a longer one keeps its start. */
function newPath(written: string, from: string, to: string, { root, document }: Home): string {
  const folder = resolve(root, document, "..");
  if (written !== from && resolve(folder, written) === resolve(root, from)) {
    return (written.startsWith("./") ? "./" : "") + relative(folder, resolve(root, to));
  }
  return written.endsWith(`/${from}`) ? written.slice(0, -from.length) + to : to;
}

/** Replaces a document's text in a way that `undo` takes back, and returns the diff. */
export async function rewrite(
  undo: UndoLog,
  document: string,
  before: string,
  after: string,
): Promise<string> {
  using _lock = await lockForWriting(undo.workspace);
  const target = snapshotOf(undo.workspace, document);
  const stored = exactText(target) ?? "";
  const mark = stored.startsWith("\ufeff") ? "\ufeff" : "";
  if (stored !== mark + before) {
    throw new Failure(`${document} was not written: it is not the text that was checked.`);
  }
  if (Number(target.info?.nlink) > 1) {
    throw new Failure(`${document} was not written: its other hard links would change too.`);
  }
  await undo.write(target, new TextEncoder().encode(mark + after));
  return await unifiedDiff(document, stored, mark + after);
}
