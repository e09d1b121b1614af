/** Which files a file imports. It goes by how paths end, and so needs no build settings. */
import { type Language, languageOf, nameIn } from "./languages.ts";
import { MAX_CODE_LINE } from "./symbols.ts";

const STANDS_FOR_FOLDER = /\/(index|mod|lib|__init__)$/;
/** An import this long may start with a module's name that no folder has, as in Go and PHP. */
const MIN_NAMES_WITH_PREFIX = 3;

export class ImportResolver {
  /** Each way to end a path, with and without its extension, to the files that end so. */
  readonly #byEnding = new Map<string, string[]>();
  readonly #byFolder: Map<string, string[]>;

  constructor(paths: string[]) {
    this.#byFolder = Map.groupBy(paths, folderOf);
    for (const path of paths) {
      const module = `/${path.replace(/(\.d)?\.\w+$/, "")}`;
      const packaged = path.endsWith(".go")
        ? `/${folderOf(path)}`
        : module.replace(STANDS_FOR_FOLDER, "");
      for (const name of new Set([`/${path}`, module, packaged])) this.#register(name, path);
    }
  }

  importsOf(path: string, lines: string[]): string[] {
    const language = languageOf(path)!;
    const targets = lines.flatMap((line) => {
      const written = line.length <= MAX_CODE_LINE && nameIn(line, language.imports);
      return written ? this.#resolve(path, asPath(written, language), language) : [];
    });
    return [...new Set(targets)].filter((target) => target !== path);
  }

  /** A whole path is filed with its leading slash; its endings are filed without. */
  #register(name: string, path: string): void {
    const names = name.split("/");
    for (const ending of names.map((_, from) => names.slice(from).join("/"))) {
      if (!this.#byEnding.get(ending)?.push(path)) this.#byEnding.set(ending, [path]);
    }
  }

  #resolve(from: string, imported: string, language: Language): string[] {
    const isRelative = /^\.\.?(\/|$)/.test(imported);
    const names = imported.replace(/\.[cm]?jsx?$/, "").split("/");
    // The last names may be symbols inside a file.
    const shortest = language.separator ? Math.max(1, names.length - 2) : names.length;
    for (let length = names.length; length >= shortest; length--) {
      const wanted = names.slice(0, length);
      const endings = [normalized(`${folderOf(from)}/${wanted.join("/")}`)];
      if (!isRelative && (length > 1 || /\.\w+$/.test(imported) || language.separator === ".")) {
        const prefixes = length >= MIN_NAMES_WITH_PREFIX || /^(crate|[@~])$/.test(names[0])
          ? length
          : 1;
        endings.push(...wanted.slice(0, prefixes).map((_, drop) => wanted.slice(drop).join("/")));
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
    return this.#byFolder.get(above)?.includes(`${above}/__init__.py`) ?? false;
  }
}

function asPath(written: string, { separator }: Language): string {
  if (!separator || written.endsWith(".php")) return written;
  const [, dots, rest] = written.replace(/\.? import /, ".").match(/^(\.*)(.*)/)!;
  const path = rest.replaceAll(separator, "/").replace(/^(super|self)\//, "./");
  return (dots && `./${"../".repeat(dots.length - 1)}`) + path;
}

function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

function normalized(path: string): string {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

/** The candidates in the folder whose path shares the longest start with `from`. */
function closestTo(from: string, candidates: string[]): string[] {
  const shared = (path: string): number => [...path, ""].findIndex((char, at) => char !== from[at]);
  const best = candidates.reduce((a, b) => shared(b) > shared(a) ? b : a);
  return candidates.filter((path) =>
    folderOf(path) === folderOf(best) && !path.endsWith("_test.go")
  );
}
