/** Renames a name and its uses. That takes no model, which would only miss some of them. */
import { dirname } from "@std/path/posix/dirname";
import type { CodeIndex } from "../../rag.ts";
import { kindWeigher, sourceFirst } from "../rag/kinds.ts";
import { languageOf } from "../rag/languages.ts";
import { definitionsIn, endOf, indentOf, Source } from "../rag/symbols.ts";
import { partsOf, titleOf, wholeTerm } from "../rag/terms.ts";
import { Failure } from "../system/errors.ts";
import { someOf } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { withoutComment } from "./merge.ts";
import { filesNamedIn } from "./task.ts";

/** The groups are the words for the old name, the new name, and the rest of the task. */
const RENAME =
  /^(?:please |can you |(?:in|inside|within) [^,]+, )*rename ([^,]+?) (?:to|as) [`"']?([A-Za-z_$][\w$]*)[`"']?(?:\(\))?(?=$|[,.;?]| (?:in|inside|everywhere|throughout|across|with|and|along|including|wherever)\b)(.*)/is;
/** The rest of a rename may speak of its uses. With one of these, it asks for another change too. */
const FURTHER_CHANGE =
  /(?<![\w./-])\d|"| (?:to|make|set|add|remove|delete|return|change|raise|lower|rename|move) /i;
/** In "the parameter x of parse", the name comes before the words that say where it is. */
const WHERE = / (?:in|of|on|from|inside|within) .*/;
/** "in parse", "of the method Parser.parse". The group is the function's name. */
const IN_FUNCTION =
  /\b(?:in|of|inside|within) (?:the )?(?:function |method )?\W?(?:\w+\.)?(\w+)(?![\w/]|\.\w)/gi;
const KIND = /^(?:function|method|variable|constant|class|helper|field|parameter|type)$/;

export interface Rename {
  from: string;
  to: string;
  /** The new lines of each file. */
  files: Map<Source, string[]>;
}

/** Where a name is defined, and the lines of that file in which it has this meaning. */
interface Scope {
  source: Source;
  first: number;
  last: number;
  kind: "local" | "member" | "global";
}

/** Undefined if the task is more than a rename, or does not tell which of several namesakes it means. */
export async function planRename(
  task: string,
  index: CodeIndex,
  signal?: AbortSignal,
): Promise<Rename | undefined> {
  const [, described = "", to, rest] = task.trim().match(RENAME) ?? [];
  const words = described.replace(WHERE, "");
  const from = words.match(/[A-Za-z_$][\w$]*/g)?.findLast((word) => !KIND.test(word));
  if (!from || FURTHER_CHANGE.test(rest) || /\b(?:file|module|package|folder|and)\b/.test(words)) {
    return undefined;
  }
  await index.refresh(signal);
  const sources: Source[] = [];
  for (const path of index.filesWith(wholeTerm(from))) {
    const source = new Source(path, await index.workspace.readLines(path, signal));
    if (source.lines.some((text) => wordPattern(from).test(text))) sources.push(source);
  }
  const scope = scopeOf(from, task, sources);
  if (!scope) return undefined;

  const files = new Map<Source, string[]>();
  const left: string[] = [];
  for (const source of sourceFirst(sources)) {
    const isReached = source === scope.source || mayUse(source, from, scope);
    const lines = source.lines.map((text, at) => {
      if (!isReached || at + 1 < scope.first || at + 1 > scope.last) return text;
      // The new name is taken if deleting it from this line would change the line.
      if (!source.isComment(at + 1) && renamed(source, at + 1, to, "", scope, false) !== text) {
        throw new Failure(
          `${from} was not renamed, because ${source.path}:${at + 1} already has the name ${to}.`,
        );
      }
      return renamed(source, at + 1, from, to, scope, partsOf(from).length > 1);
    });
    if (lines.some((text, at) => text !== source.lines[at])) files.set(source, lines);
    // Outside its function, a parameter can only be meant as a keyword argument.
    const use = wordPattern(from, scope.kind === "local" ? "=" : "");
    const kept = lines.findIndex((text) => text.search(use) >= 0);
    if (kept >= 0) left.push(`${source.path}:${kept + 1}`);
  }
  if (left.length > 0) {
    const places = someOf(left, 10);
    warn(`${from} is not renamed in ${places}, where it may mean something else. Check those.`);
  }
  return files.size > 0 ? { from, to, files } : undefined;
}

/** The one function that the task names, or else the one file that defines the name. */
function scopeOf(name: string, task: string, sources: Source[]): Scope | undefined {
  const named = filesNamedIn(task, sources.map(({ path }) => path));
  const candidates = sources.filter(({ path, isCode }) =>
    named.length > 0 ? named.includes(path) : isCode
  );
  const functions = [...task.matchAll(IN_FUNCTION)].map(([, outer]) => outer)
    .filter((outer) => outer !== name);
  const locals = candidates.flatMap((source) => {
    return definitionsIn(source.path, source.lines).flatMap(
      ({ name: outer, line: first }): Scope[] => {
        if (!functions.includes(outer) || /\bclass /.test(source.text(first))) return [];
        const last = endOf(source.lines, first);
        const hasName = wordPattern(name).test(source.lines.slice(first - 1, last).join("\n"));
        return hasName && source.text(first).includes("(")
          ? [{ source, first, last, kind: "local" }]
          : [];
      },
    );
  });
  const defined = candidates.flatMap((source): Scope[] => {
    const text = source.text(definitionOf(source, name));
    const isMember = indentOf(text) > 0 || /^func \(|^[\w$.]+\.[\w$]+ =/.test(text);
    return text ? [{ source, first: 1, last: Infinity, kind: isMember ? "member" : "global" }] : [];
  });
  const weightOf = kindWeigher("");
  const inProduct = defined.filter(({ source }) => weightOf(source.path) >= 1);
  const scopes = [locals, inProduct, defined].find((some) => some.length > 0);
  return scopes?.length === 1 ? scopes[0] : undefined;
}

/** The line that defines or first assigns a name, or 0. */
function definitionOf(source: Source, name: string): number {
  const assignment = new RegExp(
    String.raw`^\s*(?:[\w<>[\](),]+ +)*(?:self\.|this\.|@)?${
      RegExp.escape(name)
    }(?:: [^=]+| +[\w.*[\]]+)? *(?::?=(?![=>]| *require\()|[;,]?$)`,
  );
  return 1 + source.lines.findIndex((text, at) => {
    if (!text.includes(name) || source.isComment(at + 1)) return false;
    return source.nameAt(at + 1) === name ||
      (assignment.test(text) &&
        !/^\s*(?:return|import|from|use|export) [^=]*$|^\s*\w+,?$|^\s*\w+=/.test(text));
  });
}

/** A plain word such as `get` is followed only into files of the same package, or that name its module. */
function mayUse(source: Source, name: string, { source: home, kind }: Scope): boolean {
  if (kind === "local" || languageOf(source.path) !== languageOf(home.path)) return false;
  if (definitionOf(source, name) > 0) return false;
  if (partsOf(name).length > 1) return true;
  const isSamePackage = languageOf(home.path)?.name === "go" &&
    dirname(source.path) === dirname(home.path);
  return kind === "global" &&
    (isSamePackage ||
      source.lines.some((text) =>
        /\b(?:import|use|require)\b/.test(text) && wordPattern(name).test(text)
      ));
}

/** One line with the name replaced wherever it has the meaning of `scope`. `inProse` covers comments and messages. */
function renamed(
  source: Source,
  line: number,
  from: string,
  to: string,
  { source: home, kind }: Scope,
  inProse: boolean,
): string {
  const text = source.text(line);
  const code = source.isComment(line) ? "" : withoutComment(text, source.path);
  const owners = kind === "global"
    ? [titleOf(home.path), ...home.path.split("/"), "exports", "self", "super", "crate"]
    : ["self", "this", "cls"];
  return text.replace(wordPattern(from), (word, at: number) => {
    const [before, after] = [text.slice(0, at), text.slice(at + word.length)];
    // A string that is only the name is a key, which something outside may rely on.
    const isKey = /["']$/.test(before) && /^["']/.test(after) &&
      !/__all__|^\s*["']\w+["'],$/.test(text);
    const isInString = /["']/.test(before.replace(/(["']).*?\1|'\w+[ >,]/g, "")) &&
      !/\{$/.test(before);
    if (at >= code.length || isInString) {
      return (inProse || /__all__/.test(text)) && !isKey ? to : word;
    }
    const owner = before.match(/([\w$]*)[)\]]?(?<!\.)\.$/)?.[1];
    const isOwnMember = kind === "member" && (inProse || owner?.length === 1);
    if (owner !== undefined) {
      return kind !== "local" && (isOwnMember || owners.includes(owner)) ? to : word;
    }
    const isKeyword = /(?:^|[(,])\s*$/.test(before) && /^=(?!=)/.test(after) &&
      indentOf(text) + before.trim().length > 0 && source.definitionOf(line) !== line;
    return isKeyword ? word : to;
  });
}

function wordPattern(name: string, followedBy = ""): RegExp {
  return new RegExp(String.raw`(?<!\w)${RegExp.escape(name)}(?!\w)(?=${followedBy})`, "g");
}
