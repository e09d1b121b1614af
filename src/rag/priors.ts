/** What counts for a file besides its text: its name, its kind, its version and its size. */
import { kindWeigher } from "./kinds.ts";
import { coverage, type Query } from "./query.ts";
import { termsIn, titleOf, wholeTerm } from "./terms.ts";

/** Against 1 for the best match of the text. */
const TITLE_BONUS = 0.6;
const SYMBOL_TITLE_BONUS = 0.3;
const FOLDER_BONUS = 0.1;
/** The work is done in the larger files: one of ten times the size counts a tenth more. */
const SIZE_EXPONENT = 0.04;
const OLD_VERSION_WEIGHT = 0.6;

/** What is added to the score of a file with so many terms, and what the sum is multiplied by. */
type Prior = (path: string, terms: number) => { bonus: number; weight: number };

/** Judges the `rivals` for a query. `rarities` has 1 for a term that just one file has. */
export function priorsFor(
  query: Query,
  rivals: string[],
  rarities: Map<string, number>,
  scripts: Set<string>,
): Prior {
  const kindWeight = kindWeigher(query.text, scripts);
  return (path, terms) => ({
    bonus: pathBonus(query, rarities, path),
    weight: kindWeight(path) * versionWeight(query.text, path, rivals) *
      (1 + terms) ** SIZE_EXPONENT,
  });
}

function pathBonus(query: Query, rarities: Map<string, number>, path: string): number {
  const title = titleOf(path);
  // Half a name says little, and so does a name like `types` whose words are everywhere.
  const rarity = Math.max(
    ...[wholeTerm(title), ...termsIn(title)].map((term) => rarities.get(term) ?? 0),
  );
  return TITLE_BONUS * coverage(query, title) ** 2 * Math.sqrt(rarity) +
    SYMBOL_TITLE_BONUS * Number(query.symbols.includes(title)) +
    FOLDER_BONUS * coverage(query, path.split("/").at(-2) ?? "");
}

/** Lowers `api/v1/user.py` if `api/user.py` or anything in `api/v2/` is among its rivals. */
function versionWeight(question: string, path: string, rivals: string[]): number {
  const [, above, version, below] = path.match(/^(.*\/|)v(\d+)\/(.*)/) ?? [];
  if (!version || question.toLowerCase().includes(`v${version}`)) return 1;
  const next = `${above}v${Number(version) + 1}/`;
  const isOld = rivals.some((rival) => rival === above + below || rival.startsWith(next));
  return isOld ? OLD_VERSION_WEIGHT : 1;
}
