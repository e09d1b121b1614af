/** What a search gives, and what an extra may know of code. To the core, every file is plain text. */
import type { Excerpt } from "../system/text.ts";
import type { Query } from "./query.ts";

/** Lines that match a query. Scores compare within one search only. */
export interface Hit extends Excerpt {
  score: number;
}

export type RankedChunk = Omit<Hit, "snippet">;

export interface Limits {
  /** The most hits; 10 unless this or a `budget` is given. */
  limit: number;
  /** The most lines in each; 20 unless given. */
  lines: number;
  /** The most lines in all hits together. */
  budget: number;
}

export interface Structure {
  /** The lines after which a chunk may well end. */
  breaks: number[];
  /** More terms, in the order of their lines. Those of the file as a whole have line 1. */
  terms: { term: string; line: number }[];
}

/** What is added to the score of a file with so many terms, and what the sum is multiplied by. */
export type Prior = (path: string, terms: number) => { bonus: number; weight: number };

export interface Analyzer {
  /** It must rise with any change to the next two, so that saved indexes are made again. */
  version: number;
  /** `text` without encoded data. Its lines keep their numbers. */
  wordsOf(text: string): string;
  structureOf(path: string, lines: string[]): Structure;
  /** Whether people expect a file of this name to be text, and so must hear if it is not. */
  isText(path: string): boolean;
  /** For a term of the query, the other terms that may stand for it. */
  relatedTerms(query: Query): Map<string, string[]>;
  /** Judges the `rivals` for a query. `rarities` has 1 for a term that just one file has. */
  priors(query: Query, rivals: string[], rarities: Map<string, number>): Prior;
  /** Chooses the lines to show. `files` has the best chunk of each file, the best first. */
  passages(files: RankedChunk[], query: Query, limits: Limits): Promise<Hit[]>;
  /** Up to `bytes` for a model's first request, on what else the files of the hits hold. */
  outline(hits: Hit[], question: string, bytes: number): Promise<string>;
}
