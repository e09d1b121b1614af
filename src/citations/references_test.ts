import { assertEquals, assertMatch } from "@std/assert";
import { checkCitations } from "../../agent.ts";
import { openIndex } from "../../rag.ts";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { citationOf } from "../system/excerpts.ts";
import { withWarnings } from "../system/warnings.ts";
import { Seen } from "./seen.ts";

async function statusesIn(text, repo) {
  const seen = new Seen();
  seen.record([{ role: "tool", content: "a.txt:1-2\n1| line 1\n2| line 2" }]);
  const { references } = await checkCitations(text, { index: openIndex(repo.root), seen });
  return references.map((one) => `${citationOf(one)} ${one.status}`);
}

Deno.test("the check tells lines that were shown from the unread and the missing", async () => {
  using repo = new Repo({ "a.txt": numberedLines(5) });
  assertEquals(await statusesIn("See a.txt:1-2, ./a.txt:2-3, a.txt:6 and b.txt:1.", repo), [
    "a.txt:1-2 verified",
    "a.txt:2-3 unread",
    "a.txt:6 missing",
    "b.txt:1 missing",
  ]);
});

Deno.test("the check takes no port for a line", async () => {
  using repo = new Repo();
  assertEquals(await statusesIn("Open http://example.com:8080 or 127.0.0.1:80.", repo), []);
});

Deno.test("a cited file that cannot be read gives a warning with the cause", async () => {
  using repo = new Repo({ "wide.txt": new Uint8Array(200) });
  const { result, warnings } = await withWarnings(() => statusesIn("wide.txt:1", repo));
  assertEquals(result, ["wide.txt:1 missing"]);
  assertMatch(warnings.join(), /Citations of wide.txt count as missing.*not UTF-8/);
});

Deno.test("a model learns nothing from citing a file that is hidden from it", async () => {
  using repo = new Repo({ "local.py": "PIN = 4321\n" });
  const context = { index: openIndex(repo.root), access: { allows: () => false } };
  const { result } = await withWarnings(() => checkCitations("`PIN` is 1 (local.py:1).", context));
  assertEquals(result.references.map(({ status, quotes }) => [status, quotes]), [["missing", []]]);
});
