import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { hasNoPty, hasNoPty as ignore, inTerminal } from "../../testing/pty.ts";
import { ALL, ibid } from "../../testing/run.ts";

const CHOICES = "[y]es";

const create = (path) => ["edit_file", { path, old: "", new: "text\n" }];

const withModel = (repo, server, args, options) =>
  ibid(repo, [...args, "--json", "--base-url", server.url], { allow: ALL, ...options });

Deno.test("with input piped for @-, the terminal is still asked", { ignore }, async () => {
  using repo = new Repo();
  await using server = new ModelServer([call(create("a.txt")), "Done."]);
  await inTerminal(repo, ["edit", "fix @-", "--base-url", server.url], [[CHOICES, "y\r"]], {
    shell: 'echo "it failed" | "$@"',
  });
  assertEquals([repo.has("a.txt"), server.text(0).includes("it failed")], [true, true]);
});

Deno.test("@- attaches standard input, and says that its middle was cut", async () => {
  using repo = new Repo();
  await using server = new ModelServer(["ok"]);
  const input = `first\n${"noise\n".repeat(50_000)}last`;
  const { json } = await withModel(repo, server, ["ask", "why? @-"], { input });
  assertMatch(server.text(0), /first\n[^]*were cut here[^]*\nlast/);
  assertMatch(json.warnings.join(), /its middle was cut/);
});

Deno.test(
  "without @-, a pipe is not read, and a terminal is told of @-",
  { ignore: hasNoPty },
  async () => {
    using repo = new Repo();
    await using server = new ModelServer(["ok"]);
    const args = ["ask", "why?", "--base-url", server.url];
    assertStringIncludes(
      await inTerminal(repo, args, [], { shell: 'echo piped text | "$@"' }),
      "@-",
    );
    assert(!server.text(0).includes("piped text"));
  },
);

Deno.test("input past a limit is refused, and no part of it is used", async () => {
  using repo = new Repo();
  const run = (args, length) => ibid(repo, args, { allow: ALL, input: "x".repeat(length) });
  const saving = await run(["config", "set", "system_prompt", "-"], 2e6);
  assertEquals([saving.code, repo.has("../home/.config")], [2, false]);
  for (const command of ["mcp", "chat"]) {
    const { code, err } = await run([command], 33e6);
    assertEquals([code, /ibid: A line of standard input is over the limit/.test(err)], [2, true]);
  }
});
