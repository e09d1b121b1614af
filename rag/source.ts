/** A file's structure as far as indentation shows it: what encloses a line, and what is a comment. */
import { languageOf } from "./languages.ts";
import { definitionAt, indentOf, isInsideBody, MAX_LEAD_LINES } from "./symbols.ts";

const COMMENT = /^\s*(?:\/[/*]|\*(?:[\s/]|$)|#(?:[\s:!]|$)|--\s)/;
const ANNOTATION = /^\s*(?:@|#\[|template\b)/;
const HEADING = /^#{1,6} \S/;
const LONG_QUOTES = /"""|'''/g;

/** Lines count from 1. Only what is asked for is matched against patterns, since those are slow. */
export class Source {
  readonly isCode: boolean;
  /** Python describes a definition inside it, and not above it. */
  readonly #hasDocstrings: boolean;
  readonly #isComment: Uint8Array;
  /** For each line, the nearest line above it with less indentation, or 0. */
  readonly #parents: Int32Array;
  readonly #names = new Map<number, string | undefined>();

  constructor(readonly path: string, readonly lines: string[]) {
    this.isCode = languageOf(path) !== undefined;
    this.#hasDocstrings = /\.py[ix]?$/i.test(path);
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
      const heading = !this.isCode && HEADING.test(text) ? text : undefined;
      this.#names.set(
        line,
        this.isComment(line) ? undefined : definitionAt(this.path, text) ?? heading,
      );
    }
    return this.#names.get(line);
  }

  /** The first line of the innermost definition around a line, or 0 if there is none. */
  headerOf(line: number): number {
    let parent = this.#parents[line];
    while (parent > 0 && !this.nameAt(parent)) parent = this.#parents[parent];
    return parent;
  }

  /** As `headerOf`, but a definition's own line, and the comment that leads up to it, belong to it. */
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
    const limit = line + MAX_LEAD_LINES;
    while (line < limit && (this.isComment(line) || ANNOTATION.test(this.text(line)))) line++;
    return line;
  }

  #readIndentation(): void {
    const hasDocstrings = this.#hasDocstrings;
    const open: { line: number; indent: number }[] = [];
    let openQuotes: string | undefined;
    this.lines.forEach((text, at) => {
      const line = at + 1;
      const indent = indentOf(text);
      const isInside = openQuotes !== undefined;
      for (const quotes of hasDocstrings && text.match(LONG_QUOTES) || []) {
        if (!openQuotes) openQuotes = quotes;
        else if (quotes === openQuotes) openQuotes = undefined;
      }
      const opensDocstring = hasDocstrings && /^\s*r?("""|''')/.test(text);
      this.#isComment[line] = Number(isInside || opensDocstring || COMMENT.test(text));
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
