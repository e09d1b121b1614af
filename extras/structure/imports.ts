/** Which files a file imports. It goes by how paths end and by declared names, not by build settings. */
import { resolve as absolute } from "@std/path/posix/resolve";
import { type Language, languageOf, nameIn } from "../../rag/languages.ts";
import { MAX_CODE_LINE } from "../../rag/symbols.ts";

const STANDS_FOR_FOLDER = /\/(index|mod|lib|__init__)$/;
/** An import this long may start with a name that no folder has, as in PHP. */
const MIN_NAMES_WITH_PREFIX = 3;

/**
 * `use a::{b, c};` and `from a import (b, c)`, on any number of lines. The start is repeated for
 * each name, so its length is bounded.
 */
const IMPORT_LIST =
  /^[ \t]*((?:pub\S{0,99} )?use [\w:\\]{1,200}(?=\{)|from \S{1,200} import )(\{[^;]{0,3000}\};|\([^)]{0,3000}\)|.*,.*)/gm;
const NAMESPACE = /^(?:package|namespace) ([\w.]+)/m;

/** What a file imports, as it is written. */
export function importsIn(path: string, text: string): string[] {
  const single = text.replace(IMPORT_LIST, (_, start, list: string) => {
    const flat = list.replace(/^[{(]|::\{[^{}]*\}|#.*/g, "");
    return flat.split(",").map((name) => start + name.trim()).join("\n");
  });
  return single.split(/\r?\n/).flatMap((line) => {
    return line.length <= MAX_CODE_LINE && nameIn(line, languageOf(path)!.imports) || [];
  });
}

export class ImportResolver {
  /** Each way to end a path, with and without its extension, to the files that end so. */
  readonly #byEnding = new Map<string, string[]>();
  /** Go's packages, and namespaces and their members, by the full name that imports them. */
  readonly #byName = new Map<string, string[]>();
  readonly #paths = new Set<string>();

  /** `goModules` gives the name of the module in each folder that has a go.mod. */
  constructor(readonly goModules: Map<string, string>) {}

  add(path: string, text: string, symbols: string[]): void {
    this.#paths.add(path);
    if (path.endsWith(".go")) {
      if (!path.endsWith("_test.go")) file(this.#byName, this.#goPackage(folderOf(path)), path);
      return;
    }
    const module = `/${path.replace(/(\.d)?\.\w+$/, "")}`;
    for (const name of new Set([`/${path}`, module, module.replace(STANDS_FOR_FOLDER, "")])) {
      // A whole path is filed with its leading slash; its endings are filed without.
      name.split("/").forEach((_, from, names) =>
        file(this.#byEnding, names.slice(from).join("/"), path)
      );
    }
    const namespace = languageOf(path)!.separator === "." && text.match(NAMESPACE)?.[1];
    if (!namespace) return;
    file(this.#byName, namespace, path);
    for (const symbol of new Set(symbols)) file(this.#byName, `${namespace}.${symbol}`, path);
  }

  /** Once every file has been added. */
  resolve(from: string, imports: string[]): string[] {
    const language = languageOf(from)!;
    const targets = imports.flatMap((written) => {
      const named = this.#byName.get(written.replace(/\.$/, ""));
      return named && languageOf(named[0]) === language
        ? named
        : this.#byPath(from, asPath(written, language), language);
    });
    return [...new Set(targets)].filter((target) => target !== from);
  }

  #goPackage(folder: string): string {
    const module = this.goModules.get(folder);
    return module ??
      (folder ? `${this.#goPackage(folderOf(folder))}/${folder.split("/").at(-1)}` : "");
  }

  #byPath(from: string, imported: string, language: Language): string[] {
    const isRelative = /^\.\.?(\/|$)/.test(imported);
    const names = imported.replace(/\.[cm]?jsx?$/, "").split("/");
    // Rust keeps the modules of `a.rs` in `a/`.
    const folders = from.endsWith(".rs")
      ? [from.slice(0, -".rs".length), folderOf(from)]
      : [folderOf(from)];
    // The last names may be symbols inside a file.
    const shortest = language.separator ? Math.max(1, names.length - 2) : names.length;
    for (let length = names.length; length >= shortest; length--) {
      const wanted = names.slice(0, length);
      const endings = folders.map((folder) => absolute(`/${folder}/${wanted.join("/")}`));
      if (!isRelative && (length > 1 || /\.\w+$/.test(imported) || language.separator === ".")) {
        const mayHavePrefix = length >= MIN_NAMES_WITH_PREFIX || /^(crate|[@~])$/.test(names[0]);
        endings.push(
          ...wanted.slice(0, mayHavePrefix ? length : 1).map((_, drop) =>
            wanted.slice(drop).join("/")
          ),
        );
      }
      for (const ending of endings) {
        const found = (this.#byEnding.get(ending) ?? []).filter((path) => {
          return languageOf(path) === language &&
            (isRelative || !this.#isInPackage(path, imported));
        });
        if (found.length > 0) return closestTo(from, found);
      }
    }
    return [];
  }

  /** Python's `import json` does not mean the `json.py` inside some package. */
  #isInPackage(path: string, imported: string): boolean {
    if (!path.endsWith(".py")) return false;
    const above = path.slice(0, Math.max(0, path.lastIndexOf(`/${imported.split("/")[0]}`)));
    return this.#paths.has(`${above}/__init__.py`);
  }
}

function file(table: Map<string, string[]>, key: string, path: string): void {
  if (!table.get(key)?.push(path)) table.set(key, [path]);
}

function asPath(written: string, { separator }: Language): string {
  if (!separator || written.endsWith(".php")) return written;
  const [, dots, rest] = written.replace(/\.? import /, ".").match(/^(\.*)(.*)/)!;
  const path = rest.replaceAll(separator, "/").replace(/^(super|self)\//, "./");
  return (dots && `./${"../".repeat(dots.length - 1)}`) + path;
}

export function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** The candidates in the folder whose path shares the longest start with `from`. */
function closestTo(from: string, candidates: string[]): string[] {
  const shared = (path: string): number => [...path, ""].findIndex((char, at) => char !== from[at]);
  const best = candidates.reduce((a, b) => shared(b) > shared(a) ? b : a);
  return candidates.filter((path) => folderOf(path) === folderOf(best));
}
