/** Git's wildcard patterns as regular expressions that no pattern can make slow. */
import { UsageError } from "./errors.ts";

const NOTHING = "[]";
const MAX_CHOICES = 256;

const NAMED_CLASSES = new Map([
  ["alnum", "0-9A-Za-z"],
  ["alpha", "A-Za-z"],
  ["blank", " \\t"],
  ["cntrl", "\\x00-\\x1f\\x7f"],
  ["digit", "0-9"],
  ["graph", "!-~"],
  ["lower", "a-z"],
  ["print", " -~"],
  ["punct", "!-/:-@\\[-`{-~"],
  ["space", " \\t\\n\\r"],
  ["upper", "A-Z"],
  ["xdigit", "0-9A-Fa-f"],
]);

/** The source of an expression that matches `pattern` against a path with a `/` added at its end. */
export function globSource(pattern: string): string {
  const segments = splitAt(tokenize(pattern), (token) => token === "/");
  // A final `**` needs at least one more name; elsewhere it may stand for none.
  if (isGlobstar(segments[segments.length - 1])) segments.push(["*"]);
  const blocks = splitAt(segments, isGlobstar).map((block) => block.map(segmentSource).join(""));
  return joinAtWildcards(blocks, "(?:[^/]+/)");
}

/** A test for the globs that people and models type: `*.ts`, `src/**`, `*.{c,h}`. */
export function globMatcher(glob: string): (path: string) => boolean {
  const sources = expandBraces(glob).map((choice) => {
    const pattern = choice.replace(/\/$/, "");
    return globSource(pattern.includes("/") ? pattern.replace(/^\.?\//, "") : `**/${pattern}`);
  });
  const expression = new RegExp(`^(?:${sources.join("|")})`, "i");
  return (path) => expression.test(`${path}/`);
}

function expandBraces(glob: string, room = MAX_CHOICES): string[] {
  const [braces, list] = glob.match(/\{([^{}]*)\}/) ?? [];
  if (!braces) return [glob];
  const choices = list!.split(",");
  if (choices.length > room) throw new UsageError(`A glob may have ${MAX_CHOICES} choices.`);
  return choices.flatMap((choice) => {
    return expandBraces(glob.replace(braces, () => choice), room / choices.length);
  });
}

function isGlobstar(segment: string[]): boolean {
  return segment.length > 1 && segment.every((token) => token === "*");
}

function segmentSource(tokens: string[]): string {
  const pieces = splitAt(tokens, (token) => token === "*").map((piece) => piece.join(""));
  return `${joinAtWildcards(pieces, "[^/]")}/`;
}

/**
 * Each wildcard but the last stops at the first place where the next piece fits. That loses no
 * match, and it leaves nothing to backtrack into, which `*a*a*a*a*b` would otherwise exploit.
 */
function joinAtWildcards([first, ...rest]: string[], unit: string): string {
  const last = rest.pop();
  const middle = rest.map((piece) => `(?:(?!${piece})${unit})*${piece}`).join("");
  return last === undefined ? first : `${first}${middle}${unit}*${last}`;
}

function splitAt<T>(items: T[], isSeparator: (item: T) => boolean): T[][] {
  const groups: T[][] = [[]];
  for (const item of items) {
    if (isSeparator(item)) groups.push([]);
    else groups[groups.length - 1].push(item);
  }
  return groups;
}

/** Each token is `*`, `/`, or an expression for exactly one character. */
function tokenize(pattern: string): string[] {
  const tokens: string[] = [];
  for (let at = 0; at < pattern.length; at++) {
    const char = pattern[at];
    if (char === "*") tokens.push("*");
    else if (char === "?") tokens.push("[^/]");
    else if (char === "\\") tokens.push(++at < pattern.length ? literal(pattern[at]) : NOTHING);
    else if (char !== "[") tokens.push(literal(char));
    else {
      const { source, length } = characterClass(pattern.slice(at));
      tokens.push(source);
      at += length - 1;
    }
  }
  return tokens;
}

/** Reads the `[…]` at the start of `text`. As in git, a malformed one matches nothing. */
function characterClass(text: string): { source: string; length: number } {
  const negated = text[1] === "!" || text[1] === "^";
  const member = /\[:([^\]]*):\]|\\?(.)(?:-(?!\])\\?(.))?/sy;
  member.lastIndex = negated ? 2 : 1;
  let members = "";
  for (let match; (match = member.exec(text));) {
    const [, name, from, to] = match;
    if (name !== undefined && !NAMED_CLASSES.has(name)) break;
    members += NAMED_CLASSES.get(name) ?? literal(from) + (to > from ? `-${literal(to)}` : "");
    if (text[member.lastIndex] === "]") {
      return { source: `(?!/)[${negated ? "^" : ""}${members}]`, length: member.lastIndex + 1 };
    }
  }
  return { source: NOTHING, length: text.length };
}

function literal(char: string): string {
  return /[\w/]/.test(char) ? char : `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
