/**
 * Search that knows code. It cuts chunks at definitions, ranks the product above its tests, and
 * chooses the lines to show across files, with their headers and the values of their constants.
 */
import type { Extra } from "../../extra.ts";
import { outlineOf } from "../../src/agent/outline.ts";
import { bestPassages } from "../../src/rag/candidates.ts";
import { withoutEncodedData } from "../../src/rag/encoded.ts";
import type { Structure } from "../../src/rag/hits.ts";
import { SCRIPT } from "../../src/rag/kinds.ts";
import { languageOf } from "../../src/rag/languages.ts";
import { priorsFor } from "../../src/rag/priors.ts";
import { definitionsIn, leadOf } from "../../src/rag/symbols.ts";
import { relatedTerms } from "../../src/rag/synonyms.ts";
import { defining, inSymbol, termsIn } from "../../src/rag/terms.ts";

/** Raise this with any change to what is indexed, or to the patterns of a language. */
const VERSION = 1;

const OTHER_TEXT =
  /\.(txt|md|rst|csv|tsv|json|ya?ml|toml|ini|xml|html|css|log|ps1|bat|properties)$/i;

export const code: Extra = {
  open(index): void {
    index.analyzer = {
      version: VERSION,
      wordsOf: withoutEncodedData,
      structureOf,
      isText: (path) => languageOf(path) !== undefined || OTHER_TEXT.test(path),
      // Keywords and commit subjects are in the code's own words already. A question is not.
      relatedTerms: (query) => query.text.includes("?") ? relatedTerms(query) : new Map(),
      priors: (query, rivals, rarities) => priorsFor(index, query, rivals, rarities),
      passages: (files, query, limits) => bestPassages(index, files, query, limits),
      outline: (hits, question, bytes) => outlineOf(hits, question, index.workspace, bytes),
    };
  },
};

/** A chunk ends before the comment of a definition, or in prose, before a heading. */
function structureOf(path: string, lines: string[]): Structure {
  const definitions = definitionsIn(path, lines);
  const breaks = definitions.length > 0
    ? definitions.map(({ line }) => leadOf(lines, line) - 1)
    : [...lines.keys()].filter((at) => /^#+ /.test(lines[at]));
  const names = [...new Set(definitions.map(({ name }) => name))].join(" ");
  const isScript = languageOf(path, lines[0]) !== languageOf(path);
  const ofFile = [...termsIn(names).map(inSymbol), ...isScript ? [SCRIPT] : []];
  const terms = ofFile.map((term) => ({ term, line: 1 }));
  for (const { name, line } of definitions) terms.push({ term: defining(name), line });
  return { breaks, terms };
}
