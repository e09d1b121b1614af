/** The files that a text names, which may be in part, in a link, or with spaces. */
import { languageOf } from "../rag/languages.ts";
import { attempt } from "../system/errors.ts";
import type { Span } from "./references.ts";

const FILE_ENDING = /\.[A-Za-z]\w{0,9}(?![\w/]|\.\w)|(?:Docker|Make)file\b/g;
const PATH_CHARACTER = /[\w@~+%$./\\\u00c0-\u024f-]/;
const MAX_PATH_LENGTH = 300;
/** With these and the languages' extensions, a name that exists nowhere is still meant as a file. */
const OTHER_FILE =
  /\.(md|txt|rst|json|ya?ml|toml|ini|xml|html|css|csv|log|pdf|docx|xlsx)$|(^|\/)(\.\w|(Docker|Make)file$)|\/.*\.[a-z]+$/i;
const PLAIN_FILE = /\.(?:py|[jt]sx?|go|rs|rb|java|kt|cs|cc|cpp|php|swift|md|rst|ya?ml|toml)$/;
/** These end like files, but what follows their colon is a port or a version. */
const HOST_OR_PRODUCT = /^(www|api|db)\.\w+\.\w+$|^docs\.rs$|^(Node|Next|Vue|React)\.js$/;

/** A place where the text names a file. */
export interface Mention {
  path: string;
  isKnown: boolean;
  span: Span;
}

/** The files that a text names, for the line references that name none themselves. */
export class Mentions {
  constructor(readonly text: string, readonly all: Mention[]) {}

  after(offset: number): Mention | undefined {
    return this.all[this.#countBefore(offset)];
  }

  isOnLineBefore(offset: number): boolean {
    const last = this.all[this.#countBefore(offset) - 1];
    return last !== undefined && this.#areOnOneLine(last.span[1], offset);
  }

  /** The last file named on this line, else the next one on it, else the last one above it. */
  nearest(offset: number): Mention | undefined {
    const next = this.after(offset);
    const isNextNearer = !this.isOnLineBefore(offset) && next &&
      this.#areOnOneLine(offset, next.span[0]);
    return isNextNearer ? next : this.all[this.#countBefore(offset) - 1];
  }

  #areOnOneLine(from: number, to: number): boolean {
    return to - from < 1000 && !this.text.slice(from, to).includes("\n");
  }

  #countBefore(offset: number): number {
    let low = 0;
    for (let high = this.all.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.all[middle].span[0] < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

export function mentionsIn(text: string, paths: Paths): Mentions {
  const all = [...text.matchAll(FILE_ENDING)].flatMap(({ index, 0: ending }) => {
    const mention = paths.endingAt(text, index + ending.length);
    // `self.c` and `res.json` end like files, so a name that exists nowhere must be plainly one.
    const isFile = mention &&
      (mention.isKnown || mention.path.includes("/") || PLAIN_FILE.test(mention.path));
    return isFile ? mention : [];
  });
  return new Mentions(text, all);
}

/** The repository's paths, for telling which of them a text means. */
export class Paths {
  /** By the plain characters that end a path, which for most paths are its file's name. */
  readonly #byEnd: Map<string, string[]>;

  constructor(known: string[]) {
    this.#byEnd = Map.groupBy(known, endOfPath);
  }

  /** The file that is named just before `end`, whether or not it exists. */
  endingAt(text: string, end: number): Mention | undefined {
    const before = text.slice(Math.max(0, end - MAX_PATH_LENGTH), end);
    const written = this.#writtenAtEnd(before);
    const path = written && this.complete(written);
    if (!path) return undefined;
    return { path, isKnown: this.#has(path), span: [end - written.length, end] };
  }

  /** The path that `written` stands for, or undefined if it is a host, a time or some other word. */
  complete(written: string): string | undefined {
    if (this.#has(written)) return written;
    const decoded = attempt(() => decodeURI(written)) ?? written;
    const path = decoded.replaceAll("\\_", "_").replaceAll("\\", "/").replace(
      /^(\.\/|\/\/(?=\/))+/,
      "",
    );
    if (this.#has(path)) return path;
    if (!/\.[a-z]|\/[a-z]|file$/i.test(path) || HOST_OR_PRODUCT.test(path)) return undefined;
    const ending = path.startsWith("/") ? path : `/${path}`;
    const whole = this.#byEnd.get(endOfPath(path))?.find((one) => `/${one}`.endsWith(ending));
    return whole ??
      ((path.includes(".") && languageOf(path)) || OTHER_FILE.test(path) ? path : undefined);
  }

  #has(path: string): boolean {
    return this.#byEnd.get(endOfPath(path))?.includes(path) ?? false;
  }

  /** The longest known path that ends `text`, which may hold spaces or brackets; else its last word. */
  #writtenAtEnd(text: string): string | undefined {
    let start = text.length;
    while (start > 0 && PATH_CHARACTER.test(text[start - 1])) start--;
    const word = text.slice(start);
    const previous = text[start - 1] ?? "";
    const inLink = word.match(/\/blob\/[^/]+\/(.+)/)?.[1];
    if (inLink && this.#has(inLink)) return inLink;
    const isInUrl = text.includes("://") && /\b(?!file:)[a-z]+:\/\/[^\s()<>`]*$/i.test(text);
    if (!word || isInUrl) return undefined;
    const longer = this.#byEnd.get(endOfPath(word))?.filter((path) =>
      path.length > word.length && text.endsWith(path) &&
      !/[\w.-]/.test(text.at(-path.length - 1) ?? "")
    );
    if (longer?.length) return longer.reduce((a, b) => b.length > a.length ? b : a);
    const hasOtherScript = /\p{L}/u.test(previous) && /^[./]/.test(word);
    if (hasOtherScript) return text.match(/[\p{L}\w./-]+$/u)![0];
    // What follows `app/[id]` is part of a path, and must not be completed to some other file.
    if (/[\])]/.test(previous) && word[0] === "/") return text.match(/[\w.][\w./[\]()-]*$/)?.[0];
    const isEmphasised = /^_[^_]/.test(word) && this.#has(word.slice(1));
    return isEmphasised ? word.slice(1) : word;
  }
}

function endOfPath(path: string): string {
  let start = path.length;
  while (start > 0 && /[\w.-]/.test(path[start - 1])) start--;
  return path.slice(start);
}
