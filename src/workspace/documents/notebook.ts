/** Shows a Jupyter notebook as a script with `# %%` cells, and stores an edit of that script. */
import { attempt, Failure } from "../../system/errors.ts";
import { clip, count, splitLines } from "../../system/text.ts";
import { warn } from "../../system/warnings.ts";

const MAX_OUTPUT_LINES = 5;
const MAX_OUTPUT_LINE_LENGTH = 160;
const MARKER = /^# %%(?: \[(markdown|raw)\])?(?: cell (\d+))?/;
/** A cell's own line that looks like a marker or an output is shown behind one more `# `. */
const LOOKALIKE = /^(# )*(# %%|#>)/;
const EMPTY = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n';

// deno-lint-ignore no-explicit-any
type Json = any;

export function isNotebook(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

/** Undefined unless `text` is a notebook of format 4. */
export function scriptOf(text: string): string | undefined {
  return attempt(() => {
    const { cells, nbformat } = JSON.parse(text.trimStart());
    return nbformat === 4 ? cells.map(blockOf).join("\n") : undefined;
  });
}

function blockOf(cell: Json, at: number): string {
  const isCode = cell.cell_type === "code";
  const source = joined(cell.source).trimEnd().split("\n")
    .map((line) => isCode ? line : line ? `# ${line}` : "#")
    .map((line) => LOOKALIKE.test(line) ? `# ${line}` : line);
  const marker = `# %%${isCode ? "" : ` [${cell.cell_type}]`} cell ${at + 1}`;
  return [marker, ...source, ...outputLines(cell), ""].join("\n");
}

function outputLines({ outputs = [] }: Json): string[] {
  return outputs.flatMap(({ text, ename, evalue, data = {} }: Json) => {
    const plain = ename ? `${ename}: ${evalue}` : joined(text ?? data["text/plain"] ?? "");
    const lines = splitLines(plain.replace(/\r+\n?/g, "\n"));
    const left = Object.keys(data).filter((type) => type !== "text/plain");
    if (lines.length > MAX_OUTPUT_LINES) {
      left.push(count(lines.length - MAX_OUTPUT_LINES, "more line"));
    }
    const notes = left.length > 0 ? [`[Not shown: ${left.join(", ")}.]`] : [];
    // A cut takes a split word with it, since half of a credential could not be masked.
    return [...lines.slice(0, MAX_OUTPUT_LINES), ...notes]
      .map((line) =>
        `#> ${clip(line, MAX_OUTPUT_LINE_LENGTH).replace(/\S{1,100}…$/, "…")}`.trimEnd()
      );
  });
}

function joined(text: string | string[]): string {
  return typeof text === "string" ? text : text.join("");
}

/** The notebook `before`, with the cells of `script`. A marker's number says which cell it was. */
export function notebookOf(path: string, before: string | undefined, script: string): string {
  const old = before?.trim() ? before : EMPTY;
  if (scriptOf(old) === undefined) {
    throw new Failure(`${path} is damaged or older than format 4, so it cannot be edited.`);
  }
  if (!MARKER.test(script.trimStart())) {
    throw new Failure("Write a notebook as cells, each under a line # %% or # %% [markdown].");
  }
  const { cells, nbformat_minor } = JSON.parse(old.trimStart());
  const exact = parseExactly(old);
  const unused = new Map<number, Json>(exact.cells.entries());
  const untouched = layOut(exact, old);
  exact.cells = script.trimStart().split(/(?<=\n)(?=# %%)/).map((block) => {
    const [, type = "code", number] = block.match(MARKER) ?? [];
    const at = Number(number) - 1;
    const kept = unused.get(at);
    unused.delete(at);
    if (kept && cells[at].cell_type === type) return withBlock(block, cells[at], kept);
    const cell = {
      cell_type: type,
      ...type === "code" && { execution_count: null, outputs: [] },
      ...nbformat_minor >= 5 && { id: crypto.randomUUID().slice(0, 8) },
      metadata: {},
      source: [],
    };
    return withBlock(block, cell, cell);
  });
  if (untouched !== old) warn(`The edit also changes how the JSON of ${path} is laid out.`);
  return layOut(exact, old);
}

/** `exact` is `cell` as the file spells it. What `block` does not change stays so. */
function withBlock(block: string, cell: Json, exact: Json): Json {
  const lines = block.split("\n").slice(1);
  const outputs = lines.filter((line) => line.startsWith("#>")).map((line) => line.trimEnd());
  const hasSameOutputs = outputs.join("\n") === outputLines(cell).join("\n");
  if (!hasSameOutputs && outputs.length > 0) {
    throw new Failure("The #> lines are a cell's outputs. Keep all under it, or remove all.");
  }
  const old = joined(cell.source);
  const text = lines.filter((line) => !line.startsWith("#>"))
    .map((line) => LOOKALIKE.test(line) ? line.slice(2) : line)
    .map((line) => cell.cell_type === "code" ? line : line.replace(/^#( |$)/, ""))
    .join("\n").trimEnd() + old.slice(old.trimEnd().length);
  const spellings = new Map([cell.source].flat().map((line, at) => [line, exact.source[at]]));
  const source = typeof cell.source === "string"
    ? text
    : text.split(/(?<=\n)/).filter(Boolean).map((line) => spellings.get(line) ?? line);
  return { ...exact, ...text !== old && { source }, ...!hasSameOutputs && { outputs: [] } };
}

/** Keeps each number and string as it is spelled, such as `1.0` and `\u003c`. */
function parseExactly(text: string): Json {
  const keep = (_: string, value: Json, context?: { source?: string }): Json =>
    context?.source ? (JSON as Json).rawJSON(context.source) : value;
  return JSON.parse(text.trimStart(), keep);
}

/** With the indent, the line endings and the two ends that `old` has. */
function layOut(notebook: Json, old: string): string {
  const [, ending = "\n", indent] = old.match(/^\s*\{(\r?\n)([ \t]*)/) ?? [];
  const json = JSON.stringify(notebook, null, indent).replaceAll("\n", ending);
  return old.slice(0, old.indexOf("{")) + json + old.slice(old.trimEnd().length);
}
