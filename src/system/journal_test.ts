import { assertEquals } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { readRecords } from "./journal.ts";
import { withWarnings } from "./warnings.ts";

Deno.test("a journal's damaged line is named", async () => {
  using repo = new Repo({ ".ibid/a.jsonl": '{"version":1}\n\n{"vers\n' });
  const { warnings } = await withWarnings(() => readRecords(repo.workspace().store, "a.jsonl"));
  assertEquals(warnings, ["Skipped 1 damaged line of .ibid/a.jsonl, from line 3."]);
});
