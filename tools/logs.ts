import { count } from "../workspace/text.ts";
import { formatLine } from "./format.ts";
import type { LogReport } from "./log_report.ts";
import type { Tool } from "./tool.ts";

export const analyzeLogFile: Tool<{ path: string }> = {
  name: "analyze_log",
  description: "Sum up a log: levels, repeated errors, and stack frames in this repository.",
  parameters: { path: { type: "string" } },
  async run(args, { index: { workspace }, signal }): Promise<string> {
    const { analyzeLog } = await import("./log_report.ts");
    const { path, bytes } = workspace.stream(args.path);
    return formatReport(path, await analyzeLog(path, bytes, workspace, signal));
  },
};

/** Each error and frame is shown as a line that can be cited, under its count. */
export function formatReport(path: string, report: LogReport): string {
  const levels = Object.entries(report.levels).sort(([, a], [, b]) => b - a)
    .map(([level, total]) => `${total} ${level}`);
  const errors = report.errors.flatMap(({ count: times, line, message }) => [
    `  ${count(times, "time")}, first at`,
    `    ${formatLine({ path, line, text: message })}`,
  ]);
  const frames = report.frames.flatMap(({ count: times, text, ...frame }) => [
    `  ${count(times, "time")}`,
    `    ${formatLine({ ...frame, text: text ?? "(past the end of the file as it is here)" })}`,
  ]);
  const section = (title: string, rows: string[], others: number, noun: string): string[] => [
    rows.length > 0 ? `\n${title}` : `\n${title}: none`,
    ...rows,
    ...others > 0 ? [`  [${count(others, noun)} not shown.]`] : [],
  ];
  return [
    `${count(report.lines, "line")}; ${levels.join(", ") || "no levels found"}`,
    ...section("Errors", errors, report.other_errors, "rarer error"),
    ...section(
      "Stack frames in this repository",
      frames,
      report.other_frames,
      "rarer or outside frame",
    ),
  ].join("\n");
}
