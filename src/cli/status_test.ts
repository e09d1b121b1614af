import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const FILES = {
  "src/retry.ts": "export function retry() {\n  return 3;\n}\n",
  "README.md": "# Demo\n",
};
const DRAFT = `.ibid/.ibid-${crypto.randomUUID()}.tmp`;

Deno.test("processes that index at once leave one good index, which clean deletes", async () => {
  using repo = new Repo({ ...FILES, ".ibid/config.yaml": "max_steps: 4" });
  const allow = ["--allow-read", "--allow-write=.ibid"];
  const runs = await Promise.all([1, 2, 3].map(() => ibid(repo, ["index"], { allow })));
  for (const { out, err } of runs) {
    assertMatch(out + err, /^Indexed 2 files as 2 chunks, .*json\.\n$/);
  }
  const { json } = await ibid(repo, ["status", "--json"]);
  assertEquals([json.files, json.settings.max_steps, json.abilities.saving], [2, 4, false]);
  assertStringIncludes((await ibid(repo, ["clean"])).err, "--allow-write=.ibid");
  await ibid(repo, ["clean"], { allow });
  const left = [...Deno.readDirSync(repo.at(".ibid"))].map(({ name }) => name).sort();
  assertEquals(left, [".gitignore", "config.yaml"]);
});

Deno.test("clean spares the undo data", async () => {
  using repo = new Repo();
  const create = call(["edit_file", { path: "a.txt", old: "", new: "x" }]);
  await using server = new ModelServer([create, "Done."]);
  await ibid(repo, ["edit", "do", "--yes", "--base-url", server.url], { allow: ALL });
  assertEquals((await ibid(repo, ["clean"], { allow: ALL })).code, 0);
  assert(repo.has("a.txt"));
  await ibid(repo, ["undo"], { allow: ALL });
  assert(!repo.has("a.txt"));
});

for (const command of ["clean", "index"]) {
  Deno.test(`${command} removes the draft of a killed run`, async () => {
    using repo = new Repo({ "a.txt": "text", [DRAFT]: "half" });
    await ibid(repo, [command], { allow: ALL });
    assert(!repo.has(DRAFT));
  });
}

for (const variable of ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"]) {
  Deno.test(`status says what ${variable} hides`, async () => {
    using repo = new Repo({ "a.tmp": "", "../home/excludes": "*.tmp" });
    repo.write({ "../named": "[core]\nexcludesfile = ~/excludes" });
    repo.git("init");
    const env = { [variable]: `${repo.base}/named` };
    const { out } = await ibid(repo, ["status"], { allow: ALL, env });
    assertStringIncludes(out, "a.tmp (ignored)");
  });
}

Deno.test("sessions lists a conversation with its title and its whole turns", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["ok"]);
  const run = (...args) =>
    ibid(repo, [...args, "--json", "--base-url", server.url], { allow: ALL });
  const { session } = (await run("ask", "first")).json;
  const file = `.ibid/sessions/${session}.jsonl`;
  repo.write({ [file]: `${repo.read(file)}{"version":1,"type":"tu` });
  await run("ask", "--resume", "second");
  const { sessions } = (await run("sessions")).json;
  assertEquals(sessions.map(({ id, title, turns }) => [id, title, turns]), [[session, "first", 2]]);
});

Deno.test("index fails if it cannot save, and a search goes on with a warning", async () => {
  using repo = new Repo({ "a.txt": "kiwi", ".ibid/index.json/in-the-way": "" });
  const [index, search] = await Promise.all(
    [["index"], ["search", "kiwi"]].map((args) => ibid(repo, args, { allow: ALL })),
  );
  assertEquals([index.code, search.code, /not saved/.test(search.err)], [1, 0, true]);
});
