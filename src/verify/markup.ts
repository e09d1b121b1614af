/** What a document says about its own citations: which to leave out, and which commit they describe. */
import type { Span } from "../citations/references.ts";
import { countBelow } from "../citations/term_index.ts";

const IGNORED =
  /^[ \t]*<!-- ibid-ignore-start -->[^]*?(?:^[ \t]*<!-- ibid-ignore-end -->|$(?![^]))/gm;
const HASH = String.raw`[\s*\x60"'[]*(?=[a-f]*\d)([\da-f]{7,40})\b`;
/** A field such as `git_commit: 8ae4b35`, or words such as "as of commit 8ae4b35". */
const NAMES_COMMIT = new RegExp(
  String.raw`(?:^\W*(?:(?:git|source|base)[ _-])?(?:commit|revision|hash|sha)\**:|` +
    String.raw`\b(?:as of|describes|(?:at|against|based on|refers? to) (?=commit|revision))` +
    String.raw` ?(?:commit|revision)?)${HASH}`,
  "i",
);
const HEAD_LINES = 20;

/** Replaces each passage between the ignore comments with as many NUL characters. */
export function withoutIgnored(text: string): string {
  return text.replace(IGNORED, (passage) => "\0".repeat(passage.length));
}

/** Returns the commit that a citation's line names, or else the one that the first lines name. */
export function commitsNamedIn(text: string): (span: Span) => string | undefined {
  const commits = text.split(/\r\n?|\n/).map((line) => line.match(NAMES_COMMIT)?.[1]);
  const ofDocument = commits.slice(0, HEAD_LINES).find(Boolean);
  const linesAt = linesOf(text);
  return (span) => commits[linesAt([span])[0] - 1] ?? ofDocument;
}

/** Returns the lines of the text on which some spans start. */
export function linesOf(text: string): (spans: Span[]) => number[] {
  const ends = [...text.matchAll(/\n|\r(?!\n)/g)].map(({ index }) => index);
  return (spans) => [...new Set(spans.map(([start]) => countBelow(ends, start) + 1))];
}
