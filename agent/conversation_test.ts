import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { numberedLines, Repo } from "../testing/fixtures.ts";
import { call, delta, ModelServer } from "../testing/model_server.ts";
import { talk } from "../testing/run.ts";

const approve = () => Promise.resolve({ approved: true });

Deno.test("a follow-up has the last diff and its lines, and no hits for its own words", async () => {
  using repo = new Repo({ "a.py": "def greet():\n    pass\n", "other.md": "shorter and shorter" });
  const edit = call(["edit_file", { path: "a.py", old: "pass", new: "return 'hello'" }]);
  await using server = new ModelServer([edit, "Done."]);
  const ask = talk(repo, server);
  await ask("finish greet", { approve });
  await ask("now make it shorter", { approve });
  assertMatch(server.text(-1), /2\| {5}return 'hello'[^]*- {4}pass\n\+ {4}return/);
  assert(!server.text(-1).includes("other.md"));
});

Deno.test("a follow-up has the lines that were cited, and a new subject is searched", async () => {
  using repo = new Repo({ "a.py": "limit = 3\n", "b.py": "timeout = 9\n" });
  await using server = new ModelServer(["It is 3 (a.py:1)."]);
  const ask = talk(repo, server);
  await ask("limit?");
  await ask("and the timeout?");
  assertMatch(server.text(-1), /1\| limit = 3[^]*1\| timeout = 9/);
});

Deno.test("CLAUDE.md is read where there is no AGENTS.md", async () => {
  using repo = new Repo({ "CLAUDE.md": "Use tabs." });
  await using server = new ModelServer(["ok"]);
  await talk(repo, server)();
  assertStringIncludes(server.text(-1), "Use tabs.");
  repo.write({ "AGENTS.md": "Use spaces." });
  await talk(repo, server)();
  assert(!server.text(-1).includes("Use tabs."));
});

Deno.test("an attachment may have lines, and punctuation after it", async () => {
  using repo = new Repo({ "a.txt": numberedLines(999), "b.md": "words" });
  await using server = new ModelServer(["ok"]);
  const { warnings } = await talk(repo, server)("(@a.txt:900-901), 看@b.md。");
  assertMatch(server.text(0), /a.txt:900-901\n900\| line 900\n901\| line 901\n\nb.md:1\n1\| words/);
  assertEquals(warnings, []);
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

Deno.test("a rename across ten files, a call at a time, fits the default steps", async () => {
  const paths = Array.from({ length: 10 }, (_, at) => `f${at}.py`);
  using repo = new Repo(Object.fromEntries(paths.map((path) => [path, "old()\n"])));
  const steps = paths.flatMap((path) => [
    call(["read_file", { path }]),
    call(["edit_file", { path, old: "old", new: "new" }]),
  ]);
  await using server = new ModelServer([...steps, "Done."]);
  const approve = ({ kind }) => Promise.resolve({ approved: kind === "edit" });
  assertEquals((await talk(repo, server)("unmatched", { approve })).is_complete, true);
  assertEquals(repo.read("f9.py"), "new()\n");
});

Deno.test("a request that only points at piped input is not searched for", async () => {
  using repo = new Repo({ "notes.md": "fix fix fix" });
  await using server = new ModelServer(["ok"]);
  await talk(repo, server)("fix this @-", { input: "It broke." });
  assertEquals(server.text(0).includes("notes.md"), false);
});
