/** `verify --fix`: rewrites the citations whose lines have only moved, and nothing else. */
import { relative } from "@std/path/posix/relative";
import { resolve } from "@std/path/posix/resolve";
import { hasFailed, type Reference, type Span } from "../citations/references.ts";
import { Failure } from "../system/errors.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { unifiedDiff } from "../tools/diff.ts";
import { lockForWriting } from "../workspace/in_place.ts";
import { exactText, snapshotOf } from "../workspace/snapshot.ts";
import type { UndoLog } from "../workspace/writes.ts";
import type { Drift } from "./follow.ts";
import type { Verified, Verifier } from "./verifier.ts";

const LINK = /\[([^[\]\n]*)\]\(([^\s)]*)/dg;
/** Half of a link that is only a path or only lines, or that ends in lines after a path. */
const PLACE = /^`?(?:\S+\.\w+|(?:\S*[:#])?L?\d+(?:[-–]L?\d+)?)`?$/;
const HASH = String.raw`[\s*\x60"'[]*(?=[a-f]*\d)[\da-f]{7,40}\b`;
/** A field such as `git_commit: 8ae4b35`, or words such as "as of commit 8ae4b35". */
const NAMES_COMMIT = new RegExp(
  String.raw`^\W*(?:(?:git|source|base)[ _-])?(?:commit|revision|hash|sha)\**:${HASH}|` +
    String.raw`\b(?:as of|describes|(?:at|against|based on|refers? to) (?=commit|revision))` +
    String.raw` ?(?:commit|revision)?${HASH}`,
  "im",
);
/** A document says in its first lines which commit it describes. */
const HEAD_LINES = 20;

/** Where the paths that a document writes may start from. */
type Home = { root: string; document: string };

interface Edit {
  span: Span;
  text: string;
  drift: Drift;
}

/** The text with its moved citations rewritten. Each is checked at its new place, or stays. */
export async function mended(
  verifier: Verifier,
  document: string,
  text: string,
  { references, drifts }: Verified,
): Promise<string> {
  const moved = [...drifts].filter(([, { kind }]) => kind === "moved");
  if (moved.length === 0) return text;
  if (NAMES_COMMIT.test(text.split("\n", HEAD_LINES).join("\n"))) {
    warn(`${document} says which commit it describes, so it is not rewritten.`);
    return text;
  }
  const cited = references.flatMap((one) => one.spans.map((span) => ({ span, path: one.path })));
  const links = [...text.matchAll(LINK)].map(({ indices }) => indices!.slice(1) as Span[]);
  const home = { root: verifier.context.index.workspace.root, document };
  const editOf = (span: Span, drift: Drift): Edit => {
    return { span, drift, text: respelled(text.slice(...span), drift, home) };
  };
  // A link's address may give only the first line of a range, which the whole range places.
  const startOf = ({ from, to }: Drift): string =>
    [from.path, from.start_line, to!.path, to!.start_line].join();
  const certain = new Set(moved.flatMap(([, drift]) => drift.isCertain ? startOf(drift) : []));
  let edits = moved.filter(([span, drift]) =>
    certain.has(startOf(drift)) && !NAMES_COMMIT.test(lineAround(text, span))
  ).map(([span, drift]) => editOf(span, drift));

  while (true) {
    // The text and the address of a link change together, or not at all.
    const all = [...edits];
    const refused = new Set<Edit>();
    for (const halves of links) {
      const own = edits.filter(({ span }) => halves.some((half) => holds(half, span)));
      for (const half of own.length > 0 ? halves : []) {
        const inside = cited.filter(({ span }) => holds(half, span));
        if (inside.length === 0 && PLACE.test(text.slice(...half))) {
          all.push(editOf(half, own[0].drift));
        } else if (inside.some(({ span }) => !own.some((edit) => edit.span === span))) {
          own.forEach((edit) => refused.add(edit));
        }
      }
    }
    const { after, shifted } = applied(text, all);
    const now = new Map<number, Reference>();
    for (const one of (await verifier.checkWords(after, document)).references) {
      for (const [start] of one.spans) now.set(start, one);
    }
    for (const { span, path } of cited) {
      const one = now.get(shifted(span[0]));
      const edit = edits.find((edit) => edit.span === span);
      if (edit && !isSoundAt(one, edit.drift)) refused.add(edit);
      if (edit || !one || one.path === path) continue;
      // A new path must not take along a citation that relies on it, as 9 does in `a.ts:3,9`.
      const causes = edits.filter(({ drift }) => drift.to!.path === one.path);
      causes.filter(({ drift }) => drift.from.path === path).forEach((edit) => refused.add(edit));
    }
    edits = edits.filter((edit) => !refused.has(edit));
    if (refused.size > 0) continue;
    if (edits.length < moved.length) {
      const left = count(moved.length - edits.length, "moved citation");
      warn(`${document} keeps ${left}, since the new place is in doubt. Check it by hand.`);
    }
    return after;
  }
}

function lineAround(text: string, [start, end]: Span): string {
  return text.slice(text.lastIndexOf("\n", start) + 1, end) + text.slice(end).split("\n", 1)[0];
}

function holds([from, to]: Span, [start]: Span): boolean {
  return from <= start && start < to;
}

/** A crossed claim that has nothing on the moved lines was wrong from the start. */
function isSoundAt(one: Reference | undefined, { to }: Drift): boolean {
  if (!one || (hasFailed(one) && one.found.length === 0)) return false;
  // A range may end one past the last line, and is then reported without it.
  return one.path === to!.path && one.start_line === to!.start_line &&
    [0, 1].includes(to!.end_line - one.end_line);
}

/** The edited text, and where an offset of the old text is in it. */
function applied(text: string, edits: Edit[]): { after: string; shifted(at: number): number } {
  let after = "";
  let done = 0;
  for (const edit of edits.toSorted((a, b) => a.span[0] - b.span[0])) {
    after += text.slice(done, edit.span[0]) + edit.text;
    done = edit.span[1];
  }
  const shifted = (at: number): number =>
    edits.filter(({ span }) => span[1] <= at)
      .reduce((sum, { span: [start, end], text }) => sum + text.length - (end - start), at);
  return { after: after + text.slice(done), shifted };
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
