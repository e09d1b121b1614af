/** A file that is named after what the query asks for is likely to be about it. */
import { titleOf } from "./fields.ts";
import { coverage, type Query } from "./query.ts";
import { termsIn, wholeTerm } from "./words.ts";

/** Against 1 for the best match of the text. */
const TITLE_BONUS = 0.6;
const SYMBOL_TITLE_BONUS = 0.3;
const FOLDER_BONUS = 0.1;

export function pathBonus(query: Query, rarities: Map<string, number>, path: string): number {
  const title = titleOf(path);
  // Half a name says little, and so does a name like `types` whose words are everywhere.
  const rarity = Math.max(
    ...[wholeTerm(title), ...termsIn(title)].map((term) => rarities.get(term) ?? 0),
  );
  return TITLE_BONUS * coverage(query, title) ** 2 * Math.sqrt(rarity) +
    SYMBOL_TITLE_BONUS * Number(query.symbols.includes(title)) +
    FOLDER_BONUS * coverage(query, path.split("/").at(-2) ?? "");
}
