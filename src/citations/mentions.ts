/** Finds the file names in a text. A name may be part of a path, be in a link, or contain spaces. */
import { relative } from "@std/path/posix/relative";
import { resolve } from "@std/path/posix/resolve";
import { languageOf } from "../rag/languages.ts";
import { attempt } from "../system/errors.ts";
import type { Span } from "./references.ts";
import { countBelow } from "./term_index.ts";
import { isFileName } from "./terms.ts";

const FILE_ENDING = /\.[A-Za-z]\w{0,9}(?![\w/]|\.\w)|(?:Docker|Make)file\b/g;
const PATH_CHARACTER = /[\w@~+%$./\\\u00c0-\u024f-]/;
const MAX_PATH_LENGTH = 300;
const MAX_RECALLED = 10;
/** A name that ends like this, or in a language's extension, counts as a file even if it does not exist. */
const OTHER_FILE =
  /\.(md|txt|rst|json|ya?ml|toml|ini|xml|html|css|csv|log|pdf|docx|xlsx)$|(^|\/)(\.\w|(Docker|Make)file$)|\/.*\.[a-z]+$/i;
/** Hosts and products that look like file names. The number after their colon is a port or a version. */
const HOST_OR_PRODUCT = /^(www|api|db)\.\w+\.\w+$|^docs\.rs$|^(Node|Next|Vue|React)\.js$/;
/** The address of a file on GitHub or a site like it. The path follows the branch or commit. */
const FILE_URL = /\bhttps?:\/\/[^\s()<>`[\]]+?\/(?:blob|blame|tree)\/[^/\s]+\/([^\s()<>`[\]#]+)$/;
/** What stands before a link's address, in Markdown or HTML. */
const LINK_START = /(?:\]\(<?|\]: |href=["'])$/;
const DEPENDENCY = /\/(?:node_modules|site-packages|\.cargo)\//;

/** A place where the text names a file. */
export interface Mention {
  /** Every file that the name may mean, or the path as written if no file matches. */
  paths: string[];
  isKnown: boolean;
  span: Span;
  /** The web address that names the file. */
  url?: string;
}

/** The mentions of a text, in order. They supply the file for a citation with a short path or none. */
export class Mentions {
  readonly #all: Mention[];
  readonly #starts: number[];
  /** The existing files that the text names unambiguously. */
  readonly named: Set<string>;

  constructor(readonly text: string, paths: Paths) {
    this.#all = [...text.matchAll(FILE_ENDING)].flatMap(({ index, 0: ending }) => {
      const mention = paths.endingAt(text, index + ending.length);
      // Keep an unknown name only if it is clearly a file, since `self.c` and `res.json` look like files too.
      return mention && (mention.isKnown || isFileName(mention.paths[0])) ? mention : [];
    });
    this.#starts = this.#all.map(({ span }) => span[0]);
    this.named = new Set(
      this.#all.flatMap(({ paths, isKnown }) => isKnown && paths.length === 1 ? paths : []),
    );
  }

  /** The last few files named before a place, the nearest first. */
  before(offset: number): Mention[] {
    const count = countBelow(this.#starts, offset);
    return this.#all.slice(Math.max(0, count - MAX_RECALLED), count).reverse();
  }

  after(offset: number): Mention | undefined {
    return this.#all[countBelow(this.#starts, offset)];
  }

  /** The files that are named on the line of a place: before it, and then the next after it. */
  onLineOf(offset: number): Mention[] {
    return [...this.before(offset), this.after(offset) ?? []].flat().filter(({ span }) => {
      const [from, to] = [offset, span[0]].sort((a, b) => a - b);
      return to - from < 1000 && !this.text.slice(from, to).includes("\n");
    });
  }
}

/** Matches a path as a text writes it to the repository's paths. */
export class Paths {
  /** The paths by their `endOfPath`, which is usually the file name. */
  readonly #byEnd: Map<string, string[]>;

  /** `document` is the path of the text that names them. */
  constructor(known: string[], readonly document?: string) {
    this.#byEnd = Map.groupBy(known, endOfPath);
  }

  /** The file that is named just before `end`, whether or not it exists. */
  endingAt(text: string, end: number): Mention | undefined {
    const before = text.slice(Math.max(0, end - MAX_PATH_LENGTH), end);
    const [url, inUrl] = before.match(FILE_URL) ?? [];
    const written = inUrl ?? this.#writtenAtEnd(before);
    if (!written) return undefined;
    const isLink = LINK_START.test(before.slice(0, -written.length));
    const paths = url ? [decoded(written)] : this.#fromDocument(written, isLink);
    if (paths.length === 0) return undefined;
    return { paths, isKnown: this.#has(paths[0]), span: [end - written.length, end], url };
  }

  /** As `complete`, but a relative path may also start from the document's folder, as a link does. */
  #fromDocument(written: string, isLink: boolean): string[] {
    const paths = this.complete(written);
    if (!this.document || paths.length === 0 || /^[/~]/.test(written)) return paths;
    const beside = relative("/top", resolve("/top", this.document, "..", decoded(written)));
    if (written.startsWith("../")) return [beside];
    if (this.#has(beside)) return isLink ? [beside] : [...new Set([beside, ...paths])];
    // Many writers start a link from the repository's top, so try that before calling the file missing.
    const isBeside = written.startsWith("./") || !written.includes("/");
    return isLink && isBeside && !this.#has(written.replace(/^\.\//, "")) ? [beside] : paths;
  }

  /** The paths that `written` may stand for. There are none if it is a host or some other word. */
  complete(written: string): string[] {
    const plain = this.#has(written) ? written : decoded(written);
    const path = plain.replaceAll("\\_", "_").replaceAll("\\", "/").replace(
      /^(\.\/|\/\/(?=\/))+/,
      "",
    );
    const isWhole = this.#has(path);
    if (isWhole && path.includes("/")) return [path];
    if (!isWhole && (!/\.[a-z]|\/[a-z]|file$/i.test(path) || HOST_OR_PRODUCT.test(path))) return [];
    const sameName = this.#byEnd.get(endOfPath(path)) ?? [];
    const longer = sameName.filter((one) =>
      one !== path && `/${one}`.endsWith(path.replace(/^\/?/, "/"))
    );
    if (isWhole || longer.length > 0) return isWhole ? [path, ...longer] : longer;
    // Match an absolute path by its end, since it may start in the writer's own clone.
    const within = sameName.filter((one) =>
      one.includes("/") && path[0] === "/" && path.endsWith(`/${one}`) && !DEPENDENCY.test(path)
    );
    if (within.length > 0) return within.sort((a, b) => b.length - a.length).slice(0, 1);
    return (path.includes(".") && languageOf(path)) || OTHER_FILE.test(path) ? [path] : [];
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
    const isInUrl = text.includes("://") && /\b(?!file:)[a-z]+:\/\/[^\s()<>`]*$/i.test(text);
    if (!word || isInUrl) return undefined;
    const longer = this.#byEnd.get(endOfPath(word))?.filter((path) =>
      path.length > word.length && text.endsWith(path) &&
      !/[\w.-]/.test(text.at(-path.length - 1) ?? "")
    );
    if (longer?.length) return longer.reduce((a, b) => b.length > a.length ? b : a);
    const hasOtherScript = /\p{L}/u.test(previous) && /^[./]/.test(word);
    if (hasOtherScript) return text.match(/[\p{L}\w./-]+$/u)![0];
    // Keep all of a path like `app/[id]/page.tsx`, or its end would match some other file.
    if (/[\])]/.test(previous) && word[0] === "/") return text.match(/[\w.][\w./[\]()-]*$/)?.[0];
    const isEmphasised = /^_[^_]/.test(word) && this.#has(word.slice(1));
    return isEmphasised ? word.slice(1) : word;
  }
}

function decoded(path: string): string {
  return attempt(() => decodeURI(path)) ?? path;
}

export function endOfPath(path: string): string {
  let start = path.length;
  while (start > 0 && /[\w.-]/.test(path[start - 1])) start--;
  return path.slice(start);
}
