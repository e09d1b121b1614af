/** Decides from git's history whether a citation has gone out of date, and says so in words. */
import type { Reference } from "../citations/references.ts";
import { citationOf } from "../system/excerpts.ts";
import { type Drift, follow } from "./follow.ts";
import type { Comparison, History } from "./history.ts";
import type { Occurrence, Versions } from "./versions.ts";

/** Undefined if history has nothing against the citation. */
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

  // Rewording a sentence accepts a change to its lines. It does not excuse a stale number.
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

/** The file that a citation meant in a commit. If it may mean several, its names must pick one. */
async function fileMeant(
  history: History,
  comparison: Comparison,
  citation: Occurrence,
  named: string[],
): Promise<string | undefined> {
  const { isSure, start_line, end_line } = citation;
  const { files, renames } = comparison;
  const oldPaths = (path: string): string[] => {
    if (files.has(path)) return [path];
    const renamed = renames.entries().find(([, to]) => to === path);
    return renamed ? [renamed[0]] : [...files].filter((one) => one.endsWith(`/${path}`));
  };
  const paths = [...new Set((isSure ? named.slice(0, 1) : named).flatMap(oldPaths))];
  if (paths.some((path) => history.hides(path))) return undefined;
  if (paths.some((path) => history.git.workspace.documents.needsConverter(path))) return undefined;
  if (isSure && paths.length === 1) return paths[0];

  const fitting = [];
  for (const path of paths) {
    const diff = await history.diffOf(comparison, path);
    const lines = diff?.before ?? history.textNow(path).split("\n").slice(1);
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

/** A reference with the verdict of history in place of that of its words. */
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
