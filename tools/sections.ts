/** Picks pages, a sheet or a chapter by their `#` headings. Lines keep their numbers in the whole. */
import { Failure } from "../workspace/errors.ts";
import { clip } from "../workspace/text.ts";

const MAX_LISTED = 30;
const NUMBERS = /^(?:(?:pages?|sheets?)\W*)?(\d+(?:-\d+)?(?:, ?\d+(?:-\d+)?)*)$/i;

interface Section {
  title: string;
  depth: number;
  first: number;
}

/** The first and last line of each section that `part` names: `Totals`, `3`, or `1,4-6`. */
export function rangesOf(path: string, lines: string[], part: string): [number, number][] {
  const all = lines.flatMap((line, at): Section[] => {
    const [, marks, title] = line.match(/^(#{1,6}) +(\S.*)/) ?? [];
    return title ? [{ title: title.trim(), depth: marks.length, first: at + 1 }] : [];
  });
  // A page's own text may hold lines that look like headings.
  const isPaged = all[0]?.title === "Page 1";
  const sections = isPaged ? all.filter(({ title }) => /^(Page \d+|Metadata)$/.test(title)) : all;
  const named = sections.find(({ title }) => title.toLowerCase() === part.trim().toLowerCase());
  const numbered = sections.filter(({ title }) => !isPaged || title !== "Metadata");
  const spans = named
    ? [[named, named]]
    : part.trim().match(NUMBERS)?.[1].split(",").map((span) => {
      const [from, to = from] = span.split("-").map(Number);
      return from <= to ? [numbered[from - 1], numbered[Math.min(to, numbered.length) - 1]] : [];
    });
  if (!spans?.every(([from]) => from)) {
    const titles = sections.slice(0, MAX_LISTED).map(({ title }) => clip(title, 40)).join(", ");
    const choices = isPaged ? `pages 1-${numbered.length}` : titles || "no parts";
    throw new Failure(`${path} has no part "${part}". It has ${choices}.`);
  }
  return spans.map(([from, to]) => {
    const next = sections.find(({ first, depth }) => first > to.first && depth <= to.depth);
    return [from.first, next ? next.first - 1 : lines.length];
  });
}
