/** Which files matter most: those whose symbols other files use, and that other files import. */
import { languageOf } from "../../rag/languages.ts";
import { kindWeigher } from "../../rag/rank.ts";
import { type Definition, definitionsIn, indentOf } from "../../rag/symbols.ts";
import { searchableFiles } from "../../rag/update.ts";
import { formatOutline, truncated } from "../../tools/format.ts";
import { filesUnder } from "../../tools/search.ts";
import { attempt, pause } from "../../workspace/errors.ts";
import { clip, splitLines } from "../../workspace/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { folderOf, ImportResolver, importsIn } from "./imports.ts";

const MAX_SIGNATURE_LENGTH = 100;
/** A plain word such as `get` is mostly used for something else than this definition. */
const PLAIN_NAME_WEIGHT = 0.1;
const NESTED_WEIGHT = 0.5;

export interface OutlineEntry extends Definition {
  text: string;
}

export interface MappedFile {
  path: string;
  /** The most used first. */
  symbols: OutlineEntry[];
  imports: string[];
}

export function outlineOf(path: string, lines: string[]): OutlineEntry[] {
  return definitionsIn(path, lines).map((definition) => {
    return { ...definition, text: clip(lines[definition.line - 1], MAX_SIGNATURE_LENGTH) };
  });
}

/** Every file of code, the most important first. */
export async function mapFiles(workspace: Workspace): Promise<MappedFile[]> {
  const entries = searchableFiles(workspace).filter(({ path }) => languageOf(path));
  const resolver = new ImportResolver(goModulesIn(workspace));
  const [users, definers, importers] = [new Tally(), new Tally(), new Tally()];
  const weightOf = kindWeigher("");
  const files: MappedFile[] = [];
  for (const entry of entries) {
    await pause();
    const { path } = entry;
    const text = attempt(() => workspace.readListed(entry)) ?? "";
    const symbols = outlineOf(path, splitLines(text));
    const names = symbols.map(({ name }) => name);
    resolver.add(path, text, names);
    users.add(text.match(/\w{3,}/g) ?? [], weightOf(path));
    definers.add(names, 1);
    files.push({ path, symbols, imports: importsIn(path, text) });
  }
  for (const file of files) {
    await pause();
    file.imports = resolver.resolve(file.path, file.imports);
    importers.add(file.imports, weightOf(file.path));
  }

  const worthOf = ({ name, text }: OutlineEntry): number => {
    const uses = Math.max(0, users.of(name) - definers.of(name)) / definers.of(name);
    const isPlain = /^(_|[a-z]+$)/.test(name);
    return Math.sqrt(uses) * (isPlain ? PLAIN_NAME_WEIGHT : 1) *
      (indentOf(text) ? NESTED_WEIGHT : 1);
  };
  const scored = files.map((file) => {
    file.symbols.sort((a, b) => worthOf(b) - worthOf(a));
    file.imports.sort((a, b) => importers.of(b) - importers.of(a));
    const offered = file.symbols.reduce((sum, symbol) => sum + worthOf(symbol), 0);
    const score = Math.sqrt(offered) + Math.sqrt(importers.of(file.path));
    return { file, score: score * Math.min(1, weightOf(file.path)) ** 2 };
  });
  return scored.sort((a, b) => b.score - a.score).map(({ file }) => file);
}

function goModulesIn(workspace: Workspace): Map<string, string> {
  return new Map(
    workspace.lastListed().filter(({ path }) => /(^|\/)go\.mod$/.test(path)).map((file) => {
      const name = attempt(() => workspace.readListed(file))?.match(/^module +"?([^\s"]+)/m)?.[1];
      return [folderOf(file.path), name ?? ""];
    }),
  );
}

/** For each key, the summed weight of the files that have it. */
class Tally {
  readonly #sums = new Map<string, number>();

  add(keysOfOneFile: string[], weight: number): void {
    for (const key of new Set(keysOfOneFile)) this.#sums.set(key, this.of(key) + weight);
  }

  of(key: string): number {
    return this.#sums.get(key) ?? 0;
  }
}

const DEFAULT_BUDGET_BYTES = 7000;
const SYMBOLS_PER_FILE = 5;
const IMPORTS_PER_FILE = 4;

/** A map of a folder that fits `budget` bytes, or the outline of a file. */
export async function mapOf(
  workspace: Workspace,
  path = ".",
  budget?: number,
): Promise<{ files: MappedFile[]; text: string }> {
  if (!workspace.isFolder(path)) {
    const file = workspace.file(path).path;
    const symbols = outlineOf(file, await workspace.readLines(file));
    const rows = within(
      budget,
      formatOutline(file, symbols),
      "definitions. Read the file from its last line here.",
    );
    const text = symbols.length > 0 ? rows.join("\n") : `No definitions were found in ${file}.`;
    return { files: [{ path: file, symbols, imports: [] }], text };
  }
  const { folder } = filesUnder(workspace, path);
  const all = (await mapFiles(workspace)).filter((file) => file.path.startsWith(folder)).map(
    (file) => {
      const symbols = file.symbols.slice(0, SYMBOLS_PER_FILE).sort((a, b) => a.line - b.line);
      return { ...file, symbols };
    },
  );
  const blocks = within(budget, all.map(formatFile), "files of code. Give a folder or a file.");
  const files = all.slice(0, blocks.filter((block) => block.endsWith("\n")).length);
  return {
    files,
    text: blocks.join("\n").trimEnd() || "There is no code in a language that ibid knows.",
  };
}

function within(budget: number | undefined, items: string[], rest: string): string[] {
  const room = { bytes: budget ?? DEFAULT_BUDGET_BYTES, lines: budget ? Infinity : undefined };
  return truncated(items, (left) => `The map leaves out ${left} more ${rest}`, room);
}

function formatFile({ path, symbols, imports }: MappedFile): string {
  const rows = formatOutline(path, symbols);
  const rest = imports.length - IMPORTS_PER_FILE;
  const named = imports.slice(0, IMPORTS_PER_FILE).join(", ");
  if (named) rows.push(`imports ${named}${rest > 0 ? ` and ${rest} more` : ""}`);
  return `${rows.join("\n")}\n`;
}
