import { assertEquals, assertMatch } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";
import { turnWith } from "../../testing/turns.ts";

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

Deno.test("a key that is an ordinary word does not change a call", async () => {
  const args = { path: "mode.txt", old: "", new: "development\n" };
  const written = `tool: propose_patch(${JSON.stringify(args)})`;
  for (const step of [call(["propose_patch", args]), written]) {
    const { patches } = await turnWith([step, "ok"], { api_key: "development" });
    assertMatch(patches[0].diff, /^\+development$/m);
  }
});
