/** Cited lines, with what a careful reader of them would also take in: headers and constants. */
import type { CodeIndex } from "../rag/code_index.ts";
import { assignmentOf, constantsIn, sourcesWith } from "../rag/constants.ts";
import { Matcher } from "../rag/matcher.ts";
import { parseQuery } from "../rag/query.ts";
import { leadOf, type Source } from "../rag/symbols.ts";
import { clipLine, type NumberedLine } from "../system/excerpts.ts";
import { Lines, unnumbered } from "./lines.ts";
import type { Term } from "./terms.ts";

/** A name this close to the cited lines counts as their context. A number or a string is not. */
const NEARBY_LINES = 3;
const MAX_CONSTANTS = 8;
const MAX_QUOTES = 2;

export class Cited {
  readonly own: Lines;
  #enclosing?: Lines;
  #nearby?: Lines;
  #constants?: Lines;

  constructor(
    readonly source: Source,
    readonly first: number,
    readonly last: number,
    readonly index: CodeIndex,
  ) {
    this.own = this.#linesBetween(first, last);
  }

  /** Whether the lines have the term, or the value of a constant that they use is the term. */
  holds(term: Term): boolean {
    if (this.own.find(term) !== undefined) return true;
    const mayBeValue = term.kind === "number" || term.kind === "text";
    return mayBeValue && !term.isOptional && this.#valuesOfConstants().find(term) !== undefined;
  }

  bearsOut(term: Term): boolean {
    return this.holds(term) || this.isEnclosedBy(term);
  }

  /** Whether the term is in the header of a block around the lines. */
  isEnclosedBy(term: Term): boolean {
    const { source, first } = this;
    if (!this.#enclosing) {
      const headers = [source.definitionOf(first), ...source.blocksAround(first)];
      this.#enclosing = new Lines(this.#numbered(headers));
    }
    return this.#enclosing.find(term) !== undefined;
  }

  /** Whether the term is in the file's path, or is a name just outside the lines. */
  isNear(term: Term): boolean {
    const first = Math.min(leadOf(this.source.lines, this.first), this.first - NEARBY_LINES);
    this.#nearby ??= this.#linesBetween(first, this.last + NEARBY_LINES);
    const isName = term.kind === "name" || term.kind === "code";
    const inPath = unnumbered([this.source.path]).find(term);
    return inPath !== undefined || (isName && this.#nearby.find(term) !== undefined);
  }

  /** The one or two lines that show the most of a claim. A value says more than a name does. */
  quotesFor(terms: Term[]): NumberedLine[] {
    const worth = new Map<number, number>();
    for (const term of terms) {
      const line = this.own.find(term);
      const weight = (term.kind === "name" ? 1 : 3) / (term.isOptional ? 4 : 1);
      if (line) worth.set(line, (worth.get(line) ?? 0) + weight);
    }
    const best = [...worth].sort(([, a], [, b]) => b - a).slice(0, MAX_QUOTES).map(([line]) =>
      line
    );
    return this.#numbered(best.length > 0 ? best.sort((a, b) => a - b) : [this.first])
      .map(({ line, text }) => ({ line, text: clipLine(text) }));
  }

  /** How many of the plain words of `text` the lines have. */
  sharedWords(text: string): number {
    const matcher = new Matcher(parseQuery(text));
    const shared = this.own.lines.reduce((all, { text }) => all | matcher.match(text).exact, 0);
    return shared.toString(2).replaceAll("0", "").length;
  }

  #valuesOfConstants(): Lines {
    if (this.#constants) return this.#constants;
    const { source, index } = this;
    const names = this.own.lines.flatMap(({ text }) => [
      ...constantsIn(text),
      ...text.match(/\b[A-Z]{3,}\b/g) ?? [],
    ]);
    // Some languages spell a constant like any other name. Those are looked for in this file alone.
    const locals = this.own.lines.flatMap(({ text }) =>
      text.match(/\b[a-z]+(?:[A-Z][a-z]+){2,}\b/g) ?? []
    );
    const values = [...new Set([...names, ...locals])].slice(0, MAX_CONSTANTS).flatMap((name) => {
      const found = assignmentOf(
        name,
        source,
        () => names.includes(name) ? sourcesWith(index, name) : [],
      );
      return found?.source.lines.slice(found.first - 1, found.last) ?? [];
    });
    return this.#constants = unnumbered(values);
  }

  #linesBetween(first: number, last: number): Lines {
    first = Math.max(1, first);
    const texts = this.source.lines.slice(first - 1, last);
    return new Lines(texts.map((text, at) => ({ line: first + at, text })));
  }

  #numbered(lines: number[]): NumberedLine[] {
    return lines.filter(Boolean).map((line) => ({ line, text: this.source.text(line) }));
  }
}
