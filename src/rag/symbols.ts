/** A file's structure, from how its lines look and are indented. With no parser, broken code works too. */
import { type Language, languageOf, nameIn } from "./languages.ts";

/** Longer lines are generated, and bounding them bounds the time of every pattern. */
export const MAX_CODE_LINE = 300;

/** Limits the search for a comment's start, which would take quadratic time in a long run of `#define` lines. */
const MAX_COMMENT_LINES = 80;

const COMMENT_OR_ANNOTATION = /^\s*(?:\/\/|\/?\*|#|@|--|\[|template\b)/;

const ANNOTATIONS = /^(?:@\w+\(.*?\) |\[.*?\] )+/;

/** Lines that belong to a body although they are not indented: the end of a signature, a label. */
const OUTDENTED_INSIDE =
  /^(?:\{|[)>}\]].*[{:(](?: +(?:#|\/\/).*)?$|where\b|#|\w+:$|(?:rescue|ensure)\b)/;

export interface Definition {
  name: string;
  /** Counted from 1, like every line number in ibid. */
  line: number;
}

/** A run of a file's lines, with both ends included. */
export interface Lines {
  source: Source;
  first: number;
  last: number;
}

export function definitionsIn(path: string, lines: string[]): Definition[] {
  const language = languageOf(path, lines[0]);
  const definitions: Definition[] = [];
  for (let at = 0; language && at < lines.length; at++) {
    const name = nameDefinedBy(lines[at], language);
    if (name) definitions.push({ name, line: at + 1 });
  }
  return definitions;
}

function nameDefinedBy(line: string, language: Language): string | undefined {
  if (line.length > MAX_CODE_LINE) return undefined;
  let code = line.trim();
  if (code.length < 4 || code[0] === "/" || code[0] === "*") return undefined;
  const isTopLevel = line[0] === code[0];
  if (code[0] === "@" || code[0] === "[") code = code.replace(ANNOTATIONS, "");
  return nameIn(code, language.definitions) ??
    (isTopLevel ? nameIn(code, language.topLevel) : undefined);
}

/** Whether a line, without its indent, belongs to a body however little it is indented. */
export function isInsideBody(code: string): boolean {
  return code.length <= MAX_CODE_LINE && OUTDENTED_INSIDE.test(code);
}

/** The last line of the definition that starts at `line`, going by indentation. It looks no further than `limit`. */
export function endOf(lines: string[], line: number, limit = Infinity): number {
  const depth = indentOf(lines[line - 1]);
  let end = line;
  for (let at = line; at < Math.min(lines.length, limit); at++) {
    const code = lines[at].trim();
    if (!code || (indentOf(lines[at]) <= depth && isInsideBody(code))) continue;
    if (indentOf(lines[at]) <= depth) return /^([}\])]|end\b)/.test(code) ? at + 1 : end;
    end = at + 1;
  }
  return end;
}

/** `lines` with those that are only a comment, and the insides of Python's long strings, made blank. */
export function codeOnly(path: string, lines: string[]): string[] {
  const blanked = (text: string): string => text.replace(/.+/g, "");
  const code = languageOf(path, lines[0])?.name === "python"
    ? lines.join("\n").replace(/("""|''')[^]*?\1/g, blanked).split("\n")
    : lines;
  return code.map((line) => COMMENT_LINE.test(line) ? "" : line);
}

export function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}

/** Returns the first line of the comments and annotations directly above `line`. */
export function commentStart(lines: string[], line: number): number {
  const earliest = Math.max(1, line - MAX_COMMENT_LINES);
  while (line > earliest && COMMENT_OR_ANNOTATION.test(lines[line - 2])) line--;
  return line;
}

const COMMENT_LINE = /^\s*(?:\/[/*]|\*(?:[\s/]|$)|#(?:[\s:!]|$)|--\s)/;
const OPENS_BLOCK_COMMENT = /^\s*\/\*[*!]?(?:\s|$)/;
const ANNOTATION = /^\s*(?:@|#\[|template\b)/;
const HEADING = /^#{1,6} \S/;
const LONG_QUOTES = /"""|'''/g;

/** Lines count from 1. Only what is asked for is matched against patterns, since those are slow. */
export class Source {
  readonly isCode: boolean;
  readonly #language?: Language;
  /** Python's docstring is inside a definition, and not above it. */
  readonly #hasDocstrings: boolean;
  readonly #isComment: Uint8Array;
  /** For each line, the nearest line above it with less indentation, or 0. */
  readonly #parents: Int32Array;
  readonly #names = new Map<number, string | undefined>();

  constructor(readonly path: string, readonly lines: string[]) {
    this.#language = languageOf(path, lines[0]);
    this.isCode = this.#language !== undefined;
    this.#hasDocstrings = this.#language?.name === "python";
    this.#isComment = new Uint8Array(lines.length + 1);
    this.#parents = new Int32Array(lines.length + 1);
    if (this.isCode) this.#readIndentation();
    else this.#readHeadings();
  }

  text(line: number): string {
    return this.lines[line - 1] ?? "";
  }

  isComment(line: number): boolean {
    return this.#isComment[line] === 1;
  }

  /** The name that a line defines. In prose, that is a heading's text. */
  nameAt(line: number): string | undefined {
    if (!this.#names.has(line)) {
      const text = this.text(line);
      const heading = HEADING.test(text) ? text : undefined;
      const name = this.#language ? nameDefinedBy(text, this.#language) : heading;
      this.#names.set(line, this.isComment(line) ? undefined : name);
    }
    return this.#names.get(line);
  }

  /** The first line of the innermost definition around a line, or 0 if there is none. */
  headerOf(line: number): number {
    let parent = this.#parents[line];
    while (parent > 0 && !this.nameAt(parent)) parent = this.#parents[parent];
    return parent;
  }

  /** As `headerOf`, but a definition's first line and the comment above it count as inside that definition. */
  definitionOf(line: number): number {
    const described = this.#hasDocstrings && this.isComment(line) ? line : this.codeFrom(line);
    return this.nameAt(described) ? described : this.headerOf(line);
  }

  /** The lines of all the blocks around a line, the innermost first. */
  blocksAround(line: number): number[] {
    const blocks: number[] = [];
    for (let parent = this.#parents[line]; parent > 0; parent = this.#parents[parent]) {
      blocks.push(parent);
    }
    return blocks;
  }

  /** The first line of code from `line` on. For a comment, that is the code that it describes. */
  codeFrom(line: number): number {
    const limit = line + MAX_COMMENT_LINES;
    while (line < limit && (this.isComment(line) || ANNOTATION.test(this.text(line)))) line++;
    return line;
  }

  #readIndentation(): void {
    const hasDocstrings = this.#hasDocstrings;
    const open: { line: number; indent: number }[] = [];
    let openQuotes: string | undefined;
    let isInBlockComment = false;
    this.lines.forEach((text, at) => {
      const line = at + 1;
      const indent = indentOf(text);
      const isInside = openQuotes !== undefined || isInBlockComment;
      if (isInBlockComment || OPENS_BLOCK_COMMENT.test(text)) {
        isInBlockComment = !text.includes("*/");
      }
      for (const quotes of hasDocstrings && text.match(LONG_QUOTES) || []) {
        if (!openQuotes) openQuotes = quotes;
        else if (quotes === openQuotes) openQuotes = undefined;
      }
      const opensDocstring = hasDocstrings && /^\s*r?("""|''')/.test(text);
      this.#isComment[line] = Number(isInside || opensDocstring || COMMENT_LINE.test(text));
      const opensBlock = indent < text.length && !isInside && !isInsideBody(text.slice(indent));
      while (opensBlock && (open.at(-1)?.indent ?? -1) >= indent) open.pop();
      this.#parents[line] = open.at(-1)?.line ?? 0;
      if (opensBlock && !this.isComment(line)) open.push({ line, indent });
    });
  }

  #readHeadings(): void {
    let heading = 0;
    this.lines.forEach((text, at) => {
      if (HEADING.test(text)) heading = at + 1;
      else this.#parents[at + 1] = heading;
    });
  }
}
