import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { openIndex } from "../../rag.ts";
import { numberedLines, Repo } from "../../testing/fixtures.ts";
import { commentStart } from "./symbols.ts";
import { stem } from "./terms.ts";

const found = async (repo, query) =>
  (await openIndex(repo.root).search(query)).map((hit) => hit.path);
const first = async (repo, query) => (await found(repo, query))[0];

Deno.test("code comes first, unless a question asks for another kind of file", async () => {
  const text = "the upload timeout";
  using repo = new Repo({
    "src/client.ts": text,
    "src/client.test.ts": text,
    "docs/client.md": text,
    "examples/client.ts": text,
    "client.toml": text,
    "vendor/client.ts": text,
  });
  const expected = {
    "how does the upload timeout work": "src/client.ts",
    "where is the upload timeout tested": "src/client.test.ts",
    "which test covers the upload timeout": "src/client.test.ts",
    "documentation of the upload timeout": "docs/client.md",
    "an example of an upload timeout": "examples/client.ts",
    "upload timeout settings": "client.toml",
    "the upload timeout in client.toml": "client.toml",
  };
  for (const [query, path] of Object.entries(expected)) {
    assertEquals(await first(repo, query), path, query);
  }
});

Deno.test("the tests of a symbol come before its definition when they are asked for", async () => {
  using repo = new Repo({ "user.go": "func loadUser() {}", "user_test.go": "loadUser()" });
  assertEquals(await first(repo, "loadUser"), "user.go");
  assertEquals(await first(repo, "tests for loadUser"), "user_test.go");
});

Deno.test("a symbol's hit shows the definition that is spelled like it", async () => {
  const filler = numberedLines(90, "//");
  const code = `int fs_open() {\n  fs__open(); fs__open();\n}\n${filler}int fs__open() {\n}\n`;
  using repo = new Repo({ "a.c": code });
  for (const name of ["fs_open", "fs__open"]) {
    const [hit] = await openIndex(repo.root).search(name, { lines: 5 });
    assertStringIncludes(hit.snippet, `int ${name}()`);
  }
});

Deno.test("a member or a call in a question is taken for a symbol", async () => {
  using repo = new Repo({
    "a.py": "queue.drain()\n".repeat(3),
    "b.py": "def drain(queue):\n  pass",
  });
  for (const query of ["queue.drain hangs", "why does drain() hang"]) {
    assertEquals(await first(repo, query), "b.py");
  }
});

Deno.test("a file named after the subject comes before one that mentions it", async () => {
  using repo = new Repo({ "a.ts": "rate limit, ".repeat(5), "rate_limit/index.ts": "tokens" });
  assertEquals(await found(repo, "rate limiting"), ["rate_limit/index.ts", "a.ts"]);
});

Deno.test("an old version comes last, unless it is asked for", async () => {
  using repo = new Repo({ "v1/a.ts": "login login", "v2/b.ts": "login" });
  assertEquals(await first(repo, "login"), "v2/b.ts");
  assertEquals(await first(repo, "v1 login"), "v1/a.ts");
});

Deno.test("one file does not fill the list", async () => {
  using repo = new Repo({ "big.ts": numberedLines(2000, "retry"), "small.ts": "retry" });
  const paths = await found(repo, "retry");
  assertEquals(new Set(paths), new Set(["big.ts", "small.ts"]));
});

Deno.test("the lines that lead up to a definition are bounded", () => {
  const lines = Array(10_000).fill("#define f(x) x");
  assert(commentStart(lines, lines.length) > 9_000);
});

Deno.test("the forms of a word share a stem", () => {
  const families = [
    "serialize serializer serialization serialised",
    "authenticate authentication authenticator",
    "notify notifies notification",
    "disable disabled disabling",
    "reply replies replied",
    "register registers registered registering",
  ];
  for (const family of families) assertEquals(new Set(family.split(" ").map(stem)).size, 1, family);
});

Deno.test("encoded data stays out of the index", async () => {
  const data = crypto.getRandomValues(new Uint8Array(60_000)).toBase64().replace(/.{76}/g, "$&\n");
  using repo = new Repo({ "a.txt": `needle\n${data}` });
  const index = openIndex(repo.root);
  assertEquals((await index.search("needle")).length, 1);
  assert(index.workspace.store.stat("index.json")?.size < 2000);
});
