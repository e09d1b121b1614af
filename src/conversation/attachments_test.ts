import { assertEquals, assertMatch } from "@std/assert";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, delta, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

Deno.test("an attachment may have lines, and punctuation after it", async () => {
  using repo = new Repo({ "a.txt": numberedLines(999), "b.md": "words" });
  await using server = new ModelServer(["See b.md:1."]);
  const { warnings } = await talk(repo, server)("(@a.txt:900-901), 看@b.md。");
  assertMatch(server.text(0), /a.txt:900-901\n900\| line 900\n901\| line 901\n\nb.md:1\n1\| words/);
  assertEquals(warnings, []);
});

Deno.test("an attachment may have a possessive, or lines as a link gives them", async () => {
  using repo = new Repo({ "a.txt": numberedLines(999), "b.md": "words" });
  await using server = new ModelServer(["See b.md:1."]);
  await talk(repo, server)("Is @b.md's point that of @a.txt#L20-21?");
  assertMatch(server.text(0), /b.md:1\n1\| words\n\na.txt:20-21\n/);
});

Deno.test("attached lines can be edited, and the prompt has the model's reason", async () => {
  using repo = new Repo({ "a.txt": numberedLines(385) });
  const edit = call(["edit_file", { path: "a.txt", old: "line 328", new: "x" }]);
  await using server = new ModelServer([[delta({ content: "It is wrong." }), ...edit], "Done."]);
  const reasons = [];
  const approve = ({ reason }) => Promise.resolve({ approved: reasons.push(reason) > 0 });
  const { patches } = await talk(repo, server)("fix @a.txt", { approve });
  assertEquals([patches[0].applied, reasons], [true, ["It is wrong."]]);
});
