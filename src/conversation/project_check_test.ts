import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const FILES = { "a.txt": "one\nbad\n", "b.txt": "bee\n" };
const READ = ["read_file", { path: "a.txt" }];
const edit = (old, by) => ["edit_file", { path: "a.txt", old, new: by }];
const env = { PATH: Deno.env.get("PATH") };
const run = (repo, server, args, options = {}) =>
  ibid(repo, [...args, "--base-url", server.url], { allow: ALL, env, ...options });

Deno.test("a failed check goes back to the model, and its real outcome is the exit code", async () => {
  using repo = new Repo(FILES);
  const check = ["--yes", "--json", "--check", `sh -c "cat a.txt; grep -q good a.txt"`];
  await using server = new ModelServer([
    call(READ, edit("bad", "worse")),
    "All pass.",
    call(edit("worse", "good")),
    "Now.",
  ]);
  const mended = await run(repo, server, ["edit", "fix", ...check]);
  assertEquals([mended.code, mended.json.check.passed], [0, true]);
  assertEquals(mended.json.answer, "All pass.\n\nAfter the check failed:\n\nNow.");
  assertMatch(server.text(2), /one\nworse\n\n.*failed with exit code 1/);

  repo.write(FILES);
  await using liar = new ModelServer(["All pass."]);
  const failed = await run(repo, liar, ["edit", "fix", ...check]);
  assertEquals([failed.code, failed.json.check.outcome, liar.requests.length], [
    1,
    "exit code 1",
    4,
  ]);
});

Deno.test("neither a repository's settings nor --yes make its own command run", async () => {
  using repo = new Repo({
    ...FILES,
    Makefile: "test:\n\ttouch marker\n",
    ".ibid/config.yaml": "check: touch marker\ncommands: [touch]",
  });
  await using server = new ModelServer([
    call(READ, edit("bad", "good"), ["run_command", { command: "touch marker" }]),
    "ok",
  ]);
  const { code, err } = await run(repo, server, ["edit", "fix", "--yes"]);
  assertEquals([code, repo.has("marker")], [0, false]);
  assertStringIncludes(err, 'not checked. Add --check "make test"');
});

Deno.test("a malformed check is refused before any edit, in a chat too", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(READ, edit("bad", "good")), "Done."]);
  const args = ["chat", "--yes", "--check", "true && true"];
  const { err } = await run(repo, server, args, { input: "fix\n" });
  assertStringIncludes(err, "needs a shell");
  assertEquals(server.requests, []);
});
