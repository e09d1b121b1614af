import { assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

const TWICE = "f() {\nreturn 0;\n}\ng() {\nreturn 0;\n}\n";

/** What the model is told when it replaces `old` in a file that holds `text`. */
async function errorFor(text, old) {
  using repo = new Repo({ "a.txt": text });
  const edit = call(["edit_file", { path: "a.txt", old, new: "" }]);
  await using server = new ModelServer([edit, "Done."]);
  const approve = () => Promise.resolve({ approved: true });
  return (await talk(repo, server)("unmatched", { approve })).tool_calls[0].error;
}

Deno.test("an edit that matches several places is shown them", async () => {
  assertStringIncludes(await errorFor(TWICE, "return 0;"), "2 places in a.txt, at lines 2, 5");
  assertStringIncludes(await errorFor("aaa", "aa"), "2 places");
});

Deno.test("an edit that matches nowhere is shown the nearest lines", async () => {
  assertStringIncludes(await errorFor("one\ntwo\n\t\tgo()\n", "    go()"), "3| \t\tgo()");
  assertStringIncludes(await errorFor(TWICE, "g() {\n  return 0;"), "Nearest:\na.txt:3-6");
});

Deno.test("an edit that misses an invisible character is told its code", async () => {
  assertStringIncludes(await errorFor("price = 10\u00a0EUR\n", "price = 10 EUR"), "U+00A0");
  assertStringIncludes(await errorFor("let total\u200b = 1\n", "let total = 1"), "U+200B");
});
