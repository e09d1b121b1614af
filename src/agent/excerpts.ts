/** Fits the repository's text into its share of a request. */
import { type Excerpts, formatExcerpt } from "../system/excerpts.ts";
import { truncated } from "../system/limits.ts";

const MIN_PIECE_BYTES = 300;

const EXCERPTS = { share: 0.55, most: 60_000 };

/** Small pieces come whole, and the large ones share the room that is left. */
export function fitExcerpts({ excerpts, notes }: Excerpts, budget: number): string {
  const pieces = [...excerpts.map(formatExcerpt), ...notes];
  const bySize = [...pieces.keys()].sort((a, b) => pieces[a].length - pieces[b].length);
  let room = roomFor(EXCERPTS, budget);
  bySize.forEach((at, done) => {
    pieces[at] = cutExcerpt(pieces[at], room / (pieces.length - done));
    room -= pieces[at].length;
  });
  return pieces.join("\n\n");
}

/** Cuts a text to fit, and adds a note. For a file, the note says at which line to continue. */
export function cutExcerpt(text: string, bytes: number): string {
  const rows = text.split("\n");
  const path = rows[0].match(/^(.+):\d+(?:-\d+)?$/)?.[1];
  const describeRest = (left: number, kept: number): string => {
    const line = path && rows[kept]?.match(/^\d+/)?.[0];
    return line
      ? `Only the start of ${path} fits the context window. Read on from line ${line}.`
      : `The last ${left} lines of the excerpts do not fit the context window.`;
  };
  return truncated(rows, describeRest, { bytes: Math.max(bytes, MIN_PIECE_BYTES), lines: Infinity })
    .join("\n");
}

/** Returns the bytes for one kind of excerpt: a `share` of the model's budget, up to `most`. */
export function roomFor({ share, most }: typeof EXCERPTS, budget: number): number {
  return Math.min(most, share * budget);
}
