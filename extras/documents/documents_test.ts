import { assertEquals } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { onWarning, openIndex } from "../../rag.ts";

async function searchWarnings(repo, query, settings) {
  const warnings = [];
  await onWarning((one) => warnings.push(one), () => openIndex(repo.root, settings).search(query));
  return warnings.join("\n");
}

Deno.test("a search names a document that is not converted yet", async () => {
  using repo = new Repo({ "a.pdf": "%PDF-1.4" });
  assertEquals(
    await searchWarnings(repo, "needle"),
    "Not searched: a.pdf (needs ibid index --documents).",
  );
});

Deno.test("a search is quiet where the documents left out are not at stake", async () => {
  using repo = new Repo({ "a.pdf": "%PDF-1.4", "a.ts": "retry failed request twice" });
  assertEquals(await searchWarnings(repo, "is a failed request retried twice?"), "");
});
