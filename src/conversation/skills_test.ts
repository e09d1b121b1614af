import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const FILES = {
  "src/retry.ts": "// Tries again.\nexport function retry() {\n  return 3;\n}\n",
  "src/a.ts": "export function twin() {\n  return retry();\n}\n",
  "src/b.ts": "export function twin() {}\n",
};
const run = (repo, server, args, input) =>
  ibid(repo, [...args, "--base-url", server.url], { allow: ALL, input });

Deno.test("with no model, a skill prints its excerpts; a bad subject gets the nearest", async () => {
  using repo = new Repo(FILES);
  const cases = [
    [["explain", "retry"], /^src\/retry.ts:1-4[^]*src\/a.ts:2: return retry/],
    [["compare", "src/a.ts:twin", "src/b.ts:1"], /^src\/a.ts:1-3[^]*src\/b.ts:1\n/],
    [["summary"], /src\/retry.ts:\n2\| export function retry/],
    [["test-suggest", "src/b.ts"], /^src\/b.ts:1\n/],
    [["explain", "twin"], /2 definitions.*\nsrc\/a.ts:1: .*\nsrc\/b.ts:1/],
    [["explain", "retyr"], /Nearest: retry/],
    [["review", "src/retyr.ts"], /Nearest: src\/retry.ts/],
    [["compare", "retry"], /Usage: ibid compare A B/],
    [["review", "-"], /Standard input is empty/],
  ];
  for (const [args, expected] of cases) {
    const { out, err } = await ibid(repo, args);
    assertMatch(out + err, expected);
  }
});

Deno.test("review takes a diff without its secrets, and a user's file is a skill", async () => {
  const skill = "\ufeff---\r\nusage: FILE\r\n---\r\nRhyme on {{subject}}.\r\n";
  using repo = new Repo({ ...FILES, "../home/.config/ibid/skills/Poem.md": skill });
  await using server = new ModelServer(["src/retry.ts:3"]);
  const section = (path, line) => `--- a/${path}\n+++ b/${path}\n@@ -3 +3 @@\n-old\n+${line}\n`;
  const diff = section("src/retry.ts", "  return 3;") + section(".env", "TOKEN=hunter2");
  const { json } = await run(repo, server, ["review", "--json"], diff);
  assertEquals([
    json.references[0].status,
    /-old/.test(server.text(0)),
    /hunter2/.test(server.text(0)),
  ], ["verified", true, false]);
  await run(repo, server, ["poem", "src/retry.ts"]);
  assertStringIncludes(server.text(1), "4| }\n\nRhyme on src/retry.ts.");
});

Deno.test("a skill is a slash command in chat", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["src/retry.ts:3"]);
  const { out } = await run(repo, server, [], "/help\n/explain retry\n");
  assertMatch(out, /\/test-suggest[^]*· src\/retry.ts:3/);
});

Deno.test("a skill can resume a conversation", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["yes", "ok"]);
  await run(repo, server, ["ask", "first"]);
  await run(repo, server, ["--resume", "explain", "src/a.ts"]);
  assertStringIncludes(server.text(1), "\nfirst\nyes\n");
});
