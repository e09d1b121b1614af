/** Adds to a failed edit's error the lines that the model most likely meant. */
import { Failure } from "../system/errors.ts";
import { nearest, splitLines } from "../system/text.ts";
import { excerptAt } from "./edit.ts";
import { Mismatch } from "./replace.ts";
import type { Tool, ToolOutput } from "./tool.ts";

const MAX_PLACES_SHOWN = 5;
const MAX_LINES_SHOWN = 12;
/** A closing brace matches anywhere. */
const MIN_TELLING_LENGTH = 3;
export function withHints(tool: Tool): Tool {
  return {
    ...tool,
    async run(args, context): Promise<string | ToolOutput> {
      try {
        return await tool.run(args, context);
      } catch (error) {
        if (!(error instanceof Mismatch)) throw error;
        throw error.text.includes(error.old) ? manyMatches(error) : noMatch(error);
      }
    },
  };
}

function noMatch({ message, path, text, old: wanted }: Mismatch): Failure {
  const lines = splitLines(text.replace("\ufeff", ""));
  const wantedLines = wanted.split("\n").slice(0, MAX_LINES_SHOWN).map((line) => line.trim());
  const at = likeliestStart(lines.map((line) => line.trim()), wantedLines);
  const size = Math.min(wantedLines.length + 2, MAX_LINES_SHOWN);
  return new Failure(`${message} Nearest:\n${excerptAt(path, lines, Math.max(0, at - 1), size)}`);
}

/** Where most of the `wanted` lines stand as they are, or else where the longest nearly does. */
function likeliestStart(lines: string[], wanted: string[]): number {
  const equal = lines.map((_, start) => {
    return wanted.reduce(
      (sum, line, at) => sum + (lines[start + at] === line ? line.length : 0),
      0,
    );
  });
  const most = equal.reduce((a, b) => Math.max(a, b), 0);
  if (most > MIN_TELLING_LENGTH) return equal.indexOf(most);
  const longest = wanted.reduce((a, b) => b.length > a.length ? b : a);
  // Cut to length, so that a comment after the code does not count against its line.
  const starts = lines.map((line) => line.slice(0, longest.length).replaceAll("/", " "));
  return starts.indexOf(nearest(longest.replaceAll("/", " "), starts, 1)[0]) -
    wanted.indexOf(longest);
}

function manyMatches({ path, text, old: wanted }: Mismatch): Failure {
  const starts: number[] = [];
  for (let at = -1; (at = text.indexOf(wanted, at + 1)) >= 0 && starts.length < 1000;) {
    starts.push(at);
  }
  const lines = splitLines(text.replace("\ufeff", ""));
  const places = starts.slice(0, MAX_PLACES_SHOWN).map((at) =>
    text.slice(0, at).split("\n").length
  );
  const total = starts.length < 1000 ? starts.length : "1000 or more";
  const listed = places.join(", ");
  return new Failure([
    `old matches ${total} places in ${path}, at lines ${listed}. Add the lines around one, or set all.`,
    ...places.map((line) => excerptAt(path, lines, Math.max(0, line - 2), 3)),
  ].join("\n"));
}
