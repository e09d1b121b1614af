import { assert, assertEquals, assertMatch } from "@std/assert";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const FILES = {
  "limits.py": "MAX_BODY = 32 << 20\n",
  "server.py": [
    "def listen(address=None):",
    "    if not address:",
    '        address = ":8080"',
    "    timeout = timedelta(days=31)",
    "    if size > MAX_BODY:",
    '        raise ValueError("request body "',
    '                         "is too large")',
    "    return HTTPStatus.SEE_OTHER",
    "",
  ].join("\n"),
  "other.txt": numberedLines(9),
};

Deno.test("verify checks any text, and exits with 3 if a citation has rotted", async () => {
  const rotted = "8080 is in server.py:3. `shutdown` is in server.py:1. See gone.py:1.";
  using repo = new Repo({ ...FILES, "notes.md": rotted });
  const { code, json } = await ibid(repo, ["verify", "notes.md", "--json"]);
  assertEquals(code, 3);
  assertEquals(json.references.map(({ status, support }) => `${status} ${support}`), [
    "exists supported",
    "exists unsupported",
    "missing unchecked",
  ]);
  const good = await ibid(repo, ["verify", "-"], { input: "8080 is in server.py:3." });
  assertEquals(good.code, 0);
  assert(good.out.startsWith('✓ server.py:3\n     3 │ address = ":8080"'), good.out);
});

Deno.test("verify only warns of a line that it cannot tie to a file", async () => {
  using repo = new Repo(FILES);
  const { code, json } = await ibid(repo, ["verify", "--json"], { input: "See line 12." });
  assertEquals(code, 0);
  assertMatch(json.warnings.join(), /"line 12"/);
});

Deno.test("verify in a sub-folder takes paths from the repository's top", async () => {
  using repo = new Repo({ ".git/HEAD": "", "api/a.py": "PORT = 80\n", "web/b.py": "PORT = 81\n" });
  const input = "`PORT` is 80 (api/a.py:1). `PORT` is 81 (web/b.py:1). `PORT` is 80 (a.py:1).";
  const { json } = await ibid(repo, ["-C", "api", "verify", "--json"], { input, allow: ALL });
  assertEquals(json.references.map(({ path, support }) => `${path} ${support}`), [
    "a.py supported",
    "../web/b.py supported",
    "a.py supported",
  ]);
});

Deno.test("under a long answer, a failure is listed in full, and an unchecked citation takes one row", async () => {
  using repo = new Repo(FILES);
  const cited = [1, 2, 3, 4, 5, 6, 99].map((line) => `server.py:${line}`).join(", ");
  await using server = new ModelServer([call(["read_file", { path: "server.py" }]), cited]);
  const { out } = await ibid(repo, ["ask", "listen", "--base-url", server.url], { allow: ALL });
  assertMatch(
    out,
    /\n\n✗ server.py:99 .*\n(· server.py:\d │ .*\n){6}7 citations: 0 supported, 6 unchecked, 1 failed/,
  );
});

Deno.test("verify gives the same verdicts whatever ends the lines", async () => {
  using repo = new Repo({ "a.ts": "export const MAX_RETRIES = 3;\nexport const PORT = 80;\n" });
  const lines = [
    "# Never `retryForever`",
    "",
    "- `MAX_RETRIES` is 5 (a.ts:1)",
    "- `PORT` is 80 (a.ts:2)",
  ];
  for (const ending of ["\n", "\r\n", "\r"]) {
    const { json } = await ibid(repo, ["verify", "--json"], { input: lines.join(ending) });
    assertEquals(json.references.map(({ support }) => support), ["unsupported", "supported"]);
  }
});
