/** Under an answer that cites nothing, points to the shown lines that have its terms. They prove nothing. */
import { clipLine } from "../system/excerpts.ts";
import { pause } from "../system/pause.ts";
import { onWarning } from "../system/warnings.ts";
import type { CitedFiles } from "./files.ts";
import { type Reference, referenceTo } from "./references.ts";
import { termsBySentence } from "./sentences.ts";
import { TermIndex } from "./term_index.ts";
import { distinct } from "./terms.ts";

const MAX_LEADS = 2;
const LEAD_LINES = 4;
/** A long conversation may have shown any number of files, and a lead is not worth reading them all. */
const MAX_FILES = 30;

export async function suggestLines(answer: string, files: CitedFiles): Promise<Reference[]> {
  const { seen, question = "", signal } = files.context;
  const terms = distinct(termsBySentence(`${answer}\n\n${question}`).flat());
  const asked = new TermIndex("", [question]);
  const news = terms.filter((term) => term.kind !== "word" && asked.linesWith(term).length === 0);
  const leads: { reference: Reference; weight: number }[] = [];
  for (const path of news.length > 0 ? seen?.paths().slice(0, MAX_FILES) ?? [] : []) {
    await pause(signal);
    // A file that is not cited, and can no longer be read, is no news.
    const [lines = []] = await onWarning(() => {}, () => files.versionsOf(path));
    const file = new TermIndex(
      path,
      lines.map((text, at) => seen?.has(path, at + 1, text) ? text : ""),
    );
    const { line, terms: held, weight } = file.bestPlace(terms, LEAD_LINES);
    const found = news.filter((term) => held.includes(term)).map(({ text }) => text);
    // A number alone stands in many places.
    if (found.length === 0 || (held.length === 1 && held[0].kind === "number")) continue;
    const reference = referenceTo({ path, start_line: line, end_line: line }, "verified", "ibid");
    leads.push({
      reference: { ...reference, found, quotes: [{ line, text: clipLine(file.text(line)) }] },
      weight,
    });
  }
  return leads.sort((a, b) => b.weight - a.weight).slice(0, MAX_LEADS).map(({ reference }) =>
    reference
  );
}
