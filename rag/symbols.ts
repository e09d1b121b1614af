/** Finds definitions by how their lines look. There is no parser, so broken code works too. */
import { type Language, languageOf, nameIn } from "./languages.ts";

/** Longer lines are generated, and bounding them bounds the time of every pattern. */
export const MAX_CODE_LINE = 300;

/** A run of `#define` lines all lead up to each other, which would take quadratic time. */
export const MAX_LEAD_LINES = 80;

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

export function definitionsIn(path: string, lines: string[]): Definition[] {
  const language = languageOf(path);
  const definitions: Definition[] = [];
  for (let at = 0; language && at < lines.length; at++) {
    const name = nameDefinedBy(lines[at], language);
    if (name) definitions.push({ name, line: at + 1 });
  }
  return definitions;
}

/** The name that one line of a file defines, if it defines any. */
export function definitionAt(path: string, line: string): string | undefined {
  const language = languageOf(path);
  return language && nameDefinedBy(line, language);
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
  const code = /\.pyi?$/.test(path)
    ? lines.join("\n").replace(/("""|''')[^]*?\1/g, blanked).split("\n")
    : lines;
  const isComment = (line: string): boolean =>
    /^\s*(?:\/[/*]|\*(?:[\s/]|$)|#[\s:!]|--\s)/.test(line);
  return code.map((line) => isComment(line) ? "" : line);
}

export function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}

/** The first line of the comment and annotations that lead up to `line`. */
export function leadOf(lines: string[], line: number): number {
  const earliest = Math.max(1, line - MAX_LEAD_LINES);
  while (line > earliest && COMMENT_OR_ANNOTATION.test(lines[line - 2])) line--;
  return line;
}
