/**
 * The JSON holds, byte for byte, what release 1.0.0 wrote over project.json: a conversation of two
 * turns, notes, two editing turns and the caches. Users have such files, so never record it anew.
 */
import { assert, assertEquals, assertObjectMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../fixtures.ts";
import { ModelServer } from "../model_server.ts";
import { ALL, ibid, serve } from "../run.ts";
import PROJECT from "./project.json" with { type: "json" };
import STORED from "./stored_1.0.0.json" with { type: "json" };

const CONVERSATIONS = Object.entries(STORED).filter(([path]) => path.endsWith(".jsonl"))
  .filter(([path]) => path.startsWith(".ibid/sessions/"))
  .map(([path, text]) => ({
    id: path.match(/([\w-]+)\.jsonl$/)[1],
    turns: text.trim().split("\n").map((line) => JSON.parse(line))
      .filter(({ type }) => type === "turn"),
  }));
const ASKED = CONVERSATIONS.find(({ turns }) => turns.length === 2);

async function json(repo, ...args) {
  const env = { PATH: Deno.env.get("PATH") };
  const outcome = await ibid(repo, [...args, "--json"], { allow: ALL, env });
  assertEquals(outcome.code, 0, `ibid ${args.join(" ")}: ${outcome.err}`);
  return outcome.json;
}

Deno.test("1.0.0 stored: conversations and notes", async (t) => {
  using repo = new Repo({ ...PROJECT, ...STORED });
  await t.step("every conversation is listed", async () => {
    const { sessions } = await json(repo, "sessions");
    for (const { id, turns } of CONVERSATIONS) {
      const listed = sessions.find((one) => one.id === id) ?? {};
      assertObjectMatch(listed, { id, title: turns[0].question, turns: turns.length });
      assert(Date.parse(listed.updated) > 0, `updated is a time, not ${listed.updated}`);
    }
  });
  await t.step("the notes are listed, without the removed one", async () => {
    const { notes } = await json(repo, "notes");
    const records = STORED[".ibid/memory.jsonl"].split("\n", 3).map((line) => JSON.parse(line));
    const pairs = (list) => list.map(({ id, note }) => [id, note]).sort();
    assertEquals(pairs(notes), pairs([records[0], records[2]]));
  });

  await using server = new ModelServer(["The stable one."]);
  await t.step("a conversation resumes by the start of its ID", async () => {
    const question = "Which branch are releases cut from?";
    const flags = ["--resume", ASKED.id.slice(0, -2), "--base-url", server.url];
    assertEquals((await json(repo, "ask", question, ...flags)).session, ASKED.id);
  });
  await t.step("the model is told the earlier questions and answers", () => {
    for (const { question, result } of ASKED.turns) {
      assertStringIncludes(server.text(0), question);
      assertStringIncludes(server.text(0), result.answer);
    }
  });
  await t.step("the model gets its tool round and its reasoning back", () => {
    const { messages } = server.requests[0];
    const at = messages.findIndex(({ tool_calls }) => tool_calls);
    const called = { name: "read_file", arguments: '{"path":"src/retry.ts"}' };
    assertObjectMatch({ round: messages.slice(at) }, {
      round: [
        {
          reasoning_content: "The limit must be in retry.ts.",
          tool_calls: [{ id: "call_0", function: called }],
        },
        { role: "tool", tool_call_id: "call_0" },
        { role: "assistant", reasoning_content: "Line 1 has it." },
      ],
    });
  });
  await t.step("a fitting note is recalled, and a removed one is not", () => {
    assertStringIncludes(server.text(0), "Releases are cut from the stable branch.");
    assert(!server.text(0).includes("Fridays"), "the removed note was sent");
  });
  await t.step("every saved result is still whole, and the new turn follows them", async () => {
    await using api = await serve(repo);
    for (const { id, turns } of CONVERSATIONS) {
      const expected = turns.map(({ question, result }) => ({ question, ...result }));
      if (id === ASKED.id) expected.push({ answer: "The stable one." });
      assertObjectMatch(await api.json(`sessions/${id}`), { turns: expected });
    }
  });
});

Deno.test("1.0.0 stored: undo records", async (t) => {
  using repo = new Repo({ ...PROJECT, ...STORED });
  const original = PROJECT["src/retry.ts"];
  const undo = async () => {
    const { restored, deleted, kept } = await json(repo, "undo");
    return { restored, deleted, kept };
  };
  await t.step("the latest turn is put back first", async () => {
    assertEquals(await undo(), { restored: ["src/retry.ts"], deleted: [], kept: [] });
    assertEquals(repo.read("src/retry.ts"), original.replace("= 3", "= 5"));
  });
  await t.step("then the one before, with the file and folders that it created", async () => {
    const deleted = ["docs/new/limits.md"];
    assertEquals(await undo(), { restored: ["src/retry.ts"], deleted, kept: [] });
    assertEquals(repo.read("src/retry.ts"), original);
    assert(!repo.has("docs"), "the created folders are left");
  });
});

Deno.test("1.0.0 stored: undo leaves a file that was changed since, and exits with 1", async () => {
  using repo = new Repo({ ...PROJECT, ...STORED, "src/retry.ts": "mine\n" });
  const { code, json } = await ibid(repo, ["undo", "--json"], { allow: ALL });
  assertEquals([code, repo.read("src/retry.ts")], [1, "mine\n"]);
  assertEquals([json.kept[0].path, typeof json.kept[0].reason], ["src/retry.ts", "string"]);
});

Deno.test("1.0.0 stored: the caches open or are rebuilt", async (t) => {
  const meaning = (text) => /\bcar\b|automobile/.test(text) ? [0.9, 0.1] : [0.1, 0.9];
  await using server = new ModelServer([({ input }) => {
    return Response.json({ data: input.map((one, index) => ({ index, embedding: meaning(one) })) });
  }]);
  using repo = new Repo({ ...PROJECT, ...STORED });
  const paths = async (query) => (await json(repo, "search", query)).results.map((hit) => hit.path);
  const configure = (settings) =>
    repo.write({ "../home/.config/ibid/config.yaml": JSON.stringify(settings) });
  const converters = { memo: ["cat", "{file}"] };

  configure({ converters });
  await t.step(
    "index.json and documents.json are rebuilt to cover code and documents",
    async () => {
      // A documents.json that was not made here is not trusted, so the user asks again.
      await ibid(repo, ["index", "--documents"], {
        allow: ALL,
        env: { PATH: Deno.env.get("PATH") },
      });
      const found = await paths("backoff quinces");
      for (const path of ["src/retry.ts", "report.memo"]) {
        assert(found.includes(path), `${path} is not among ${found}`);
      }
    },
  );
  await t.step("vectors.json still finds by meaning", async () => {
    // The vectors are tied to their server's address, and the port is new in each run.
    const vectors = STORED[".ibid/vectors.json"].replace(/http:[^"]+/, server.url);
    repo.write({ ".ibid/vectors.json": vectors });
    configure({ converters, embedding: { base_url: server.url, model: "meaning" } });
    assertEquals((await paths("car"))[0], "guide.md");
  });
});

Deno.test("1.0.0 stored: clean deletes the three caches, and nothing else", async () => {
  using repo = new Repo({ ...PROJECT, ...STORED });
  const caches = ["documents.json", "index.json", "vectors.json"];
  const { deleted } = await json(repo, "clean");
  for (const name of caches) assert(deleted.includes(name), `${name} is not reported`);
  const gone = Object.keys(STORED).filter((path) => !repo.has(path));
  assertEquals(gone, caches.map((name) => `.ibid/${name}`));
});
