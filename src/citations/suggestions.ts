/** For an answer that cites nothing, suggests shown lines that have its terms. They never count as supported. */
import { clipLine } from "../system/excerpts.ts";
import { pause } from "../system/pause.ts";
import { onWarning } from "../system/warnings.ts";
import type { CitedFiles } from "./files.ts";
import { type Reference, referenceTo } from "./references.ts";
import { termsBySentence } from "./sentences.ts";
import { TermIndex } from "./term_index.ts";
import { distinct } from "./terms.ts";

const MAX_SUGGESTIONS = 2;
const WINDOW_LINES = 4;
/** Only the files shown most recently are read, since a long conversation may have shown any number. */
const MAX_FILES = 30;

export async function suggestLines(answer: string, files: CitedFiles): Promise<Reference[]> {
  const { seen, question = "", signal } = files.context;
  const terms = distinct(termsBySentence(`${answer}\n\n${question}`).flat());
  const asked = new TermIndex("", [question]);
  const newTerms = terms.filter((term) =>
    term.kind !== "word" && asked.linesWith(term).length === 0
  );
  const suggestions: { reference: Reference; weight: number }[] = [];
  for (const path of newTerms.length > 0 ? seen?.paths().slice(0, MAX_FILES) ?? [] : []) {
    await pause(signal);
    // The answer does not cite this file, so do not warn if it cannot be read.
    const [lines = []] = await onWarning(() => {}, () => files.versionsOf(path));
    const file = new TermIndex(
      path,
      lines.map((text, at) => seen?.has(path, at + 1, text) ? text : ""),
    );
    const { line, terms: matched, weight } = file.bestPlace(terms, WINDOW_LINES);
    const found = newTerms.filter((term) => matched.includes(term)).map(({ text }) => text);
    // Skip a match of just one number, since that is likely to be chance.
    if (found.length === 0 || (matched.length === 1 && matched[0].kind === "number")) continue;
    const reference = referenceTo({ path, start_line: line, end_line: line }, "verified", "ibid");
    suggestions.push({
      reference: { ...reference, found, quotes: [{ line, text: clipLine(file.text(line)) }] },
      weight,
    });
  }
  return suggestions.sort((a, b) => b.weight - a.weight).slice(0, MAX_SUGGESTIONS).map((
    { reference },
  ) => reference);
}
