import { assert, assertEquals } from "@std/assert";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { ibid } from "../../testing/run.ts";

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
