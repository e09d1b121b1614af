import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { hasEnded, Repo, until } from "../testing/fixtures.ts";
import { call, ModelServer, refusal } from "../testing/model_server.ts";
import { ALL, finish, ibid, start } from "../testing/run.ts";

const FILES = { "a.txt": "one\nbad\n", "b.txt": "bee\n" };
const READ = ["read_file", { path: "a.txt" }];
const edit = (old, by) => ["edit_file", { path: "a.txt", old, new: by }];
const env = { PATH: Deno.env.get("PATH") };
const run = (repo, server, args, options = {}) =>
  ibid(repo, [...args, "--base-url", server.url], { allow: ALL, env, ...options });
const toolNames = (server) => server.requests[0].tools.map((tool) => tool.function.name);

Deno.test("ask proposes patches that git applies, and never writes", async () => {
  using repo = new Repo(FILES);
  const propose = (path, old, by) => ["propose_patch", { path, old, new: by }];
  const calls = [
    propose("a.txt", "one", "1"),
    propose("a.txt", "bad", "2"),
    propose("c/d.txt", "", "new\n"),
  ];
  await using server = new ModelServer([call(READ, edit("bad", "good"), ...calls), "Like so."]);
  const { out } = await run(repo, server, ["ask", "fix", "--yes"]);
  assertEquals([repo.read("a.txt"), toolNames(server).includes("edit_file")], [
    FILES["a.txt"],
    false,
  ]);
  repo.write({ "../out.patch": out });
  repo.git("apply", "../out.patch");
  assertEquals([repo.read("a.txt"), repo.read("c/d.txt")], ["1\n2\n", "new\n"]);
});

Deno.test("edit writes with --yes only, clean spares the undo data, and undo puts it back", async () => {
  using repo = new Repo(FILES);
  const step = (body) =>
    body.messages.at(-1).role === "tool" ? "Done: a.txt:2" : call(READ, edit("bad", "go\x1b[2Kod"));
  await using server = new ModelServer([step]);
  const refused = await run(repo, server, ["edit", "fix"], { input: "y\n" });
  assertEquals([refused.code, repo.read("a.txt")], [1, FILES["a.txt"]]);
  assertMatch(refused.err, /-bad\n\+go\\u001b\[2Kod[^]*--yes/);

  const { code, json } = await run(repo, server, ["edit", "fix", "--yes", "--json"]);
  assertEquals([code, json.patches[0].applied, json.references[0].status], [0, true, "verified"]);
  await run(repo, server, ["clean"]);
  assertEquals((await run(repo, server, ["undo"])).out, "Restored a.txt\n");
  assertEquals([repo.read("a.txt"), (await run(repo, server, ["undo"])).out], [
    FILES["a.txt"],
    "There is nothing to undo.\n",
  ]);
});

Deno.test("the writing tools need write permission, and chat can undo", async () => {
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
    input: "fix\n/undo\n",
  });
  assertMatch(out, /Changed a.txt[^]*Restored a.txt/);
});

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
  assertEquals([mended.code, mended.json.check.passed, mended.json.answer], [0, true, "Now."]);
  assertMatch(server.text(2), /one\nworse\n\n.*failed with exit code 1/);

  repo.write(FILES);
  await using liar = new ModelServer(["All pass."]);
  const failed = await run(repo, liar, ["edit", "fix", ...check]);
  assertEquals([failed.code, failed.json.check.outcome, liar.requests.length], [
    1,
    "exit code 1",
    3,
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

Deno.test("a command sees no provider's key, whether or not ibid may read the environment", async () => {
  using repo = new Repo({ "../mine.yaml": "commands: [env]" });
  const keys = { IBID_API_KEY: "dummy-1", DEEPSEEK_API_KEY: "dummy-2", OTHER: "kept", ...env };
  for (
    const allow of [ALL, ["--allow-read", "--allow-net", "--allow-write=.", "--allow-run=env"]]
  ) {
    await using server = new ModelServer([call(["run_command", { command: "env" }]), "ok"]);
    await run(repo, server, ["edit", "x", "--yes", "--config", "../mine.yaml"], {
      allow,
      env: keys,
    });
    assertEquals([/OTHER=kept/.test(server.text(1)), /dummy/.test(server.text(1))], [true, false]);
  }
});

Deno.test("Ctrl-C ends a command's children too", async () => {
  using repo = new Repo({ "../mine.yaml": "commands: [sh]" });
  const command = "sh -c 'sleep 300 & echo $! > draft; mv draft pid; wait'";
  await using server = new ModelServer([call(["run_command", { command }])]);
  const args = ["edit", "x", "--yes", "--config", "../mine.yaml", "--base-url", server.url];
  const child = start(repo, args, { allow: ALL, env });
  await until(() => repo.has("pid"));
  child.kill("SIGINT");
  assertEquals([(await finish(child)).code, await hasEnded(repo.read("pid"))], [130, true]);
});

Deno.test("a turn that fails after an edit says what it changed", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer([call(READ, edit("bad", "good")), refusal(400, "broken")]);
  const { code, err } = await run(repo, server, ["edit", "fix", "--yes"]);
  assertEquals([code, err.includes("Changed, and not checked: a.txt")], [1, true]);
});
