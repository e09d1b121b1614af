/** Renames a name and its uses. That takes no model, which would only miss some of them. */
import type { CodeIndex } from "../rag/code_index.ts";
import { kindWeigher } from "../rag/kinds.ts";
import { languageOf } from "../rag/languages.ts";
import { definitionsIn, endOf, Source } from "../rag/symbols.ts";
import { partsOf, wholeTerm } from "../rag/terms.ts";
import { Failure } from "../system/errors.ts";
import { someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { filesNamedIn } from "./task.ts";

const RENAME = /\brename (.+?) (?:to|as) [`"']?([A-Za-z_$][\w$]*)(?![\w$]|\.\w)/i;
/** In "the parameter x of parse", the name comes before the words that say where it is. */
const WHERE = / (?:in|of|on|from|inside|within) .*/;

export interface Rename {
  from: string;
  to: string;
  /** The new lines of each file. */
  files: Map<Source, string[]>;
}

/** Undefined if the task is no rename, or does not tell which of several namesakes it means. */
export async function planRename(
  task: string,
  index: CodeIndex,
  signal?: AbortSignal,
): Promise<Rename | undefined> {
  const [, described = "", to] = task.match(RENAME) ?? [];
  const from = described.replace(WHERE, "").match(/[A-Za-z_$][\w$]*/g)
    ?.findLast((word) =>
      !/^(?:function|method|variable|constant|class|helper|field|parameter|type)$/.test(word)
    );
  if (!from) return undefined;
  await index.refresh(signal);
  const sources: Source[] = [];
  for (const path of index.filesWith(wholeTerm(from))) {
    const source = new Source(path, await index.workspace.readLines(path, signal));
    if (source.lines.some((text) => wordPattern(from).test(text))) sources.push(source);
  }
  const named = filesNamedIn(task, sources.map(({ path }) => path));
  const candidates = sources.filter(({ path, isCode }) =>
    named.length > 0 ? named.includes(path) : isCode
  );
  const scopes = candidates.flatMap((source) => localScopeIn(source, from, task) ?? []);
  const definers = candidates.filter((source) => defines(source, from));
  const weightOf = kindWeigher("");
  const homes = [
    scopes.map(({ source }) => source),
    definers.filter(({ path }) => weightOf(path) >= 1),
    definers,
    candidates,
  ]
    .find((some) => some.length > 0);
  if (homes?.length !== 1) return undefined;

  // A plain word such as `get` may mean anything in another file, and so may a name that it defines too.
  const [home] = homes;
  const isDistinct = partsOf(from).length > 1;
  const isUser = (source: Source): boolean =>
    isDistinct && scopes.length === 0 && languageOf(source.path) === languageOf(home.path) &&
    !defines(source, from);
  const { first, last } = scopes[0] ?? { first: 1, last: Infinity };
  const files = new Map<Source, string[]>();
  const left: string[] = [];
  for (const source of sources) {
    const isInScope = (at: number): boolean =>
      (source === home || isUser(source)) && first <= at + 1 && at < last;
    const taken = source.lines.findIndex((text, at) =>
      isInScope(at) && !source.isComment(at + 1) && renamed(text, to, "", false) !== text
    );
    if (taken >= 0) {
      throw new Failure(
        `${from} was not renamed, because ${source.path}:${taken + 1} already has the name ${to}.`,
      );
    }
    const lines = source.lines.map((text, at) => {
      return isInScope(at) && (isDistinct || !source.isComment(at + 1))
        ? renamed(text, from, to, isDistinct)
        : text;
    });
    if (lines.some((text, at) => text !== source.lines[at])) files.set(source, lines);
    const rest = lines.findIndex((text) => wordPattern(from).test(text));
    if (rest >= 0 && scopes.length === 0) left.push(`${source.path}:${rest + 1}`);
  }
  if (left.length > 0) {
    warn(
      `${from} is not renamed in ${
        someOf(left, 10)
      }, where it is prose or may mean something else.`,
    );
  }
  return files.size > 0 ? { from, to, files } : undefined;
}

/** The function that the task names, if the name is one of its parameters or variables. */
function localScopeIn(
  source: Source,
  name: string,
  task: string,
): { source: Source; first: number; last: number } | undefined {
  const outer = definitionsIn(source.path, source.lines).find((one) => {
    return one.name !== name &&
      new RegExp(
        String.raw`\b(?:[Ii]n|of|inside|within) (?:the )?(?:function |method )?\W?(?:\w+\.)?${
          RegExp.escape(one.name)
        }(?![\w/]|\.\w)`,
      ).test(task) &&
      /\(/.test(source.text(one.line)) && !/\bclass /.test(source.text(one.line));
  });
  if (!outer) return undefined;
  const [first, last] = [outer.line, endOf(source.lines, outer.line)];
  return source.lines.slice(first - 1, last).some((text) => wordPattern(name).test(text))
    ? { source, first, last }
    : undefined;
}

function defines(source: Source, name: string): boolean {
  const assignment = new RegExp(
    String.raw`^\s*(?:\w+ )*${RegExp.escape(name)}(?:: [^=]+)? *:?=(?![=>]| *require\()`,
  );
  return source.lines.some((text, at) =>
    text.includes(name) && (source.nameAt(at + 1) === name || assignment.test(text))
  );
}

/** A plain word inside a string is left, unless the string interpolates it. */
function renamed(text: string, from: string, to: string, inStrings: boolean): string {
  return text.split(/("(?:\\.|[^"\\{])*"|'(?:\\.|[^'\\{])*')/).map((piece, at) => {
    return at % 2 === 1 && !inStrings ? piece : piece.replace(wordPattern(from), () => to);
  }).join("");
}

function wordPattern(name: string): RegExp {
  return new RegExp(String.raw`(?<!\w)${RegExp.escape(name)}(?!\w)`, "g");
}
