import { assertEquals } from "@std/assert";
import { mergeLines } from "./merge.ts";

// Each row has the base, the wanted text, the current text and the result. A space ends a line.
const CASES = {
  "changes far apart": ["a b c ", "A b c ", "a b C ", "A b C "],
  "neighbouring lines": ["a b ", "A b ", "a B ", "A B "],
  "a line added after a replaced one": ["a ", "A ", "a b ", "A b "],
  "the same change on both sides": ["a b c ", "A b c ", "A b C ", "A b C "],
  "converted line endings": ["a b ", "A b ", "a\r b\r c\r ", "A\r b\r c\r "],
  "mixed line endings": ["a\r b c", "A\r b c", "a\r b C", "A\r b C"],
  "one line changed twice": ["a b ", "A b ", "x b ", undefined],
  "two insertions in one place": ["a ", "a b ", "a c ", undefined],
  "a line added inside removed ones": ["a b c ", "a ", "a b x c ", undefined],
  "a line added after removed ones": ["a b ", "a ", "a b x ", undefined],
  "a line added after a last line with no ending": ["a ", "A", "a b ", undefined],
};

for (const [name, row] of Object.entries(CASES)) {
  Deno.test(`merge: ${name}`, async () => {
    const [base, wanted, current, result] = row.map((text) => text?.replaceAll(" ", "\n"));
    assertEquals(await mergeLines(base, wanted, current), result);
  });
}
