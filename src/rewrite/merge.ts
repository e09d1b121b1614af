/**
 * Works out which lines a reply changes. A small model may wrap its code in prose, number it,
 * indent it anew, leave parts out or add comments, and none of that is the change.
 */
import { languageOf } from "../rag/languages.ts";
import { commentStart, definitionsIn, endOf, indentOf, Source } from "../rag/symbols.ts";
import { codeFencesIn, splitLines } from "../system/text.ts";
import { type Place, unitEnd } from "./places.ts";
import { hasValue, type Task } from "./task.ts";

/** Two lines with this share of their words and signs in common are one line, before and after. */
const MIN_LIKENESS = 0.5;
const CLOSER = /^\s*(?:[{}\])]+[,;]?|end)$/;
const LINE_NUMBER = /^ *\d+(?:[|:.] ?|\t| |$)/;
/** Prose starts with a capital, a bullet or a number, and does not end as a statement does. */
const SENTENCE =
  /^(?:[A-Z][a-z']*[,!]? (?![=:])\S+ .*[^;{(,]|[-*] .*\.|\d\. .*|\*\*.*|[A-Z][a-z ]+[.:!])$/;
const ELLIPSIS =
  /^[\s#/*]*(?:\.\.\.(?![\w([{])|…)|^\s*(?:#|\/\/|\/\*).*\b(?:rest of|unchanged|existing code)/i;

/** A line that stays has equal texts, a new line has no `before`, and a deleted one no `after`. */
export interface Row {
  /** Its number in the file, unless it is new. */
  line?: number;
  before?: string;
  after?: string;
}

/** The lines of a place as a model is shown them, without their common indent. */
export function textOf({ source, lines }: Place): string {
  const texts = lines.map((line) => source.text(line));
  const indent = leastIndentOf(texts);
  return texts.map((text) => text.slice(indent)).join("\n");
}

/** Extracts the code from a reply. It skips a block that only quotes the lines that the model was `shown`. */
export function codeIn(reply: string, shown: string): string[] {
  const blocks = codeFencesIn(reply).map(({ code }) => code);
  const isQuote = (code: string): boolean => blocks.length > 1 && isPartOf(code, shown);
  let lines = splitLines(blocks.find((code) => !isQuote(code)) ?? blocks[0] ?? reply);
  if (blocks.length === 0) {
    const isCode = (text: string): boolean =>
      text.trim() !== "" && (!SENTENCE.test(text.trim()) || shown.includes(text.trim()));
    lines = lines.slice(Math.max(0, lines.findIndex(isCode)), lines.findLastIndex(isCode) + 1)
      .map((text) => text.replace(/^`([^`]+)`$/, "$1"));
  }
  if (lines.every((text) => !text.trim() || LINE_NUMBER.test(text)) && !/^\d/.test(shown)) {
    return lines.map((text) => text.replace(LINE_NUMBER, ""));
  }
  const isDiff = lines.some((text) => text.startsWith("+")) && !/^[-+]/m.test(shown);
  if (!isDiff) return lines;
  return lines.filter((text) => !/^(?:-|\+\+\+ |@@ |diff )/.test(text)).map((text) =>
    text.replace(/^[ +]/, "")
  );
}

export function isPartOf(code: string, shown: string): boolean {
  return tokensOf(shown).join(" ").includes(tokensOf(code).join(" "));
}

/** The rows of a place after a rewrite, or undefined if `code` has nothing in common with it. */
export function merge(place: Place, written: string[], task: Task): Row[] | undefined {
  const { source, lines } = place;
  if (task.newFunction) return withNewFunction(place, written, task.newFunction);
  const before = lines.map((line) => source.text(line));
  // Drop the imports and class headers that the model added from elsewhere in the file.
  const code = written.filter((text) =>
    !isHeadOf(place, text) || before.some((one) => one.trim() === text.trim())
  );
  // A constant or an entry that is to be added may come back alone, without the one that it follows.
  const key = tokensOf(before.at(-1)!).slice(0, 2).join(" ");
  const isAlone = task.onlyAdds && lines.filter((line) => !source.isComment(line)).length === 1 &&
    code.every((text) => /[=:]/.test(text) && !tokensOf(text).join(" ").startsWith(key));
  const pairs = isAlone ? [] : align(before, code);
  const isRemoved = task.removes && code.length === 0 &&
    lines.some((line) => task.names.includes(source.nameAt(line)!));
  if (isRemoved) return lines.map((line) => ({ line, before: source.text(line) }));
  if (code.length === 0 || (pairs.length === 0 && !isAlone)) return undefined;
  const [anchor, anchorInCode] = pairs[0] ?? [0, 0];
  const after = reindented(code, anchorInCode, before[anchor], before);
  const rows = rowsOf(place, after, pairs, task);
  // Restore a trailing comma. The model leaves it out because it cannot see that the list goes on.
  const last = rows.findLast(({ after }) => after?.trim());
  const hasComma = (text: string): boolean => withoutComment(text, source.path).endsWith(",");
  if (last && hasComma(before.at(-1)!) && !hasComma(last.after!)) last.after += ",";
  return rows;
}

/** Walks the `pairs` of old and new lines, and decides which unpaired lines between them are deleted or added. */
function rowsOf(place: Place, after: string[], pairs: [number, number][], task: Task): Row[] {
  const { source, lines } = place;
  const before = lines.map((line) => source.text(line));
  const reply = new Source(source.path, after);
  const isWanted = (text: string, at: number): boolean => {
    if (ELLIPSIS.test(text)) return false;
    return task.isAboutComments || !reply.isComment(at + 1);
  };

  const names = lines.flatMap((line) => source.nameAt(line) ?? []);
  const rows: Row[] = [];
  let [done, doneInCode] = [0, 0];
  for (const [at, atInCode] of [...pairs, [before.length, after.length]]) {
    const between = after.slice(doneInCode, atInCode);
    const isEdge = done === 0 || at === before.length;
    let added = between.filter((text, step) => isWanted(text, doneInCode + step));
    // At the edges, it may also close the blocks that it guesses to be open.
    const isFiller = (text: string): boolean => !text.trim() || (isEdge && CLOSER.test(text));
    // Code after a function that calls that function is an example of its use.
    const isExample = at === before.length && done === at &&
      added.some((text) =>
        indentOf(text) <= leastIndentOf(before) && names.some((name) => text.includes(`${name}(`))
      );
    if (added.every(isFiller) || isExample) added = [];
    // Old lines that the model skipped with "...", or left off either end, are kept.
    const isSkipped = added.length === 0 &&
      (between.some((text) => ELLIPSIS.test(text)) || (isEdge && !task.removes));
    for (const line of lines.slice(done, at)) {
      const text = source.text(line);
      const stays = isSkipped || pairs.length === 0 || !text.trim() ||
        (source.isComment(line) && !task.isAboutComments);
      rows.push({ line, before: text, after: stays ? text : undefined });
    }
    rows.push(
      ...added.map((text) => ({
        after: task.isAboutComments ? text : withoutComment(text, source.path),
      })),
    );
    if (at < before.length) {
      rows.push({
        line: lines[at],
        before: before[at],
        after: lineAfter(before[at], after[atInCode], place, task, source.isComment(lines[at])),
      });
    }
    [done, doneInCode] = [at + 1, atInCode + 1];
  }
  return rows;
}

/** A line keeps its own spacing and comment, unless the change is in them. */
function lineAfter(
  before: string,
  after: string,
  { source: { path } }: Place,
  task: Task,
  isComment: boolean,
): string {
  const [code, newCode] = [before, after].map((text) =>
    isComment ? "" : withoutComment(text, path)
  );
  const [comment, newComment] = [before.slice(code.length), after.slice(newCode.length)];
  const hasNewValue = task.values.some((value) =>
    hasValue(newComment, value) && !hasValue(comment, value)
  );
  const takesComment = task.isAboutComments ||
    (comment && hasNewValue && likenessOf(comment, newComment) >= MIN_LIKENESS);
  const isSame = indentOf(code) === indentOf(newCode) &&
    tokensOf(code).join(" ") === tokensOf(newCode).join(" ");
  return (isSame ? code : withExactString(newCode, code, task)) +
    (takesComment ? newComment : comment);
}

/** A model that is told the new string often mixes it with the old one, so the task's own is put in its place. */
function withExactString(code: string, before: string, { exactString }: Task): string {
  const [written, other] = tokensOf(code).filter((token) =>
    /^".+"$/.test(token) && !tokensOf(before).includes(token)
  );
  if (!exactString || other || !written?.includes(exactString)) return code;
  return code.replace(written.slice(1, -1), () => exactString);
}

/** The new function goes after the one that was shown. Whatever else the reply holds is passed over. */
function withNewFunction(
  { source, lines }: Place,
  code: string[],
  name: string,
): Row[] | undefined {
  const defined = definitionsIn(source.path, code).find((one) => one.name === name);
  if (!defined) return undefined;
  const first = commentStart(code, defined.line);
  const body = code.slice(first - 1, endOf(code, defined.line));
  const start = lines.find((line) => source.nameAt(line)) ?? lines[0];
  const line = unitEnd(source, start);
  const added = reindented(
    body,
    defined.line - first,
    source.text(start),
    source.lines.slice(start - 1, line),
  );
  const gap = source.lines.slice(line, line + 2).filter((text, _, two) =>
    !text.trim() && !two[0].trim()
  );
  const kept = { line, before: source.text(line), after: source.text(line) };
  return [kept, ...[...gap.length > 0 ? gap : [""], ...added].map((after) => ({ after }))];
}

/** Pairs the lines of `before` and `after` by their indexes, in order, so that the pairs are most alike. */
function align(before: string[], after: string[]): [number, number][] {
  const likeness = before.map((old) => after.map((text) => likenessOf(old, text)));
  const best = Array.from({ length: before.length + 1 }, () => new Float64Array(after.length + 1));
  const withPair = (a: number, b: number): number =>
    likeness[a][b] >= MIN_LIKENESS ? likeness[a][b] + best[a + 1][b + 1] : -1;
  for (let a = before.length - 1; a >= 0; a--) {
    for (let b = after.length - 1; b >= 0; b--) {
      best[a][b] = Math.max(withPair(a, b), best[a + 1][b], best[a][b + 1]);
    }
  }
  const pairs: [number, number][] = [];
  for (let [a, b] = [0, 0]; a < before.length && b < after.length;) {
    if (best[a][b] === withPair(a, b)) pairs.push([a++, b++]);
    else if (best[a][b] === best[a + 1][b]) a++;
    else b++;
  }
  // Require one pair with a word in it, since brackets and blank lines match in any code.
  return pairs.some(([a]) => /\w/.test(before[a])) ? pairs : [];
}

/** The share of their words and signs that two lines have in common, from 0 to 1. */
function likenessOf(a: string, b: string): number {
  const [tokens, others] = [a, b].map((text) => new Set(tokensOf(text)));
  if (tokens.size + others.size === 0) return MIN_LIKENESS;
  return 2 * tokens.intersection(others).size / (tokens.size + others.size);
}

/** A string is one token, and its kind of quotes does not count. */
export function tokensOf(code: string): string[] {
  return code.match(/"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\w$]+|\S/g)?.map((token) =>
    token.replace(/^'(.*)'$/, '"$1"')
  ) ?? [];
}

/** Indents `code` in the style of `like`, so that its line at `anchor` starts where `anchorText` does. */
function reindented(code: string[], anchor: number, anchorText: string, like: string[]): string[] {
  const sign = like.some((text) => text.startsWith("\t"))
    ? "\t"
    : like.some((text) => text.startsWith(" "))
    ? " "
    : undefined;
  const scale = sign === "\t" ? 1 / stepOf(code) : (stepOf(like, 0) || stepOf(code)) / stepOf(code);
  const widthOf = (text: string): number => Math.round(indentOf(text) * scale);
  // Lines that are wrapped in a new block move right, and the block does not move left.
  const shift = Math.max(
    indentOf(anchorText) - widthOf(code[anchor]),
    leastIndentOf(like) -
      Math.round(leastIndentOf(code.filter((text) => !CLOSER.test(text))) * scale),
  );
  return code.map((text) =>
    text.trim() && (sign ?? text[0]).repeat(Math.max(0, widthOf(text) + shift)) + text.trim()
  );
}

/** By how much some lines indent a block. */
function stepOf(lines: string[], otherwise = 1): number {
  const indents = lines.filter((text) => /^\s*[^\s*]/.test(text)).map(indentOf);
  return indents.map((indent, at) => indent - indents[at - 1]).find((step) => step > 0) ??
    otherwise;
}

function leastIndentOf(lines: string[]): number {
  return Math.min(...lines.filter((text) => text.trim()).map(indentOf));
}

function isHeadOf({ source, lines }: Place, text: string): boolean {
  if (source.blocksAround(lines[0]).some((line) => source.text(line).trim() === text.trim())) {
    return true;
  }
  return /^\s*(?:import|from|package|use|require|class|module|impl|#include)\b/.test(text) &&
    source.lines.some((line) => line.trim() === text.trim());
}

const HASH_COMMENTS = /^(?:python|ruby|shell|powershell|terraform|make|cmake|docker)$/;

export function withoutComment(text: string, path: string): string {
  const mark = HASH_COMMENTS.test(languageOf(path)?.name ?? "make") ? "#" : "//";
  const outsideStrings = text.replace(
    /(["'`])(?:\\.|(?!\1).)*\1/g,
    (string) => "_".repeat(string.length),
  );
  const start = outsideStrings.search(new RegExp(String.raw`(?<=\S)\s+${mark}`));
  return start < 0 ? text : text.slice(0, start);
}
