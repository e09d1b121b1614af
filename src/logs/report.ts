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
  const withLevel = Object.values(report.levels).reduce((sum, total) => sum + total, 0);
  const isUnsure = withLevel * 2 < report.lines || possible.length > 0;
  const rows = [`${count(report.lines, "line")}; ${levels.join(", ") || "no levels found"}`];
  const addSection = (title: string, own: string[], others: number, noun: string): void => {
    rows.push("", own.length + others > 0 ? title : `${title}: none`, ...own);
    if (others > 0) rows.push(`  [${count(others, noun)} not shown.]`);
  };
  if (isUnsure && report.errors.length + report.other_errors === 0) {
    const unknown = count(report.lines - withLevel, "line");
    rows.push("", `Errors: unknown, since no level was found on ${unknown}`);
  } else addSection("Errors", report.errors.flatMap(group), report.other_errors, "rarer error");
  if (isUnsure) {
    const title = "Lines with no level that sound like failures";
    addSection(title, possible, report.other_possible_errors, "rarer line");
  }
  const title = "Stack frames in this repository";
  addSection(title, frames, report.other_frames, "rarer or outside frame");
  return rows.join("\n");
}
