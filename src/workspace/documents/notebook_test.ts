import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { openIndex } from "../../../rag.ts";
import { callTool, Repo } from "../../../testing/fixtures.ts";
import { call, ModelServer } from "../../../testing/model_server.ts";
import { ibid, talk } from "../../../testing/run.ts";
import { Editor, readFile, runTool } from "../../../tools.ts";
import { Seen } from "../../citations/seen.ts";
import { fileTools } from "../../tools/files.ts";
import { proposePatch } from "../../tools/propose.ts";

const path = "a.ipynb";

function notebook(image = "iVBOR") {
  const data = { "image/png": image, "text/plain": ["<Axes: >"] };
  const cells = [
    { cell_type: "markdown", id: "a", metadata: {}, source: ["# Sales\n", "\n", "By month"] },
    {
      cell_type: "code",
      execution_count: 1,
      id: "b",
      metadata: { scale: "FLOAT" },
      outputs: [{ data, metadata: {}, output_type: "display_data" }],
      source: ["# %% café\n", "df.plot()"],
    },
  ];
  const json = JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 }, null, 1);
  return `${json.replace('"FLOAT"', "1.0").replace("é", "\\u00e9")}\n`;
}

const SCRIPT = `# %% [markdown] cell 1
# # Sales
#
# By month

# %% cell 2
# # %% café
df.plot()
#> <Axes: >
#> [Not shown: image/png.]`;

/** Reads the file, and then calls a tool that changes it. */
async function change(repo, name, args) {
  const index = openIndex(repo.root);
  const seen = new Seen();
  const editor = new Editor(index.workspace, () => Promise.resolve({ approved: true }), seen, []);
  const tools = [readFile, editor.editFile, ...fileTools(editor), proposePatch()];
  const run = async (name, args) =>
    (await runTool(tools, { name, arguments: JSON.stringify({ path, ...args }) }, { index })).text;
  seen.record([{ role: "tool", content: await run("read_file", { path: args.path ?? path }) }]);
  return await run(name, args);
}

Deno.test("a notebook is read as a script of its cells", async () => {
  using repo = new Repo({ [path]: notebook() });
  assertEquals((await repo.workspace().readLines(path)).join("\n"), SCRIPT);
});

Deno.test("grep and citations count a notebook's lines as reading does", async () => {
  using repo = new Repo({ [path]: notebook() });
  assertMatch(await callTool(repo, "grep", { pattern: "df.plot" }), /^a.ipynb:8\b/);
  await using server = new ModelServer([call(["read_file", { path }]), "See a.ipynb:8."]);
  const { references } = await talk(repo, server)();
  assertEquals(references.map(({ status }) => status), ["verified"]);
});

Deno.test("a notebook that is large through its outputs is searched", async () => {
  using repo = new Repo({ [path]: notebook("A".repeat(3_000_000)) });
  const { json } = await ibid(repo, ["search", "plot", "--json"]);
  assertStringIncludes(json.results[0].snippet, "df.plot()\n#> <Axes: >");
});

Deno.test("an edit of a cell changes nothing else in the file", async () => {
  for (const text of [notebook(), `\ufeff${notebook().replaceAll("\n", "\r\n")}`]) {
    using repo = new Repo({ [path]: text });
    const said = await change(repo, "edit_file", { old: "df.plot()", new: 'df.plot(title="S")' });
    assertStringIncludes(said, '8| df.plot(title="S")');
    assertEquals(repo.read(path), text.replace("df.plot()", 'df.plot(title=\\"S\\")'));
  }
});

Deno.test("a proposed patch is one of the notebook's JSON", async () => {
  using repo = new Repo({ [path]: notebook() });
  const diff = await change(repo, "propose_patch", { old: "plot()", new: 'plot("a")' });
  assertStringIncludes(diff, '-    "df.plot()"\n+    "df.plot(\\"a\\")"\n');
});

Deno.test("a new marker adds a cell, and the others keep their ids and outputs", async () => {
  using repo = new Repo({ [path]: notebook() });
  await change(repo, "edit_file", { old: "# %% cell 2", new: "# %%\nload()\n\n# %% cell 2" });
  const [first, added, last] = JSON.parse(repo.read(path)).cells;
  assertEquals([first, last], JSON.parse(notebook()).cells);
  assertEquals([added.cell_type, added.source, added.outputs], ["code", ["load()"], []]);
});

Deno.test("a new notebook is written from a script", async () => {
  using repo = new Repo();
  await change(repo, "write_file", { content: "# %% [markdown]\n# Hi\n\n# %%\na = 1\nb = 2\n" });
  const { cells } = JSON.parse(repo.read(path));
  assertEquals(cells.map(({ source }) => source), [["Hi"], ["a = 1\n", "b = 2"]]);
});

Deno.test("an edit that a notebook cannot hold is refused", async () => {
  using repo = new Repo({ [path]: notebook() });
  assertMatch(await change(repo, "edit_file", { old: "Axes", new: "x" }), /cell's outputs/);
  assertMatch(await change(repo, "write_file", { content: '{"cells": [' }), /as cells/);
  assertEquals(repo.read(path), notebook());
  repo.write({ [path]: '{"cells": [' });
  assertMatch(await change(repo, "edit_file", { old: "[", new: "[1" }), /damaged/);
});

Deno.test("an edit keeps a table's lone CRs", async () => {
  using repo = new Repo({ "a.csv": "id\r1\r2\r" });
  await change(repo, "edit_file", { path: "a.csv", old: "1\n2", new: "1\n3\n4" });
  assertEquals(repo.read("a.csv"), "id\r1\r3\r4\r");
});
