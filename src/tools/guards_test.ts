// Each test here fails if one guard of the tools is removed.
import {
  assert,
  assertEquals,
  assertMatch,
  assertNotMatch,
  assertRejects,
  assertStringIncludes,
} from "@std/assert";
import { callTool, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";

const PNG = Uint8Array.of(0x89, 0x50, 0x4e, 0x47);
const READ = ["read_file", { path: "a.txt" }];
const edit = (old, by, more = {}) => ["edit_file", { path: "a.txt", old, new: by, ...more }];
const yes = () => Promise.resolve({ approved: true });

async function turnIn(repo, calls, options = {}, settings = {}) {
  await using server = new ModelServer([...calls.map((one) => call(one)), "Done."]);
  const turn = await talk(repo, server, settings)("unmatched", { approve: yes, ...options });
  const errors = turn.tool_calls.map(({ error }) => error).join("\n");
  return { ...turn, errors, sent: JSON.stringify(server.requests) };
}

Deno.test("a file that holds a private key is neither moved nor deleted", async () => {
  using repo = new Repo({ "deploy": `-----BEGIN PRIVATE KEY-----\n${"aB3d".repeat(16)}\n` });
  const { errors } = await turnIn(repo, [["move_file", { path: "deploy", to: "b" }], [
    "delete_file",
    { path: "deploy" },
  ]]);
  assertMatch(errors, /private key.*\n.*private key/);
  assert(repo.has("deploy"));
});

Deno.test("an image is not sent if its text has a credential, or if it is too large", async () => {
  using repo = new Repo({
    "a.png": PNG,
    "large.png": new Uint8Array(3_800_000).map((_, at) => PNG[at] ?? 1),
  });
  const isSent = async (path, text) => {
    const { sent } = await turnIn(repo, [["read_file", { path }]], {}, {
      converters: { png: ["echo", text] },
    });
    return sent.includes("image_url");
  };
  assertEquals(await isSent("a.png", "a chart"), true);
  assertEquals(await isSent("a.png", `ghp_${"a1B2".repeat(9)}`), false);
  assertEquals(await isSent("large.png", "a chart"), false);
});

Deno.test("an interrupt between the approval and the write writes nothing", async () => {
  using repo = new Repo({ "a.txt": "one\n" });
  const turn = new AbortController();
  const approve = () => (turn.abort(), yes());
  await assertRejects(() =>
    turnIn(repo, [READ, edit("one", "two")], { approve, signal: turn.signal })
  );
  assertEquals(repo.read("a.txt"), "one\n");
});

Deno.test("a NUL, half a character, and over 500 replacements are refused", async () => {
  using repo = new Repo({ "a.txt": `one${" x".repeat(501)}\n` });
  const { errors, patches } = await turnIn(repo, [
    READ,
    edit("one", "a\0"),
    edit("one", "\ud83d"),
    edit("x", "y", { all: true }),
  ]);
  assertMatch(errors, /NUL.*\n.*half a character.*\n.*The limit is 500/);
  assertEquals(patches, []);
});

Deno.test("a path that has come to lead to another file is not written", async () => {
  using repo = new Repo({ "a.txt": "one\n", "b.txt": "one\n" });
  const approve = () => {
    Deno.removeSync(repo.at("a.txt"));
    Deno.symlinkSync("b.txt", repo.at("a.txt"));
    return yes();
  };
  assertMatch(
    (await turnIn(repo, [READ, edit("one", "two")], { approve })).errors,
    /changed after it was read/,
  );
  assertEquals(repo.read("b.txt"), "one\n");
});

Deno.test("a file is not moved to a place that the settings hide", async () => {
  using repo = new Repo({ "a.txt": "one\n" });
  const move = ["move_file", { path: "a.txt", to: "private/a.txt" }];
  assertMatch(
    (await turnIn(repo, [move], {}, { ignore: ["private/"] })).errors,
    /hidden by the ignore setting/,
  );
  assert(repo.has("a.txt"));
});

Deno.test("a follow-up gets no lines of a file that has been hidden since", async () => {
  using repo = new Repo({
    "a.txt": "one\n",
    ".gitignore": "local.txt\n",
    "local.txt": "for my eyes\n",
  });
  await using server = new ModelServer([call(READ), "It is there (a.txt:1).", "Yes."]);
  const ask = talk(repo, server);
  await ask("unmatched");
  Deno.removeSync(repo.at("a.txt"));
  Deno.symlinkSync("local.txt", repo.at("a.txt"));
  await ask("Is it?");
  assertNotMatch(server.text(-1), /for my eyes/);
});

Deno.test("search_code gives at most 20 hits, and says so", async () => {
  using repo = new Repo(
    Object.fromEntries(
      Array.from(
        { length: 30 },
        (_, at) => [`f${at}.txt`, `needle ${at}\n${"hay\n".repeat(60)}needle\n`],
      ),
    ),
  );
  const result = await callTool(repo, "search_code", { query: "needle", limit: 30 });
  assertEquals(result.match(/^f\d+.txt:\d+/gm).length, 20);
  assertStringIncludes(result, "at most 20");
});
