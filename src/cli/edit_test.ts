import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer, refusal } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const FILES = { "a.txt": "one\nbad\n", "b.txt": "bee\n" };
const READ = ["read_file", { path: "a.txt" }];
const edit = (old, by) => ["edit_file", { path: "a.txt", old, new: by }];
const env = { PATH: Deno.env.get("PATH") };
const run = (repo, server, args, options = {}) =>
  ibid(repo, [...args, "--base-url", server.url], { allow: ALL, env, ...options });
const toolNames = (server) => server.requests[0].tools.map((tool) => tool.function.name);

Deno.test("edit writes with --yes only, and undo puts it back", async () => {
  using repo = new Repo(FILES);
  const step = (body) =>
    body.messages.at(-1).role === "tool" ? "Done: a.txt:2" : call(READ, edit("bad", "go\x1b[2Kod"));
  await using server = new ModelServer([step]);
  const refused = await run(repo, server, ["edit", "fix"], { input: "y\n" });
  assertEquals([refused.code, repo.read("a.txt")], [1, FILES["a.txt"]]);
  assertMatch(refused.err, /-bad\n\+go\\u001b\[2Kod[^]*--yes/);

  const { code, json } = await run(repo, server, ["edit", "fix", "--yes", "--json"]);
  assertEquals([code, json.patches[0].applied, json.references[0].status], [0, true, "verified"]);
  assertEquals((await run(repo, server, ["undo"])).out, 'Undoing "fix":\nRestored a.txt\n');
  assertEquals([repo.read("a.txt"), (await run(repo, server, ["undo"])).out], [
    FILES["a.txt"],
    "There is nothing to undo.\n",
  ]);
});

Deno.test("the writing tools need write permission", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["read only", call(READ, edit("bad", "good")), "ok"]);
  const allow = ["--allow-read", "--allow-net=127.0.0.1"];
  assertStringIncludes(
    (await run(repo, server, ["edit", "fix"], { allow })).err,
    "--allow-write=.",
  );
  await run(repo, server, ["chat", "--yes"], { allow, input: "fix\n" });
  assert(!toolNames(server).includes("edit_file"));
  const { out } = await run(repo, server, ["chat", "--yes"], {
    allow: [...allow, "--allow-write=."],
    input: "fix\n",
  });
  assertMatch(out, /Changed a.txt/);
});

Deno.test("a turn that fails after an edit says what it changed", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(READ, edit("bad", "good")), refusal(400, "broken")]);
  const { code, err } = await run(repo, server, ["edit", "fix", "--yes"]);
  assertEquals([code, err.includes("Changed, and not checked: a.txt")], [1, true]);
});

Deno.test("an edit that was never made is named at the end and in the exit code", async () => {
  const B = [["read_file", { path: "b.txt" }], ["edit_file", {
    path: "b.txt",
    old: "bee",
    new: "B",
  }]];
  const GOOD = call(READ, edit("bad", "good"));
  const cases = [
    [[GOOD, call(B[1])], /b.txt was not made.*not seen/],
    [[GOOD, call(edit("absent", "x"))], /a.txt was not made/],
    [
      [call(READ, edit("one", "1"), edit("bad", "good"), B[1]), call(...B, edit("one", "1"))],
      /a.txt was not made/,
    ],
    [
      [call(READ, edit("one", "1"), edit("absent", "x")), call(edit("one", "1"))],
      /a.txt was not made/,
    ],
    [
      [call(["edit_file", { path: "gone.txt", old: "x", new: "y" }]), GOOD],
      /gone.txt was not made/,
    ],
    [[GOOD, call(["str_replace", { path: "b.txt", old_str: "bee" }])], /b.txt was not made/],
    [[GOOD, call(edit("bad", "good"))], undefined],
    [[call(READ, edit("absent", "x")), GOOD], undefined],
    [[call(["edit_file", { path: "c.txt", old: "bad", new: "good" }]), GOOD], undefined],
  ];
  for (const [replies, failure] of cases) {
    using repo = new Repo(FILES);
    await using server = new ModelServer([...replies, "All are done."]);
    const { code, out } = await run(repo, server, ["edit", "fix", "--yes"]);
    assertEquals(code, failure ? 1 : 0);
    assertMatch(out.trim().split("\n").at(-1), failure ?? /^Changed/);
  }
});

Deno.test("an edit goes on after one empty reply, and fails if the model stays silent", async () => {
  for (const [rest, code] of [[[call(edit("one", "1"))], 0], [[""], 1]]) {
    using repo = new Repo(FILES);
    await using server = new ModelServer([call(READ, edit("bad", "good")), "", ...rest, "Done."]);
    const { code: exit, err } = await run(repo, server, ["edit", "fix", "--yes"]);
    assertEquals([exit, err.includes("empty replies"), repo.read("a.txt")[0]], [
      code,
      code === 1,
      code ? "o" : "1",
    ]);
  }
});

Deno.test("--yes does not write through a hard link", async () => {
  for (const edits of [[edit("bad", "good")], [edit("bad", "good"), edit("one", "1")]]) {
    using repo = new Repo(FILES);
    Deno.linkSync(repo.at("a.txt"), repo.at("../store.txt"));
    await using server = new ModelServer([call(READ, ...edits), "Done."]);
    const { code, err } = await run(repo, server, ["edit", "fix", "--yes"]);
    assertEquals([code, repo.read("../store.txt")], [1, FILES["a.txt"]]);
    assertStringIncludes(err, "a.txt has other hard links");
  }
});
