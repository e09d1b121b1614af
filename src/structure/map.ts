/** Which files matter most: those whose symbols other files use, and that other files import. */
import { kindWeigher } from "../rag/kinds.ts";
import { languageOf } from "../rag/languages.ts";
import { searchableFiles } from "../rag/omissions.ts";
import { type Definition, definitionsIn, indentOf } from "../rag/symbols.ts";
import { attempt, messageOf } from "../system/errors.ts";
import { truncated } from "../system/limits.ts";
import { pause } from "../system/pause.ts";
import { clip, someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { filesUnder } from "../workspace/globs.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { ImportResolver, importsIn } from "./imports.ts";

const MAX_SIGNATURE_LENGTH = 100;
/** Lowers the weight of a plain word such as `get`, since most of its uses mean some other definition. */
const PLAIN_NAME_WEIGHT = 0.1;
const NESTED_WEIGHT = 0.5;
/** Matches comments, strings and table keys, whose words do not count as uses of a name. */
const NOT_A_USE = /^[ \t]*(?:(?:\/[/*]|[*#] ).*|[\w$]+\??:(?!:))|"[^"\n]*"|'[\w .-]*'/gm;
const MANIFEST = /(^|\/)(go\.mod|Cargo\.toml|package\.json|deno\.jsonc?)$/;
const PACKAGE_NAME = /(?:^module +"?|^name *= *"|"name": *")([^\s"]+)/m;

export interface OutlineEntry extends Definition {
  text: string;
}

export interface MappedFile {
  path: string;
  /** The most used first. */
  symbols: OutlineEntry[];
  imports: string[];
}

function outlineOf(path: string, lines: string[]): OutlineEntry[] {
  return definitionsIn(path, lines).map((definition) => {
    return { ...definition, text: clip(lines[definition.line - 1], MAX_SIGNATURE_LENGTH) };
  });
}

/** Every file of code, the most important first. */
export async function mapFiles(workspace: Workspace, signal?: AbortSignal): Promise<MappedFile[]> {
  const searchable = new Set(searchableFiles(workspace).map(({ path }) => path));
  const paths = workspace.lastListed().map(({ path }) => path).sort();
  const resolver = new ImportResolver(await packagesIn(workspace, signal), new Set(paths));
  const users = new Tally();
  const definers = new Tally();
  const importers = new Tally();
  const scripts = new Set<string>();
  const weightOf = kindWeigher("", scripts);
  const unread: string[] = [];
  const files = new Map<MappedFile, string[]>();
  for (const path of paths) {
    await pause(signal);
    if (!languageOf(path)) {
      const start = searchable.has(path) ? attempt(() => workspace.readStart(path)) : undefined;
      if (!languageOf(path, new TextDecoder().decode(start))) continue;
      scripts.add(path);
    }
    if (!searchable.has(path)) {
      unread.push(`${path} is over max_file_bytes`);
      continue;
    }
    const lines = await workspace.readLines(path).catch((error) => {
      unread.push(messageOf(error).replace(/\.$/, ""));
      return [];
    });
    const text = lines.join("\n");
    const symbols = outlineOf(path, lines);
    const names = symbols.map(({ name }) => name);
    const words = [...new Set(text.replace(NOT_A_USE, " ").match(/\$?[A-Z][\w$]*|\w{3,}/g))];
    resolver.add(path, text, names);
    users.add(words, weightOf(path));
    definers.add(names, 1);
    files.set({ path, symbols, imports: importsIn(path, text) }, words);
  }
  if (unread.length > 0) warn(`Not mapped: ${someOf(unread)}.`);
  for (const [file, words] of files) {
    await pause(signal);
    file.imports = resolver.resolve(file.path, file.imports, words);
    importers.add(file.imports, weightOf(file.path));
  }

  const worthOf = ({ name, text }: OutlineEntry): number => {
    const uses = Math.max(0, users.of(name) - definers.of(name)) / definers.of(name);
    const isPlain = /^(_|[a-z]+$)/.test(name);
    return Math.sqrt(uses) * (isPlain ? PLAIN_NAME_WEIGHT : 1) *
      (indentOf(text) ? NESTED_WEIGHT : 1);
  };
  const scored: { file: MappedFile; score: number }[] = [];
  for (const file of files.keys()) {
    await pause(signal);
    const valued = file.symbols.map((symbol) => ({ symbol, worth: worthOf(symbol) }));
    file.symbols = valued.sort((a, b) => b.worth - a.worth).map(({ symbol }) => symbol);
    file.imports.sort((a, b) => importers.of(b) - importers.of(a));
    const offered = valued.reduce((sum, { worth }) => sum + worth, 0);
    const score = Math.sqrt(offered) + Math.sqrt(importers.of(file.path));
    scored.push({ file, score: score * Math.min(1, weightOf(file.path)) ** 2 });
  }
  return scored.sort((a, b) => b.score - a.score).map(({ file }) => file);
}

/** The name that each manifest gives its package, spelled as an import has it. */
async function packagesIn(
  workspace: Workspace,
  signal?: AbortSignal,
): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  for (const file of workspace.lastListed().filter(({ path }) => MANIFEST.test(path))) {
    await pause(signal);
    const name = attempt(() => workspace.readListed(file))?.match(PACKAGE_NAME)?.[1] ?? "";
    names.set(file.path, file.path.endsWith(".toml") ? name.replaceAll("-", "_") : name);
  }
  return names;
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
  signal?: AbortSignal,
): Promise<{ files: MappedFile[]; text: string }> {
  if (!workspace.isFolder(path)) {
    const file = workspace.file(path).path;
    const symbols = outlineOf(file, await workspace.readLines(file));
    const rest = "definitions. Read the file from its last line here.";
    const rows = within(budget, formatOutline(file, symbols), rest);
    const text = symbols.length > 0 ? rows.join("\n") : `No definitions were found in ${file}.`;
    return { files: [{ path: file, symbols, imports: [] }], text };
  }
  const { folder } = filesUnder(workspace, path);
  const all = (await mapFiles(workspace, signal)).filter((file) => file.path.startsWith(folder))
    .map((file) => ({ ...file, symbols: mainSymbolsOf(file) }));
  const blocks = within(budget, all.map(formatFile), "files of code. Give a folder or a file.");
  const files = all.slice(0, blocks.filter((block) => block.endsWith("\n")).length);
  const text = blocks.join("\n").trimEnd() || "There is no code in a language that ibid knows.";
  return { files, text };
}

function mainSymbolsOf({ symbols }: MappedFile): OutlineEntry[] {
  // Overloads would fill the list with one name.
  const distinct = [...Map.groupBy(symbols, ({ name }) => name).values()].map(([first]) => first);
  return distinct.slice(0, SYMBOLS_PER_FILE).sort((a, b) => a.line - b.line);
}

function within(budget: number | undefined, items: string[], rest: string): string[] {
  const room = { bytes: budget ?? DEFAULT_BUDGET_BYTES, lines: budget ? Infinity : undefined };
  return truncated(items, (left) => `The map leaves out ${left} more ${rest}`, room);
}

function formatFile({ path, symbols, imports }: MappedFile): string {
  const rows = formatOutline(path, symbols);
  if (imports.length > 0) rows.push(`imports ${someOf(imports, IMPORTS_PER_FILE)}`);
  return `${rows.join("\n")}\n`;
}

/** Scattered lines of one file, under its path. */
function formatOutline(path: string, lines: OutlineEntry[]): string[] {
  return [`${path}:`, ...lines.map(({ line, text }) => `${line}| ${text}`)];
}
