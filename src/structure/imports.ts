/** Which files a file imports. It goes by paths, declared names and manifests, not by build settings. */
import { resolve as absolute } from "@std/path/posix/resolve";
import { type Language, languageOf, nameIn } from "../rag/languages.ts";
import { MAX_CODE_LINE } from "../rag/symbols.ts";

const STANDS_FOR_FOLDER = /\/(index|mod|lib|__init__)$/;
/** Rust keeps the modules of `a.rs` in `a/`, but those of these files beside them. */
const RUST_FOLDER_OWNER = /(^|\/)(mod|lib|main|(tests|examples|benches|bin)\/[^/]+)\.rs$/;
/** An import of a package with more files than this is linked only to the files whose names are used. */
const MAX_PACKAGE_FILES = 20;
/** Files that differ only in their extension, such as `a.js` and `a.d.ts`, are at most this many. */
const MAX_TWINS = 4;

/**
 * `use a::{b, c};` and `from a import (b, c)`, on any number of lines. The start is repeated for
 * each name, so its length is bounded.
 */
const IMPORT_LIST =
  /^[ \t]*((?:pub\S{0,99} )?use [\w:\\]{1,200}(?=\{)|from \S{1,200} import )(\{[^;]{0,3000}\};|\([^)]{0,3000}\)|.*,.*)/gm;
const NAMESPACE = /^(?:<\?php )?(?:package|namespace) ([\w.\\]+)/m;
const HAS_NAMESPACES = /^(java|kotlin|csharp|php)$/;

/** What a file imports, as it is written. A header in angle brackets keeps its `<`. */
export function importsIn(path: string, text: string): string[] {
  const lines = text.replace(IMPORT_LIST, (_, start, list: string) => {
    const flat = list.replace(/^[{(]|::\{[^{}]*\}|#.*/g, "");
    return flat.split(",").map((name) => start + name.trim()).join("\n");
  }).split(/\r?\n/);
  const patterns = languageOf(path, lines[0])?.imports;
  return lines.flatMap((line) => {
    const name = line.length <= MAX_CODE_LINE && nameIn(line, patterns);
    if (!name) return [];
    return line.includes("require_relative") ? `./${name}` : name;
  });
}

export class ImportResolver {
  /** A language and a way to end a path, with or without its extension, to the files that end so. */
  readonly #byEnding = new Map<string, string[]>();
  /** Go's packages and other languages' namespaces, and their members, by language and full name. */
  readonly #namespaces = new Map<string, string[]>();
  readonly #members = new Map<string, string[]>();
  readonly #languages = new Map<string, Language>();
  readonly #packageFolders: Map<string, string>;

  /** `packages` gives the name in each manifest, such as a go.mod, by its path. */
  constructor(readonly packages: Map<string, string>, readonly paths = new Set<string>()) {
    this.#packageFolders = new Map([...packages].map(([path, name]) => [name, folderOf(path)]));
  }

  /** Files must be added in the order of their paths. */
  add(path: string, text: string, symbols: string[]): void {
    const language = languageOf(path, text.split("\n", 1)[0]);
    if (!language || path.endsWith("_test.go")) return;
    this.#languages.set(path, language);
    const module = `/${path.replace(/(\.d)?\.\w+$/, "")}`;
    for (const name of new Set([`/${path}`, module, module.replace(STANDS_FOR_FOLDER, "")])) {
      // A whole path is filed with its leading slash; its endings are filed without.
      name.split("/").forEach((_, from, names) => {
        if (language.name === "python" && from > 0 && !this.#startsPackage(names, from)) return;
        const key = `${language.name} ${names.slice(from).join("/")}`;
        this.#byEnding.getOrInsert(key, []).push(path);
      });
    }
    const declared = HAS_NAMESPACES.test(language.name) && text.match(NAMESPACE)?.[1];
    const namespace = language.name === "go" ? this.#goPackage(folderOf(path)) : declared;
    if (!namespace) return;
    const key = keyOf(language, namespace);
    this.#namespaces.getOrInsert(key, []).push(path);
    for (const symbol of new Set(symbols)) {
      this.#members.getOrInsert(`${key}.${symbol}`, []).push(path);
    }
  }

  /** Resolves a file's imports. Call it after every file has been added. `words` are those of the importing file. */
  resolve(from: string, imports: string[], words: string[] = []): string[] {
    const language = this.#languages.get(from) ?? languageOf(from);
    if (!language) return [];
    const targets = [...new Set(imports)].flatMap((written) => {
      const isName = language.name === "go" ||
        (HAS_NAMESPACES.test(language.name) && !written.endsWith(".php"));
      return isName
        ? this.#byName(keyOf(language, written), words)
        : this.#byPath(from, asPath(written, language), language);
    });
    return [...new Set(targets)].filter((target) => target !== from);
  }

  #goPackage(folder: string): string {
    return this.packages.get(folder ? `${folder}/go.mod` : "go.mod") ??
      (folder ? `${this.#goPackage(folderOf(folder))}/${folder.split("/").at(-1)}` : "");
  }

  /** Python's `import json` means neither a `json.py` inside a package nor one in a far folder. */
  #startsPackage(names: string[], at: number): boolean {
    const isPackage = (end: number): boolean =>
      this.paths.has([...names.slice(1, end), "__init__.py"].join("/"));
    return !isPackage(at) && (at < names.length - 1 || isPackage(at + 1));
  }

  #byName(key: string, words: string[]): string[] {
    const definers = (member: string): string[] => {
      const paths = this.#members.get(member) ?? [];
      return paths.length > MAX_PACKAGE_FILES ? [] : paths;
    };
    const all = this.#namespaces.get(key);
    // The last name may be that of something nested.
    if (!all) return definers(this.#members.has(key) ? key : key.replace(/\.\w+$/, ""));
    return all.length > MAX_PACKAGE_FILES ? words.flatMap((one) => definers(`${key}.${one}`)) : all;
  }

  #byPath(from: string, imported: string, language: Language): string[] {
    const names = imported.replace(/\.[cm]?jsx?$/, "").split("/");
    // The last names may be symbols inside a file.
    const shortest = language.separator ? Math.max(1, names.length - 2) : names.length;
    for (let length = names.length; length >= shortest; length--) {
      for (const place of this.#places(from, names.slice(0, length).join("/"), language)) {
        const ending = place.startsWith("/") ? absolute(place) : place;
        const found = this.#byEnding.get(`${language.name} ${ending}`);
        if (found) return closestTo(from, found);
      }
    }
    return [];
  }

  /** Where an import may lead, the likeliest first: whole paths with a leading slash, or endings. */
  #places(from: string, path: string, language: Language): string[] {
    const folder = folderOf(from);
    const beside = `/${folder}/${path}`;
    const [, first = "", rest = ""] = path.match(/^((?:@[^/]+\/)?[^/]+)(.*)/) ?? [];
    const above = folder.split("/").map((_, at, names) => names.slice(0, at + 1).join("/"));
    const roots = [...above.reverse(), ""];
    const under = (root: string | undefined, below: string): string[] =>
      root === undefined ? [] : [`/${root}/src/${below}`, `/${root}/${below}`];
    const inPackage = under(this.#packageFolders.get(first), rest);
    if (language.name === "rust") {
      const own = `/${RUST_FOLDER_OWNER.test(from) ? folder : from.slice(0, -".rs".length)}`;
      // In a module of tests inside a file, `super` is the file itself.
      if (first === ".") return rest ? [own + rest, `${own}/..${rest}`] : [];
      if (first !== "crate") return [`${own}/${path}`, ...inPackage];
      const isCrate = (root: string): boolean =>
        ["lib.rs", "main.rs"].some((name) => this.paths.has(root ? `${root}/${name}` : name));
      return [`/${roots.find(isCrate) ?? folder}${rest}`];
    }
    if (/^\.\.?$/.test(first)) return [beside];
    switch (language.name) {
      case "javascript": {
        if (/^([@~#]|\$lib)$/.test(first)) return [`src${rest}`, rest.slice(1)];
        const root = roots.find((one) => this.packages.has(`${one}/package.json`)) ?? "";
        return [...inPackage, ...rest ? under(root, path) : []];
      }
      case "python": {
        const open = roots.filter((root) => !this.paths.has(`${root}/__init__.py`));
        return [...open.flatMap((root) => under(root, path)), path];
      }
      case "ruby":
        return [`lib/${path}`, ...rest ? [path] : []];
      case "swift":
        return [];
    }
    const header = path.slice(1);
    return path[0] === "<" ? [`include/${header}`, ...under("", header)] : [beside, path];
  }
}

function keyOf({ name }: Language, namespace: string): string {
  // Java and Kotlin import each other.
  return `${name.replace("kotlin", "java")} ${namespace.replaceAll("\\", ".").replace(/\.$/, "")}`;
}

function asPath(written: string, { separator }: Language): string {
  if (!separator || written.endsWith(".php")) return written;
  const [, dots, rest] = written.replace(/\.? import /, ".").match(/^(\.*)(.*)/)!;
  const path = rest.replaceAll(separator, "/").replace(/^(super|self)\//, "./");
  return (dots && `./${"../".repeat(dots.length - 1)}`) + path.replaceAll("/super", "/..");
}

function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** The files in the folder whose path shares the longest start with `from`. */
function closestTo(from: string, sorted: string[]): string[] {
  // The paths are sorted, so the closest folders are next to where `from` would be inserted.
  let at = 0;
  for (let end = sorted.length; at < end;) {
    const middle = (at + end) >> 1;
    if (sorted[middle] < from) at = middle + 1;
    else end = middle;
  }
  const candidates = sorted.slice(Math.max(0, at - MAX_TWINS), at + MAX_TWINS);
  const shared = (path: string): number => [...path, ""].findIndex((char, at) => char !== from[at]);
  const best = candidates.reduce((a, b) => shared(b) > shared(a) ? b : a);
  return candidates.filter((path) => folderOf(path) === folderOf(best));
}
