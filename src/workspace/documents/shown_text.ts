/** For some files, the text that is read, searched and edited is not the text that they store. */
import { Failure } from "../../system/errors.ts";
import { warn } from "../../system/warnings.ts";
import { isNotebook, notebookOf, scriptOf } from "./notebook.ts";

export function shownText(path: string, stored: string): string {
  if (endsLinesWithCr(path, stored)) return stored.replace(/\r\n?/g, "\n");
  const script = isNotebook(path) ? scriptOf(stored) : stored;
  if (script === undefined) warn(`${path} is damaged or older than format 4, so it is read raw.`);
  return script ?? stored;
}

/** What a file must store for an edit of its shown text. It throws if nothing valid would do. */
export function storedText(path: string, before: string | undefined, shown: string): string {
  if (isNotebook(path)) return notebookOf(path, before, shown);
  if (!endsLinesWithCr(path, before)) return shown;
  if (!before?.includes("\n")) return shown.replace(/\r?\n/g, "\r");
  throw new Failure(`${path} mixes CR and LF line endings, so an edit could damage it.`);
}

/** Excel for Mac ends a table's lines with a lone CR. */
function endsLinesWithCr(path: string, text = ""): boolean {
  return /\.[ct]sv$/i.test(path) && /^[^\r\n]*\r+[^\r\n]/.test(text);
}
