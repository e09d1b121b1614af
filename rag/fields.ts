/** Terms that say where a word stands. A prefix that no word has gives them their own buckets. */
import { termsIn } from "./words.ts";

/** Files with these names are known by their folder's. */
const STANDS_FOR_FOLDER = /^(index|mod|__init__)$/;

export const inPath = (term: string): string => `path:${term}`;
export const inSymbol = (term: string): string => `symbol:${term}`;
/** Spelled exactly, but for a sign like `$` or `#`, which no word of a query has. */
export const defining = (symbol: string): string => `def:${symbol.replace(/^[$#~]/, "")}`;

/** What a file is called, without its extension. */
export function titleOf(path: string): string {
  const [name, folder] = path.split("/").reverse();
  const title = name.replace(/(?<=.)\.[^.]*$/, "");
  return folder && STANDS_FOR_FOLDER.test(title) ? folder : title;
}

/** The terms that belong to a file as a whole: those of its path and of the names it defines. */
export function fileTerms(path: string, symbols: string[]): string[] {
  const name = titleOf(path).replace(/[-.]/g, "_");
  const folders = path.slice(0, path.lastIndexOf("/") + 1).replaceAll("-", "_");
  return [
    ...termsIn(`${folders} ${name}`).map(inPath),
    ...termsIn(symbols.join(" ")).map(inSymbol),
  ];
}
