/** Turns the text that a model wrote for a file into what the file would store, and the patch for that. */
import { Failure } from "../system/errors.ts";
import { byteLength } from "../system/limits.ts";
import { showsCredential, unmasked } from "../system/masking.ts";
import { splitLines } from "../system/text.ts";
import { shownText, storedText } from "../workspace/documents/shown_text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { newRangesIn, type Patch, unifiedDiff } from "./diff.ts";
import { excerptAt } from "./mismatch.ts";
import { checkNewText } from "./new_text.ts";

const MAX_EDIT_BYTES = 200_000;
const MAX_LINES_ECHOED = 40;

/** What a model sees of the text that a file stores. It is undefined if there is no such file. */
export function editableText(
  workspace: Workspace,
  path: string,
  stored?: string,
): string | undefined {
  return stored && workspace.mask(shownText(path, stored));
}

/** The opposite of `editableText`: what the file must store for its `edited` text. */
export function prepareEdit(
  workspace: Workspace,
  path: string,
  stored: string | undefined,
  edited: string,
): string {
  const shown = stored && shownText(path, stored);
  const text = workspace.isMasked ? unmasked(edited, shown ?? "") : edited;
  checkNewText(path, shown, text);
  return storedText(path, stored, text);
}

/** `before` is undefined for a new file, and `after` for a deleted one. A patch is never masked. */
export async function patchFor(
  workspace: Workspace,
  path: string,
  before?: string,
  after?: string,
): Promise<Patch> {
  const diff = await unifiedDiff(path, before, after);
  const has_credential = workspace.settings.mask_secrets &&
    showsCredential(diff, [before, after].map((text) => text ? shownText(path, text) : ""));
  const kind = after === undefined ? "delete" : "edit";
  return { path, kind, diff, applied: false, ...has_credential && { has_credential } };
}

/** Returns the first lines that an edit has changed, as an excerpt. */
export async function changedLinesOf(
  path: string,
  before: string | undefined,
  after: string,
): Promise<string> {
  const [[first, last] = [1, 0]] = newRangesIn(await unifiedDiff(path, before, after));
  const lines = splitLines(after.replace(/^\ufeff/, ""));
  return excerptAt(path, lines, first - 1, Math.min(last - first + 1, MAX_LINES_ECHOED));
}

export function checkTexts(...texts: string[]): void {
  if (texts.some((text) => byteLength(text) > MAX_EDIT_BYTES)) {
    throw new Failure(`An edit is limited to ${MAX_EDIT_BYTES} bytes. Make smaller ones.`);
  }
  if (texts.some((text) => text.includes("\0") || !text.isWellFormed())) {
    throw new Failure("The text holds a NUL or half a character, which a text file cannot.");
  }
}
