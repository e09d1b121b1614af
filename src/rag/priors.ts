/** Adjusts a file's score for its name and for the version in its path. */
import { coverage, type Query } from "./query.ts";
import { termsIn, titleOf, wholeTerm } from "./terms.ts";

/** The weight of a matching name, where the best match of the text scores 1. */
const TITLE_BONUS = 0.6;
const SYMBOL_TITLE_BONUS = 0.3;
const FOLDER_BONUS = 0.1;
const OLD_VERSION_WEIGHT = 0.6;

/** What is added to a file's score. `rarities` has 1 for a term that just one file has. */
export function pathBonus(query: Query, rarities: Map<string, number>, path: string): number {
  const title = titleOf(path);
  // Give little for a partial match, or for a name like `types` whose words are common.
  const rarity = Math.max(
    ...[wholeTerm(title), ...termsIn(title)].map((term) => rarities.get(term) ?? 0),
  );
  return TITLE_BONUS * coverage(query, title) ** 2 * Math.sqrt(rarity) +
    SYMBOL_TITLE_BONUS * Number(query.symbols.includes(title)) +
    FOLDER_BONUS * coverage(query, path.split("/").at(-2) ?? "");
}

/** Lowers `api/v1/user.py` if `api/user.py` or anything in `api/v2/` is among the candidates. */
export function versionWeight(question: string, path: string, candidates: string[]): number {
  const [, above, version, below] = path.match(/^(.*\/|)v(\d+)\/(.*)/) ?? [];
  if (!version || question.toLowerCase().includes(`v${version}`)) return 1;
  const next = `${above}v${Number(version) + 1}/`;
  const isOld = candidates.some((other) => other === above + below || other.startsWith(next));
  return isOld ? OLD_VERSION_WEIGHT : 1;
}
