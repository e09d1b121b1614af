import { assertEquals } from "@std/assert";
import { checkCitations } from "../../agent.ts";
import { openIndex } from "../../rag.ts";
import { Repo } from "../../testing/fixtures.ts";
import { citationOf } from "../system/excerpts.ts";
import { hasFailed, isSupported } from "./references.ts";

const FILES = {
  "src/cache.ts": `export enum Policy {
  Oldest,
  Largest,
  Random,
  Coldest,
  Cheapest,
}

export function storeEntry(entry, cache) {
  if (cache.size >= cache.capacity) return null;
  cache.entries.push(entry);
  cache.notifyWatchers();
  return entry.id;
}

export function flushAll(cache) {
  const writer = makeWriter(cache, clock, 4096);
  writer.open();
  writer.drain();
  writer.close();
  throw new Error("flush was refused");
}
`,
  "src/config.ts": "export const MAX_ENTRIES = 1_000;\nexport const RETRIES = 3;\n",
  "old/cache.ts": "export const legacy = true;\n",
};

const CASES = {
  "a short path means the file that fits": [
    "`storeEntry` (cache.ts:9) adds one.",
    "✓ src/cache.ts:9",
  ],
  "a bare line is tried in each named file": [
    "`src/cache.ts` reads `src/config.ts`.\n\n`flushAll` (line 16) empties it.",
    "✓ src/cache.ts:16",
  ],
  "a bare line that fits no file does not fail": [
    "`src/cache.ts` reads `src/config.ts`.\n\nSee line 90.",
    "",
  ],
  "a consequence is context": [
    "It calls `notifyWatchers` (src/cache.ts:12), so that `flushAll` has work.",
    "✓ src/cache.ts:12",
  ],
  "a head stands for its definition": [
    "`Policy` (src/cache.ts:1) ends with `Cheapest`.",
    "✓ src/cache.ts:1",
  ],
  "a quoted label is no message": ['src/cache.ts:21 is the "give up" branch.', "· src/cache.ts:21"],
  "a product is no name in code": [
    "`storeEntry` (src/cache.ts:9-14) does what MemCached did.",
    "· src/cache.ts:9-14",
  ],
  "what is absent is not missed": [
    "`storeEntry` has no `dedupeKey` check (src/cache.ts:9-14). `expiryTime` is never set (src/cache.ts:11).",
    "✓ src/cache.ts:9-14, · src/cache.ts:11",
  ],
  "what is proposed is not missed": ["Add a `dedupeKey` to src/cache.ts:11.", "· src/cache.ts:11"],
  "an example is no quotation": [
    "Use `storeEntry` (src/cache.ts:9):\n\n```ts\nstoreEntry(myThing, myCache);\n```",
    "✓ src/cache.ts:9",
  ],
  "a field speaks for the paragraph under it": [
    "**File:** src/cache.ts:9-14\n**Severity:** MEDIUM\n\n`storeEntry` drops entries.",
    "✓ src/cache.ts:9-14",
  ],
  "a count is the writer's own": [
    "`makeWriter` takes 3 arguments (src/cache.ts:17).",
    "· src/cache.ts:17",
  ],
  "a list's number is no claim": [
    "**4. `RETRIES` is fixed** (src/config.ts:2).",
    "✓ src/config.ts:2",
  ],
  "a range may end just past the file": [
    "`flushAll` is at src/cache.ts:16-23.",
    "✓ src/cache.ts:16-22",
  ],
  "an enclosing name is not supported": [
    "`flushAll` closes the writer (src/cache.ts:18).",
    "· src/cache.ts:18",
  ],
  "each claim keeps its verdict": [
    "`MAX_ENTRIES` is 1000 (src/config.ts:1). `MAX_ENTRIES` is 5000 (src/config.ts:1).",
    "✓ src/config.ts:1, ✗ src/config.ts:1 line 1 has another value than 5000",
  ],
  "a small value that is set otherwise": [
    "It retries 5 times (src/config.ts:2).",
    "✗ src/config.ts:2 line 2 has another value than 5",
  ],
  "a message that is given otherwise": [
    '`flushAll` throws "disk is full" (src/cache.ts:20-22).',
    "✗ src/cache.ts:20-22 line 21 has another value than disk is full",
  ],
  "a library's class is not looked for": [
    "It mirrors `Guava.loadAll` (src/cache.ts:11).",
    "· src/cache.ts:11",
  ],
  "a name before a modal is proposed": [
    "A `MAX_AGE` check would help (src/cache.ts:11).",
    "· src/cache.ts:11",
  ],
  "the other truth value is not supported": [
    "`legacy` is `false` (old/cache.ts:1).",
    "· old/cache.ts:1",
  ],
  "the same digits in another unit are not supported": [
    "`makeWriter` gets 4096 MB (src/cache.ts:17).",
    "· src/cache.ts:17",
  ],
  "advice after a semicolon is an aside": [
    "src/cache.ts:11 is slow; hoist it to `ENTRY_POOL`.",
    "· src/cache.ts:11",
  ],
  "a short form needs no file on its line": [
    "In src/cache.ts:\n- `flushAll` (`:16`)",
    "✓ src/cache.ts:16",
  ],
  "an invented name": [
    "It calls `wakeListeners` (src/cache.ts:12).",
    "✗ src/cache.ts:12 the repository has no wakeListeners",
  ],
  "terms that stand elsewhere": [
    "It calls `notifyWatchers` (src/cache.ts:3).",
    "✗ src/cache.ts:3 these lines lack notifyWatchers; see line 12 → 12",
  ],
  "terms that stand in another file": [
    "`storeEntry` calls `notifyWatchers` (src/config.ts:1).",
    "✗ src/config.ts:1 this file lacks storeEntry, notifyWatchers; see src/cache.ts",
  ],
};

Deno.test("a claim needs a mismatch to fail, and a rare term to be supported", async (t) => {
  using repo = new Repo(FILES);
  const index = openIndex(repo.root);
  for (const [name, [text, expected]] of Object.entries(CASES)) {
    await t.step(name, async () => {
      const { references } = await checkCitations(text, { index });
      const verdicts = references.map((one) => {
        const mark = hasFailed(one) ? "✗" : isSupported(one) ? "✓" : "·";
        return [mark, citationOf(one), one.reason, one.likely_line && `→ ${one.likely_line}`]
          .filter(Boolean).join(" ");
      });
      assertEquals(verdicts.join(", "), expected);
    });
  }
});
