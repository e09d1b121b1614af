/** What release 1.0.0 exports. Later versions may add to it, so extra members pass. */
import {
  assert,
  assertEquals,
  assertObjectMatch,
  assertRejects,
  assertStringIncludes,
  assertThrows,
} from "@std/assert";
import { connect, runAgent } from "../../agent.ts";
import { openIndex } from "../../rag.ts";
import { READ_TOOLS } from "../../tools.ts";
import { Repo } from "../fixtures.ts";
import { call, ModelServer } from "../model_server.ts";
import PROJECT from "./project.json" with { type: "json" };
import TOOLS from "./tools.json" with { type: "json" };

const READ = call(["read_file", { path: "src/retry.ts" }]);

/** In the release, read_file wraps its text in an object, so that it can add an image. */
const textOf = (output) => output.text ?? output;

function ask(repo, server, options = {}, question = "What is the retry limit?") {
  const model = connect({ base_url: server.url, model: "first" });
  return Array.fromAsync(runAgent(question, { model, index: openIndex(repo.root), ...options }));
}

Deno.test("1.0.0 library: openIndex", async (t) => {
  using repo = new Repo({ ...PROJECT, "../outside.txt": "private" });
  const index = openIndex(repo.root);
  await t.step("throws if there is no such folder", () => {
    assertThrows(() => openIndex(repo.at("absent")));
  });
  await t.step("search gives hits, up to its limit", async () => {
    const signal = new AbortController().signal;
    const hits = await index.search("retry", { limit: 1, lines: 5, signal });
    assertEquals(hits.map(({ path }) => path), ["src/retry.ts"]);
    const [{ start_line, end_line, snippet, score }] = hits;
    assertEquals([typeof snippet, typeof score], ["string", "number"], "snippet and score");
    assert(1 <= start_line && start_line <= end_line && end_line <= 9, "the range is in the file");
  });
  await t.step("takes settings", async () => {
    assertEquals(await openIndex(repo.root, { ignore: ["src/"] }).search("backoff"), []);
  });
  await t.step("readLines gives a file's lines", async () => {
    const lines = PROJECT["guide.md"].trimEnd().split("\n");
    assertEquals(await index.workspace.readLines("guide.md"), lines);
  });
  await t.step("readLines refuses a file outside the root", async () => {
    await assertRejects(async () => await index.workspace.readLines("../outside.txt"));
  });
  await t.step("readLines and read_file read documents through their converter", async () => {
    const converters = { memo: ["sed", "s/quinces/medlars/", "{file}"] };
    const index = openIndex(repo.root, { converters });
    const text = "The harvest of medlars was good.";
    assertEquals(await index.workspace.readLines("report.memo"), [text]);
    const tool = READ_TOOLS.find(({ name }) => name === "read_file");
    assertStringIncludes(textOf(await tool.run({ path: "report.memo" }, { index })), text);
  });
});

Deno.test("1.0.0 library: READ_TOOLS", async (t) => {
  using repo = new Repo(PROJECT);
  const index = openIndex(repo.root);
  const calls = {
    search_code: [{ query: "backoff", limit: 1 }, "src/retry.ts"],
    read_file: [{ path: "guide.md", start_line: 7, end_line: 7 }, "Park the automobile."],
    grep: [{ pattern: "send\\(", glob: "*.ts" }, "src/client.ts"],
    list_files: [{ path: "src", glob: "*.ts" }, "client.ts"],
    repo_map: [{ path: "src/retry.ts" }, "backoff"],
    trace: [{ symbol: "backoff", depth: 2 }, "src/client.ts"],
    analyze_log: [{ path: "app.log" }, "gave up"],
  };
  for (const [name, [args, expected]] of Object.entries(calls)) {
    const tool = READ_TOOLS.find((tool) => tool.name === name);
    await t.step(`${name} keeps its parameters, and requires no others`, () => {
      assertEquals(typeof tool?.description, "string", "the tool and its description");
      assertObjectMatch(tool.parameters, TOOLS[name]);
      for (const [key, { optional }] of Object.entries(tool.parameters)) {
        assert(optional || key in TOOLS[name], `${key} is new, so it must be optional`);
      }
    });
    await t.step(`${name} runs with only an index, and returns text`, async () => {
      assertStringIncludes(textOf(await tool.run(args, { index })), expected);
    });
  }
});

Deno.test("1.0.0 library: connect gives nothing without a provider or a URL", () => {
  assertEquals(connect({}), undefined);
});

Deno.test("1.0.0 library: runAgent's events", async (t) => {
  using repo = new Repo(PROJECT);
  const text = "See src/retry.ts:1-2, guide.md:3 and absent.ts:1.";
  await using server = new ModelServer([READ, text]);
  const events = await ask(repo, server, { material: "" });
  const read = { name: "read_file", arguments: { path: "src/retry.ts" } };
  const kinds = {
    thinking: [{}],
    answer_delta: [{}, "text"],
    notice: [{}, "message"],
    usage: [{ usage: { completion_tokens: 7 } }],
    tool_start: [read],
    tool_end: [{ ...read, error: null }, "text"],
  };
  for (const [type, [fields, textField]] of Object.entries(kinds)) {
    await t.step(type, () => {
      const event = events.find((event) => event.type === type);
      assertObjectMatch(event ?? {}, { type, ...fields });
      if (textField) assertEquals(typeof event[textField], "string", textField);
    });
  }
  await t.step("the answer comes last, with a status for each citation", () => {
    const references = [
      { path: "src/retry.ts", start_line: 1, end_line: 2, status: "verified" },
      { path: "guide.md", status: "unread" },
      { path: "absent.ts", status: "missing" },
    ];
    assertObjectMatch(events.at(-1), { type: "answer", text, references });
  });
});

Deno.test("1.0.0 library: runAgent's options", async (t) => {
  using repo = new Repo(PROJECT);
  await t.step("material and instructions reach the model", async () => {
    await using server = new ModelServer(["Yes."]);
    await ask(repo, server, { material: "Own material.", instructions: "Own instructions." });
    assertStringIncludes(server.text(0), "Own material.");
    assertStringIncludes(server.text(0), "Own instructions.");
  });
  await t.step("a transcript carries a follow-up", async () => {
    await using server = new ModelServer(["It is three.", "Yes."]);
    const transcript = [];
    await ask(repo, server, { transcript });
    await ask(repo, server, { transcript }, "Really?");
    assertStringIncludes(server.text(-1), "It is three.");
  });
  await t.step("maxSteps ends the calls", async () => {
    await using server = new ModelServer([READ]);
    const ran = [];
    const parameters = { path: { type: "string" } };
    const tool = { name: "read_file", description: "Read.", parameters };
    const tools = [{ ...tool, run: () => `Run ${ran.push(true)}.` }];
    await assertRejects(() => ask(repo, server, { tools, maxSteps: 2 }), Error);
    assertEquals(ran.length, 2);
  });
  await t.step("a custom tool gets arguments and a context, and may throw", async () => {
    const calls = call(["count", { file: "guide.md", add: 100 }], ["count", { file: "bad" }]);
    await using server = new ModelServer([calls, "Done."]);
    const count = {
      name: "count",
      description: "Count lines.",
      parameters: { file: { type: "string" }, add: { type: "integer", optional: true } },
      async run({ file, add }, { index }) {
        if (file === "bad") throw new Error("Own failure.");
        return `Counted ${(await index.workspace.readLines(file)).length + add}.`;
      },
    };
    await ask(repo, server, { tools: [...READ_TOOLS, count] });
    assertStringIncludes(server.text(-1), "Counted 107.");
    assertStringIncludes(server.text(-1), "Own failure.");
  });
  await t.step("an aborted signal throws", async () => {
    await using server = new ModelServer(["Yes."]);
    await assertRejects(() => ask(repo, server, { signal: AbortSignal.abort() }));
  });
});
