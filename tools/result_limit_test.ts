import { assert, assertMatch } from "@std/assert";
import { openIndex } from "../rag.ts";
import { numberedLines, Repo } from "../testing/fixtures.ts";
import { runTool } from "./tool.ts";

Deno.test("a tool's huge result is cut, and shows that it is", async () => {
  using repo = new Repo();
  const context = { index: openIndex(repo.root) };
  for (const output of [numberedLines(50_000), "x".repeat(500_000)]) {
    const tool = { name: "flood", description: "", parameters: {}, run: () => output };
    const { text } = await runTool([tool], { name: "flood", arguments: "{}" }, context);
    assert(text.length < 50_000, `${text.length} characters`);
    assertMatch(text, /cut|left out|…/);
  }
});
