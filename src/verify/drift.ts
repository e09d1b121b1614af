/** Decides from git's history whether a citation has gone out of date, and says so in words. */
import type { Reference } from "../citations/references.ts";
import { citationOf } from "../system/excerpts.ts";
import { type Drift, follow } from "./follow.ts";
import type { Comparison, History } from "./history.ts";
import type { Occurrence, Versions } from "./versions.ts";

/** Returns what became of the cited lines, or undefined if the citation is up to date or not committed. */
export async function driftOf(
  versions: Versions,
  citation: Occurrence,
  reference: Reference,
): Promise<(Drift & { commit: string }) | undefined> {
  const { history } = versions;
  const origin = await versions.originOf(citation);
  if (!origin) return undefined;
  const since = async (from: string, to?: string, one = citation): Promise<Drift | undefined> => {
    const comparison = await history.compare(from, to);
    const named = one.paths[0] === citation.paths[0] ? [reference.path, ...one.paths] : one.paths;
    const path = await fileMeant(history, comparison, one, named);
    const { start_line, end_line } = one;
    return path ? await follow(history, comparison, { path, start_line, end_line }) : undefined;
  };
  const isSupported = reference.support === "supported";
  const isAsCited = (drift?: Drift): boolean =>
    drift?.kind === "moved" && drift.to!.path === reference.path &&
    drift.to!.start_line === citation.start_line;

  // Compare from the last rewording that accepted a change. A rewording never excuses a move.
  let [commit, ...rewordings] = origin.commits;
  if (rewordings.length > 0 && !await since(commit)) return undefined;
  for (const rewording of rewordings) {
    const drift = await since(commit, rewording);
    if (drift && drift.kind !== "moved" && (isInPlace(drift) || isSupported)) commit = rewording;
  }
  const drift = await since(commit);
  if (!drift || isAsCited(drift) || (drift.to && history.hides(drift.to.path))) return undefined;

  // A document may be committed before its code. Then it was wrong at first, and is right now.
  const { replaced } = origin;
  if (replaced && isAsCited(await since(replaced.commit, undefined, replaced.citation))) return;
  const isRightNow = isSupported && !hasNameOf(citation, drift.text) &&
    hasNameOf(citation, reference.quotes.map(({ text }) => text).join("\n"));
  return isRightNow && drift.kind === "moved" ? undefined : { ...drift, commit };
}

/** Whether the cited lines existed in a commit, in a file that has changed since. */
export async function hasFileChanged(
  history: History,
  commit: string,
  citation: Occurrence,
  { path }: Reference,
): Promise<boolean> {
  const comparison = await history.compare(commit);
  for (const old of oldPaths(history, comparison, [path, ...citation.paths])) {
    if ((await history.diffOf(comparison, old))?.places[citation.start_line - 1]) return true;
  }
  return false;
}

/** The files of a commit that some cited paths may mean. Empty if ibid may not read one as text. */
function oldPaths(history: History, { files, oldNames }: Comparison, named: string[]): string[] {
  const paths = named.flatMap((written) => {
    const path = written.replace(/^\//, "");
    if (files.has(path)) return path;
    return oldNames.get(path) ?? [...files].filter((one) => one.endsWith(`/${path}`));
  });
  const { documents } = history.git.workspace;
  const isReadable = paths.every((path) => !history.hides(path) && !documents.needsConverter(path));
  return isReadable ? [...new Set(paths)] : [];
}

/** The file that a citation meant in a commit. Of several, a name in its sentence must pick one. */
async function fileMeant(
  history: History,
  comparison: Comparison,
  citation: Occurrence,
  named: string[],
): Promise<string | undefined> {
  const { isSure, start_line, end_line } = citation;
  const paths = oldPaths(history, comparison, isSure ? named.slice(0, 1) : named);
  if (isSure && paths.length === 1) return paths[0];

  const fitting = [];
  for (const path of paths) {
    const diff = await history.diffOf(comparison, path);
    const lines = diff?.before ?? history.linesNow(path);
    const cited = lines.slice(start_line - 1, end_line).join("\n");
    if (hasNameOf(citation, cited)) fitting.push(path);
  }
  return fitting.length === 1 ? fitting[0] : undefined;
}

function hasNameOf({ terms }: Occurrence, code: string): boolean {
  return terms.some(({ kind, text }) => kind === "name" && code.includes(text));
}

/** Whether changed lines still overlap the place that is cited. */
function isInPlace({ from, to }: Drift): boolean {
  return to?.path === from.path && to.start_line <= from.end_line && from.start_line <= to.end_line;
}

/** Marks a reference as unsupported, with a reason that says how to clear the finding. */
export function withDrift(reference: Reference, drift: Drift & { commit: string }): Reference {
  const { kind, to } = drift;
  const since = `since ${drift.commit.slice(0, 7)}`;
  const place = isInPlace(drift) && kind === "changed" ? undefined : to;
  const reason = kind === "moved"
    ? `the lines have moved to ${citationOf(to!)} ${since}`
    : kind === "gone"
    ? `the lines are gone ${since}. Cite other lines, or remove the citation`
    : place
    ? `the lines have changed ${since}, and are now near ${citationOf(place)}. ` +
      "Check the sentence, and edit its citation to clear this"
    : `the lines have changed ${since}. Check the sentence, and edit it to clear this`;
  const likely_path = place?.path === reference.path ? undefined : place?.path;
  const verdict = { reason, likely_line: place?.start_line, likely_path, quotes: [] };
  return { ...reference, support: "unsupported", ...verdict };
}
