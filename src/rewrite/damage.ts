/** Checks a model's rewrite before it is written, because no change is better than a wrong one. */
import { languageOf } from "../rag/languages.ts";
import { Matcher } from "../rag/matcher.ts";
import { parseQuery } from "../rag/query.ts";
import { definitionsIn, indentOf, Source } from "../rag/symbols.ts";
import { clip } from "../system/text.ts";
import { type Row, tokensOf, withoutComment } from "./merge.ts";
import type { Place } from "./places.ts";
import { hasValue, numbersIn, type Task } from "./task.ts";

/** A task may say "2 minutes" or "8 MB" where the code counts seconds or bytes. */
const UNITS = [1, 7, 24, 60, 1000, 1024, 3600, 60_000, 86_400, 1e6, 2 ** 20, 2 ** 30, 0.01, 0.001];

/** What is wrong with the rows of a rewrite, as a sentence for the model and the user alike. */
export function damageIn(rows: Row[], { source }: Place, task: Task): string | undefined {
  const { path } = source;
  const [before, after] = (["before", "after"] as const).map((side) => {
    const text = new Source(path, rows.flatMap((row) => row[side] ?? []));
    return text.lines.filter((line, at) => line.trim() && !text.isComment(at + 1)).map((line) =>
      withoutComment(line, path)
    );
  });
  if (before.join("\n") === after.join("\n")) {
    return task.isAboutComments
      ? undefined
      : "It changes only a comment, and not what the code does.";
  }
  return brokenStructure(path, before, after) ?? missingValue(before, after, task) ??
    lostCode(rows, after, task) ?? strayAddition(rows, source, task) ??
    secondDefinition(source, before, after) ??
    inventedMember(source, after, task);
}

function brokenStructure(path: string, before: string[], after: string[]): string | undefined {
  const language = languageOf(path)?.name;
  const balance = (lines: string[]): string => {
    // A bracket after a backslash stands in a regular expression.
    const tokens = lines.flatMap((line) => tokensOf(line.replace(/\\./g, "")));
    const count = (wanted: string): number => tokens.filter((token) => token === wanted).length;
    const blocks = lines.filter((line) =>
      /^\s*(?:def|if|unless|case|while|until|begin|class|module)\b|= (?:if|case|begin)\b|\bdo\b/
        .test(line)
    );
    const ends = language === "ruby" ? blocks.length - count("end") : 0;
    return [
      ...["()", "[]", "{}"].map(([open, close]) => count(open) - count(close)),
      count('"') % 2,
      ends,
    ].join();
  };
  if (balance(before) !== balance(after)) return "Its brackets, quotes or blocks are not balanced.";
  // In Python, a line is indented further if, and only if, the one before it opens something.
  const misindented = (lines: string[]): number =>
    lines.slice(1).filter((line, at) => {
      const isDeeper = indentOf(line) > indentOf(lines[at]);
      return lines[at].endsWith(":") ? !isDeeper : isDeeper && !/[([{,\\]$/.test(lines[at]);
    }).length;
  if (language === "python" && misindented(after) > misindented(before)) {
    return "Its indentation is wrong.";
  }
}

/** Finds a line that loses words, although the task mentions neither that line nor its replacement. */
function lostCode(rows: Row[], after: string[], task: Task): string | undefined {
  const matcher = new Matcher(parseQuery(task.text));
  const subject = new Matcher(parseQuery(task.subject));
  const kept = new Set(after.flatMap(tokensOf));
  const isMentioned = (text = ""): boolean =>
    (matcher.match(text).exact | matcher.match(text).related) !== 0 ||
    [...task.values, ...task.oldValues].some((value) => hasValue(text, value));
  const changed = rows.filter(({ before, after: now }) => {
    return before && before !== now && !after.some((line) => line.trim() === before.trim());
  });
  const lost = changed.find((row) => {
    const old = tokensOf(row.before!);
    const gone = old.filter((token) => /\w/.test(token) && !kept.has(token));
    if (row.after === undefined) {
      const next = rows[rows.indexOf(row) + 1];
      const mayGiveWay = task.replaces || /^\s*(?:return|raise|throw|panic)\b/.test(row.before!);
      const isReplaced = mayGiveWay && next?.before === undefined && isMentioned(next?.after);
      const isAskedFor = subject.match(gone.join(" ") || row.before!).exact !== 0 ||
        (task.removes && after.length === 0);
      return /\w/.test(row.before!) && (task.onlyAdds || !(isAskedFor || isReplaced));
    }
    const now = tokensOf(row.after);
    const gained = now.filter((token) => !old.includes(token));
    if (task.onlyAdds) {
      return gone.some((word) => !gained.some((token) => token.startsWith(word.slice(0, -1))));
    }
    if (isMentioned([...gone, ...gained].join(" "))) return false;
    // One word or sign for another in the only changed line is the change itself, as in `True` to `False`.
    const isSwap = gone.length <= 1 && now.length >= old.length;
    if (isSwap) return changed.length > 1;
    return gone.length > 0 || !task.removes;
  });
  if (!lost) return undefined;
  const line = clip(lost.before!.trim(), 80);
  return `It drops or changes code that the task does not mention: \`${line}\`.`;
}

/** The numbers and strings that the task asks for must be in the result, and an addition must add. */
function missingValue(before: string[], after: string[], task: Task): string | undefined {
  const added = after.filter((line) => !before.includes(line)).join("\n");
  const has = (code: string, value: string): boolean =>
    hasValue(code, value) || UNITS.some((unit) => numbersIn(code).includes(Number(value) * unit));
  if (task.onlyAdds && after.join("").length <= before.join("").length) {
    return "It adds nothing, and changes what is there instead.";
  }
  const isNew = (value: string): boolean => !hasValue(before.join("\n"), value);
  const wanted = task.values.filter(isNew);
  // The other values of a task may only describe the place, as "404" does in "the body of a 404".
  if (wanted.length > 0 && !task.removes && !wanted.some((value) => has(added, value))) {
    return `It does not have ${wanted.join(" or ")}.`;
  }
}

/** Finds code that was added where the task asks for a change. A model does this when it is shown the wrong place. */
function strayAddition(rows: Row[], source: Source, task: Task): string | undefined {
  const head = rows.find(({ line }) => line && !source.isComment(line))!;
  const isOutside = ({ before, after = "" }: Row): boolean =>
    before === undefined && /^\s*\w/.test(after) && indentOf(after) <= indentOf(head.before!);
  const isDefinition = source.nameAt(head.line!) && head.after !== undefined && !task.newFunction;
  const hasNewName = task.names.some((name) => !source.lines.join().includes(name));
  if (isDefinition && !task.onlyAdds && !hasNewName && rows.some(isOutside)) {
    return `It adds code outside ${source.nameAt(head.line!)}.`;
  }
  const keepsAll = rows.every(({ before, after }) => before === undefined || before === after);
  if (task.replacesValue && keepsAll) return "It only adds lines, where a value is to be replaced.";
  if (task.replacesValue && rows.some(gainsNumberInString) && !/["']/.test(task.text)) {
    return "It writes the number into a string, where a value is to be replaced.";
  }
}

function gainsNumberInString({ before = "", after = "" }: Row): boolean {
  const hasOne = (text: string): boolean => tokensOf(text).some((token) => /^".*\d/.test(token));
  return hasOne(after) && !hasOne(before) && !/\d/.test(before);
}

function secondDefinition(source: Source, before: string[], after: string[]): string | undefined {
  const namesIn = (lines: string[]): string[] =>
    definitionsIn(source.path, lines).map(({ name }) => name);
  const [old, now] = [before, after].map(namesIn);
  const twice = now.find((name, at) =>
    now.indexOf(name) < at && old.indexOf(name) === old.lastIndexOf(name)
  );
  return twice && `It defines ${twice} twice.`;
}

/** Finds a use of a member that the file lacks. A model that sees one method guesses the other members. */
function inventedMember({ lines }: Source, after: string[], task: Task): string | undefined {
  const code = after.join("\n");
  const receiver = code.match(/^func \((\w+) /m)?.[1] ?? "self|this";
  const known = new Set(tokensOf(`${lines.join("\n")} ${task.text.replace(/["']/g, " ")}`));
  const uses = code.matchAll(new RegExp(String.raw`\b(?:${receiver})\.(\w+)\b(?! = )`, "g"));
  const [invented] = uses.find(([, name]) => !known.has(name)) ?? [];
  return invented && `It uses ${invented}, which does not exist.`;
}
