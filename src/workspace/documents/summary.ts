/** What a table or a JSON file holds, for when it is too long to read. */
import { parse } from "@std/csv/parse";
import { attempt, messageOf } from "../../system/errors.ts";
import { clip, count } from "../../system/text.ts";

const MAX_FIELDS = 30;
/** An object with so few keys, so few levels down, only wraps what the file is about. */
const FEW_KEYS = 3;
const SAMPLE_ROWS = 20;
/** With a decimal point, and perhaps with commas or spaces between the thousands. */
const NUMBER =
  /^[-+]?((\d+|[1-9]\d{0,2}([,'’\s]\d{2,3})*[,'’\s]\d{3})(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
/** An empty row, or the Markdown fence around a table that was pasted from a chat. */
const NO_ROW = /^([\s,;]*|```\w*\s*)$/;
const NO_VALUE = /^\s*(|na|n\/a|nan|null|none)\s*$/i;

const READERS: Record<string, (lines: string[]) => string[]> = {
  csv: (lines) => table(lines, ","),
  tsv: (lines) => table(lines, "\t"),
  json: (lines) => describe(JSON.parse(lines.join("\n"))),
  jsonl: jsonLines,
  ndjson: jsonLines,
};

/** Empty for other kinds of file. */
export function summaryOf(path: string, lines: string[]): string {
  const extension = path.slice(path.lastIndexOf(".") + 1).toLowerCase();
  if (!Object.hasOwn(READERS, extension)) return "";
  try {
    const [title, ...fields] = READERS[extension](lines);
    const rest = fields.length > MAX_FIELDS ? ["and more"] : [];
    const shown = [...fields.slice(0, MAX_FIELDS), ...rest].map((field) =>
      clip(field.replace(/\s+/g, " "), 100)
    );
    return `[Summary: ${[title, ...shown].join("; ")}]`;
  } catch (error) {
    const cause = clip(messageOf(error), 200);
    return `[No summary, since this is not valid ${extension.toUpperCase()}: ${cause}]`;
  }
}

function table(lines: string[], usual: string): string[] {
  const filled = lines.join("\n").split(/[\r\n]+/).filter((line) => !NO_ROW.test(line));
  const sample = filled.slice(0, SAMPLE_ROWS);
  // Where the comma is the decimal mark, spreadsheets save with semicolons.
  const linesWith = (mark: string): number => sample.filter((line) => line.includes(mark)).length;
  const [separator] = [usual, ";", "\t"].sort((a, b) => linesWith(b) - linesWith(a));
  const options = { separator, lazyQuotes: true, fieldsPerRecord: -1 };
  // Tab-separated files seldom quote, so a stray quote in one must not swallow the rows after it.
  const split = filled.map((line) => line.split(separator));
  const isUnquoted = separator === "\t" && split.every((row) => row.length === split[0].length);
  const all: string[][] = isUnquoted ? split : parse(filled.join("\n"), options);

  // A title or a note above the header fills fewer cells than the rows do.
  const widths = all.slice(0, SAMPLE_ROWS).map((row) => row.filter((cell) => cell.trim()).length);
  const usualWidth = widths.toSorted((a, b) => a - b)[widths.length >> 1];
  const start = Math.max(
    0,
    widths.findIndex((width) => width >= usualWidth - 1 && width >= Math.min(2, usualWidth)),
  );
  const hasTotal = /^(grand )?total\b/i.test(all.at(-1)?.[0] ?? "");
  const [header = [], ...rows] = all.slice(start, hasTotal ? -1 : undefined);

  const columns = header.flatMap((name, at) => {
    const cells = rows.map((row) => row[at] ?? "").filter((cell) => !NO_VALUE.test(cell));
    if (!name.trim() && cells.length === 0) return [];
    return column(name.trim(), cells, separator);
  });
  const ragged = rows.filter((row) => row.length !== header.length).length;
  const title = [
    `${count(rows.length, "row")} of ${count(columns.length, "column")}`,
    start > 0 && `without ${count(start, "line")} above the header`,
    hasTotal && "without the total",
    ragged > 0 && `${ragged} with another number of cells than the header`,
  ];
  return [title.filter(Boolean).join(", "), ...columns];
}

/** A range is given only if one decimal mark fits every cell that has a digit. */
function column(name: string, cells: string[], separator: string): string {
  const swapped = cells.map((cell) => cell.replace(/[.,]/g, (mark) => mark === "." ? "," : "."));
  const [usual, other] = separator === ";" ? [swapped, cells] : [cells, swapped];
  const readings = [usual, other].map((texts) => texts.map(numberIn));
  const fitting = readings.filter((values) =>
    values.every((value) => typeof value === "number" || !/\p{N}/u.test(value))
  );
  // 1,300 could be either, unless its mark is the decimal mark that goes with the separator.
  const isAmbiguous = fitting.length > 1 && usual.some((cell) => /\d,\d/.test(cell));
  if (fitting.length > 0 && !isAmbiguous) return field(name, fitting[0]);
  const hasNumbers = readings.flat().some((value) => typeof value === "number");
  return `${name}: ${hasNumbers ? "no range, as not every value is clearly a number" : "text"}`;
}

function numberIn(cell: string): number | string {
  const text = cell.trim().replace("−", "-");
  return NUMBER.test(text) ? Number(text.replace(/[,'’\s]/g, "")) : cell;
}

function jsonLines(lines: string[]): string[] {
  const values = lines.filter((line) => line.trim()).map((line) => attempt(() => JSON.parse(line)));
  const rows = values.filter((value) => value !== undefined);
  const [title, ...fields] = describe(rows);
  const broken = values.length - rows.length;
  return [
    broken > 0 ? `${title}, and ${count(broken, "line")} that are not JSON` : title,
    ...fields,
  ];
}

function describe(value: unknown, depth = 0): string[] {
  if (!Array.isArray(value)) {
    const entries = isRecord(value) ? Object.entries(value) : [];
    const fields = entries.slice(0, MAX_FIELDS + 1).flatMap(([key, item]) => {
      const opens = Array.isArray(item) ||
        (isRecord(item) && entries.length <= FEW_KEYS && depth < FEW_KEYS);
      if (!opens) return field(key, [item]);
      const [title, ...inner] = describe(item, depth + 1);
      return [
        `${key}: ${title}`,
        ...inner.map((one) => `${key}${Array.isArray(item) ? "[]" : ""}.${one}`),
      ];
    });
    return [count(entries.length, "key"), ...fields];
  }
  const columns = new Map<string, unknown[]>();
  for (const row of value) {
    for (const [key, item] of isRecord(row) ? Object.entries(row) : [["value", row]]) {
      if (!columns.has(key)) columns.set(key, []);
      if (item !== null) columns.get(key)!.push(item);
    }
  }
  return [count(value.length, "row"), ...[...columns].map(([key, items]) => field(key, items))];
}

function field(name: string, values: unknown[]): string {
  const numbers = values.filter((value) => typeof value === "number");
  const others = new Set(values.filter((value) => typeof value !== "number").map(kindOf));
  if (numbers.length === 0) return `${name}: ${[...others].join(" or ") || "empty"}`;
  const [least, most] = [Math.min, Math.max].map((pick) => numbers.reduce((a, b) => pick(a, b)));
  const rest = others.size > 0
    ? `, and ${count(values.length - numbers.length, "other value")}`
    : "";
  return `${name}: ${least === most ? least : `${least} to ${most}`}${rest}`;
}

function kindOf(value: unknown): string {
  if (typeof value === "string") return "text";
  return Array.isArray(value) ? "list" : value === null ? "null" : typeof value;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return kindOf(value) === "object";
}
