import { assertEquals, assertMatch, assertNotMatch } from "@std/assert";
import { callTool, Repo } from "../../testing/fixtures.ts";
import { ibid } from "../../testing/run.ts";

function started() {
  const repo = new Repo({ "a.ts": "retry\n", ".gitignore": "local.py\n" });
  repo.git("init", "-qb", "main");
  repo.git("add", ".");
  repo.git("commit", "-qm", "Start");
  return repo;
}

const leftOut = async (repo, folder = ".") =>
  (await ibid(repo, ["status", "--json", "-C", folder])).json.left_out;

Deno.test("a worktree inside the tree is left out, unless ibid starts in it", async () => {
  using repo = started();
  repo.git("worktree", "add", "trees/x");
  repo.git("clone", ".", "copy");
  repo.write({ "trees/x/local.py": "hunter2\n" });
  assertEquals(await callTool(repo, "list_files", { glob: "*.ts" }), "a.ts\ncopy/a.ts");
  assertEquals(await leftOut(repo), [{ path: "trees/x", reason: "worktree" }]);
  assertEquals(await leftOut(repo, "trees"), [{ path: "x", reason: "worktree" }]);
  assertEquals((await ibid(repo, ["find", "retry", "-C", "trees/x"])).out, "a.ts:1: retry\n");
  assertNotMatch(await callTool(repo, "read_file", { path: "trees/x/local.py" }), /hunter2/);
});

Deno.test("the worktrees of a bare repository are its only files, so they are seen", async () => {
  using origin = started();
  using repo = new Repo({ ".git": "gitdir: ./.bare\n" });
  origin.git("clone", "--bare", ".", repo.at(".bare"));
  repo.git("worktree", "add", "main");
  assertEquals(await callTool(repo, "list_files", { glob: "*.ts" }), "main/a.ts");
});

Deno.test("a submodule that is not checked out is named wherever its files are missed", async () => {
  using library = started();
  using repo = started();
  repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "libs/my lib");
  repo.git("submodule", "deinit", "--force", "--all");
  Deno.mkdirSync(repo.at("empty"));
  const reason = "submodule not checked out";
  for (const args of [["find", "absent"], ["search", "absent"], ["tree"]]) {
    assertMatch((await ibid(repo, args)).err, /libs\/my lib \(submodule not checked out\)/);
  }
  for (const [tool, path] of [["read_file", "libs/my lib/a.ts"], ["list_files", "libs/my lib"]]) {
    assertMatch(await callTool(repo, tool, { path }), /not checked out. Run git submodule update/);
  }
  assertEquals(await leftOut(repo, "libs"), [{ path: "my lib", reason }]);
  // What is left is like a downloaded archive.
  Deno.removeSync(repo.at(".git"), { recursive: true });
  assertEquals(await leftOut(repo), [{ path: "libs/my lib", reason }]);
});

Deno.test("status names the repository around a sub-folder", async () => {
  using repo = started();
  repo.write({ "packages/api/b.ts": "" });
  const { json } = await ibid(repo, ["status", "--json", "-C", "packages/api"]);
  assertEquals(json.repository, { top: repo.root, is_shallow: false });
});
