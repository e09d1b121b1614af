/** What a search gives, and what its stages pass on to each other. */
import type { Excerpt } from "../system/excerpts.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Lines that match a query. Scores compare within one search only. */
export interface Hit extends Excerpt {
  score: number;
}

/** A file that matches a query. */
export interface RankedFile {
  path: string;
  score: number;
  /** The first line of the chunk that dense search matched. That chunk may have no word of the query. */
  start?: number;
}

/** A repository's files, and which of them have a term. */
export interface Corpus {
  workspace: Workspace;
  filesWith(term: string): string[];
}

export interface Limits {
  /** The most hits; 10 unless this or a `budget` is given. */
  limit: number;
  /** The most lines in each; 20 unless given. */
  lines: number;
  /** The most lines in all hits together. */
  budget: number;
}

export function bestFirst(a: { score: number }, b: { score: number }): number {
  return b.score - a.score;
}
