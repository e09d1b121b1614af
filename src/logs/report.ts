/** Shows what was found in a log, to the user and to the model. */
import { formatLine } from "../system/excerpts.ts";
import { count } from "../system/text.ts";
import type { Group, LogReport, SourceLine } from "./analysis.ts";

/** Each error and frame is shown as a line that can be cited, under its count. */
export function formatReport(path: string, report: LogReport): string {
  const levels = Object.entries(report.levels).sort(([, a], [, b]) => b - a)
    .map(([level, total]) => `${total} ${level}`);
  const source = ({ text, ...frame }: SourceLine): string =>
    `    ${formatLine({ ...frame, text: text ?? "(past the end of the file as it is here)" })}`;
  const group = ({ count: times, line, message, summary, ...row }: Group): string[] => [
    `  ${count(times, "time")}, ${message.endsWith(summary) ? "" : `"${summary}", `}first at`,
    `    ${formatLine({ path, line, text: message })}`,
    ...row.frames.flatMap((frame) => ["  with its innermost frame here at", source(frame)]),
    ...row.has_more_frames ? ["  [It has other innermost frames, which are not shown.]"] : [],
  ];
  const frames = report.frames.flatMap((row) => [`  ${count(row.count, "time")}`, source(row)]);
  const possible = report.possible_errors.flatMap(group);
  const section = (title: string, rows: string[], others: number, noun: string): string[] => [
    rows.length + others > 0 ? `\n${title}` : `\n${title}: none`,
    ...rows,
    ...others > 0 ? [`  [${count(others, noun)} not shown.]`] : [],
  ];
  const withLevel = Object.values(report.levels).reduce((sum, total) => sum + total, 0);
  const isUnsure = withLevel * 2 < report.lines || possible.length > 0;
  return [
    `${count(report.lines, "line")}; ${levels.join(", ") || "no levels found"}`,
    ...isUnsure && report.errors.length + report.other_errors === 0
      ? [
        `\nErrors: unknown, since no level was found on ${count(report.lines - withLevel, "line")}`,
      ]
      : section("Errors", report.errors.flatMap(group), report.other_errors, "rarer error"),
    ...isUnsure
      ? section(
        "Lines with no level that sound like failures",
        possible,
        report.other_possible_errors,
        "rarer line",
      )
      : [],
    ...section(
      "Stack frames in this repository",
      frames,
      report.other_frames,
      "rarer or outside frame",
    ),
  ].join("\n");
}
