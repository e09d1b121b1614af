import { levenshteinDistance } from "@std/text/levenshtein-distance";

const MAX_COMPARED_LENGTH = 200;

/** The choices most like `wanted`, for a message about a name that was not found. */
export function nearest(wanted: string, choices: Iterable<string>, limit = 3): string[] {
  const target = wanted.slice(0, MAX_COMPARED_LENGTH).toLowerCase();
  const distance = (choice: string): number => {
    const whole = choice.slice(0, MAX_COMPARED_LENGTH).toLowerCase();
    // A path may have been given without its first folders.
    const tail = whole.split("/").slice(-target.split("/").length).join("/");
    return levenshteinDistance(target, tail) / (whole.includes(target) ? 4 : 1);
  };
  return [...new Set(choices)].map((choice) => ({ choice, distance: distance(choice) }))
    .sort((a, b) => a.distance - b.distance).slice(0, limit).map(({ choice }) => choice);
}
