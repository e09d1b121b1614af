/** Picks pages, a sheet or a chapter by their `#` headings. Lines keep their numbers in the whole. */
import { Failure } from "../../system/errors.ts";
import { clip, withFencesBlanked } from "../../system/text.ts";
import type { Range } from "../pages.ts";

const MAX_LISTED = 50;
const PAGE = /^Page \d+$/;
const NUMBERS = /^(?:(?:pages?|sheets?)\W*)?(\d+(?:-\d+)?(?:, ?\d+(?:-\d+)?)*)$/i;

interface Section {
  title: string;
  depth: number;
  first: number;
}

/** The first and last line of each section that `part` names: `Totals`, `3`, or `1,4-6`. */
export function rangesOf(path: string, lines: string[], part: string): Range[] {
  const sections = sectionsOf(lines);
  const named = sections.find(({ title }) => title.toLowerCase() === part.trim().toLowerCase());
  const numbered = sections.filter(({ title }) => title !== "Metadata");
  const spans = named
    ? [[named, named]]
    : part.trim().match(NUMBERS)?.[1].split(",").map((span) => {
      const [from, to = from] = span.split("-").map(Number);
      return from <= to ? [numbered[from - 1], numbered[Math.min(to, numbered.length) - 1]] : [];
    });
  if (!spans?.every(([from]) => from)) {
    throw new Failure(`${path} has no part "${part}". It has ${partsIn(lines)}.`);
  }
  return spans.map(([from, to]) => {
    const next = sections.find(({ first, depth }) => first > to.first && depth <= to.depth);
    return [from.first, next ? next.first - 1 : lines.length];
  });
}

export function partsIn(lines: string[]): string {
  const titles = sectionsOf(lines).map(({ title }) => title);
  const pages = titles.filter((title) => PAGE.test(title)).length;
  const others = titles.filter((title) => !PAGE.test(title)).slice(0, MAX_LISTED).map((title) =>
    clip(title, 40)
  );
  return [...pages > 0 ? [`pages 1-${pages}`] : [], ...others].join(", ") || "no parts";
}

function sectionsOf(lines: string[]): Section[] {
  const isPaged = lines[0] === "# Page 1";
  const prose = isPaged ? lines : withFencesBlanked(lines.join("\n"), " ").split("\n");
  return prose.flatMap((line, at) => {
    const [, marks, title] = line.trimEnd().match(/^(#{1,6}) +(\S.*)/) ?? [];
    // A page's own text may look like a heading. A sheet's heading has a row under it.
    const isText = isPaged && !PAGE.test(title) && title !== "Metadata" &&
      !lines[at + 1]?.startsWith("| ");
    return title && !isText ? [{ title, depth: marks.length, first: at + 1 }] : [];
  });
}
